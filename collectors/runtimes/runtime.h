/*
 * A language runtime, which gives stacks the functions of the application's own language. Each has a folder here, one
 * in bpf/runtimes/, a row in table.c and a number in bpf/abi/runtimes.h. Every hook is optional, and all are called on
 * the thread that writes the tape.
 *
 * 1. A file. `recognise` sees each ELF file that a selected process maps as code, once however many processes share
 *    it, so it must turn most away cheaply. For the runtime's own file it returns its facts: the version, and the
 *    addresses of symbols. It does so for an unknown version too, which `attach` then declines with a note.
 *
 * 2. A process. `attach` is called for each selected process that maps such a file, with a target (target.h) that
 *    reads its memory. A forked worker is a process of its own, and so is a program after exec; the target finds one
 *    in a container as it does any other. A process has one runtime, the first that is found. A runtime that has yet
 *    to set itself up answers ATTACH_LATER, and is asked again every few milliseconds, then ever less often.
 *
 * 3. The kernel side. target_configure puts a struct of the runtime's in the map `runtimes`, where any hook finds it
 *    with runtime_own_settings. A child has its parent's from the fork until it is attached itself. Just after an exec
 *    a process may still have its old program's, so BPF code must survive wrong settings. For each snapshot, the
 *    runtime's code that bpf/task/runtime_words.bpf.h calls may append words, for what will have changed by the time
 *    that the collector looks. It runs in interrupts and with preemption off, so it cannot read a page that is not
 *    resident. To keep loading quick and the stack small, it should be a GLOBAL that works in `words->scratch`.
 *
 * 4. A stack (stack.h). The unwinder walks the native frames from the innermost. It offers each to `step`, which may
 *    work out the caller's registers itself, as for generated code. Afterwards `merge` sees all the native frames.
 *    Both may put frames of the runtime's own (frames.h) among them, and hide the native ones that those stand for.
 *
 * A snapshot may be 250 ms old when it is unwound. By then the process may have gone, or have used an address again,
 * and its memory is never to be trusted: check what is read, bound every loop, and prefer an unknown name to a wrong
 * one. Only read a target. Send it no signal, and write nothing to it.
 */
#pragma once

#include "collectors/runtimes/stack.h"
#include "collectors/runtimes/target.h"
#include "formats/elf/image.h"

struct runtime_file {
	struct image *image;	 /* outlives the facts */
	const char *name, *path; /* as the process saw it */
	bool is_program;	 /* an executable, which may have a runtime linked into it under any name */
	bool is_runtime_code;	 /* set it if none of the file's code is a call site, even when there are no facts */
};

enum attach_result {
	ATTACH_DONE,
	ATTACH_LATER,
	ATTACH_NEVER, /* the process keeps its native frames; say why with target_note */
};

enum runtime_step {
	RUNTIME_STEP_DECLINED, /* the registers are untouched, and the usual rules apply; frames that were put stay */
	RUNTIME_STEP_DONE,     /* the registers are the caller's, and its instruction pointer is a return address */
	RUNTIME_STEP_END,      /* there is no caller, or with `stack->cut` set, none was found */
};

struct runtime {
	enum runtime_id id;
	const char *module; /* what reports call the module of its frames */
	bool is_native;	    /* its functions are native frames, so a walk may stop at the first that is a call site */

	/* Returns NULL for another's file. `forget` frees the facts; without it, free does. */
	void *(*recognise)(struct runtime_file *file);
	void (*forget)(void *facts);

	/*
	 * `*state` is NULL at first, and keeps its value from one try to the next. The facts and the target outlive it.
	 * `detach` is given any that is not NULL, whatever the result was; without it, free is.
	 */
	enum attach_result (*attach)(void *facts, struct target *target, void **state);
	void (*detach)(void *state);

	/* The frame is the last of `stack->native`, and `registers` are its own. */
	enum runtime_step (*step)(void *state, struct runtime_stack *stack, struct registers *registers);
	void (*merge)(void *state, struct runtime_stack *stack);
};

extern const struct runtime python_runtime, hotspot_runtime, node_runtime, go_runtime, php_runtime, ruby_runtime;

/* The runtime whose file this is, with its facts; or NULL. */
const struct runtime *runtimes_recognise(struct runtime_file *file, void **facts);

/* Finds a symbol in .dynsym, which stripping leaves. `size` may be NULL. */
bool runtime_file_exports(const struct runtime_file *file, const char *name, uint64_t *address, uint64_t *size);
