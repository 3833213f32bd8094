/* A stack that is being unwound, as a runtime sees it. */
#pragma once

#include "bpf/abi/snapshot.h"
#include "collectors/runtimes/frames.h"
#include "formats/base/memory.h"
#include "formats/elf/registers_x86_64.h"
#include "formats/tape/records.h"

#define STACK_MAX_FRAMES 4096 /* user frames; a deeper stack keeps its innermost ones, and is cut */

struct registers {
	uint64_t values[REGISTER_NONE + 1];
	uint32_t known; /* bit n for values[n] */
};

struct native_frame {
	uint64_t address; /* in the process */
	uint64_t sp, fp;
	uint64_t top;	  /* its caller's stack pointer; 0 until that is found */
	bool returned_to; /* the address follows a call; else the frame was interrupted there */
	bool generated;	  /* it is in no ELF file */
	bool in_runtime;  /* it is in the file that the runtime recognised */
	bool has_rule;	  /* the usual rules have more than the frame pointer to go by */
	bool hidden;	  /* a runtime sets this to leave it out of the stack */
};

struct placed_frame {
	size_t place;
	const struct script_frame *frame;
};

struct runtime_stack {
	const struct snapshot *snapshot; /* NULL for a list of return addresses, which only a native runtime gets */
	uint64_t time;
	struct native_frame native[STACK_MAX_FRAMES]; /* innermost first */
	size_t count;
	enum stack_cut cut;		 /* of the native frames; a runtime sets it when its own are cut */
	VEC(struct placed_frame) placed; /* by place */
};

/*
 * Puts `frame` on the inner side of native frame `place`, or with `place` equal to the count, outside them all. Frames
 * that are put at one place stand in that order, innermost first.
 */
void stack_put(struct runtime_stack *stack, size_t place, const struct script_frame *frame);

/* Copies bytes of the thread's stack as it was. False if the snapshot does not hold them all. */
bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t size);

/* The `snapshot->words` words that the runtime's kernel side appended. There are none before it is configured. */
static inline const __u64 *snapshot_words(const struct snapshot *snapshot)
{
	return (const __u64 *)((const char *)snapshot + snapshot_bytes(snapshot)) - snapshot->words;
}
