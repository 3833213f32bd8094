/*
 * Turns snapshots into stacks on the tape. It follows the targets' mappings, unwinds on the caller's thread, and names
 * new frames on a thread of its own. All calls come from the thread that writes the tape.
 */
#pragma once

#include "collectors/runtimes/runtime.h"
#include "formats/base/error.h"
#include "formats/elf/image.h"
#include "formats/tape/writer.h"

struct stacks;

/*
 * Starts following mappings. Those of processes that are already running are read by stacks_adopt. `runtimes_map` is
 * the descriptor of the kernel side's map `runtimes`.
 */
int stacks_open(struct tape_writer *tape, int runtimes_map, struct stacks **out, struct error *err);

/*
 * Says that a process is selected, so that its files are opened before they can vanish. /proc is read only if its exec
 * was not seen. Pids are in the collector's namespace, and `key` is the process's in the kernel side's maps.
 */
void stacks_adopt(struct stacks *stacks, uint32_t pid, uint32_t key);

/* Takes in mapping events, and writes the names that are ready. Call it before each pass over the ring. */
void stacks_poll(struct stacks *stacks);

/* Every ring event from before `time` has been handled, so what processes unmapped or left before then can go. */
void stacks_settle(struct stacks *stacks, uint64_t time);

enum unwind_extent {
	UNWIND_WHOLE,
	UNWIND_TO_CALL_SITE, /* may stop after the first frame outside the runtime */
};

/* Returns the id of the stack that `pid` had at `time`, kernel frames innermost; 0 if it has no frame at all. */
uint32_t stacks_unwind(struct stacks *stacks, uint32_t pid, uint64_t time, const struct snapshot *snapshot,
		       enum unwind_extent extent);

/* The same for a list of return addresses, innermost first. A runtime that merges frames is given no snapshot. */
uint32_t stacks_from_addresses(struct stacks *stacks, uint32_t pid, uint64_t time, const uint64_t *addresses,
			       size_t count, enum stack_cut cut);

/* The same for frames that a runtime has named already. */
uint32_t stacks_from_script(struct stacks *stacks, const struct runtime *runtime,
			    const struct script_frame *const *frames, size_t count, enum stack_cut cut);

/* The state of `runtime` for the process, if it is attached; else NULL. Valid until stacks_settle. Settings that are
 * changed through it reach the kernel side at the next call. */
void *stacks_runtime_state(struct stacks *stacks, uint32_t pid, uint64_t time, const struct runtime *runtime);

/* Returns the id of a stack whose only frame is the instruction at `address`. */
uint32_t stacks_at(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address);

/* The same for the instruction that ends at `address`. */
uint32_t stacks_before(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address);

/* The same for the instruction at `offset` in the ELF file that the caller has open as `fd`; 0 if it is none. */
uint32_t stacks_in_file(struct stacks *stacks, int fd, const char *path, uint64_t offset);

struct frame_shape {
	uint64_t top;		 /* the canonical frame address: the caller's stack pointer */
	uint64_t return_address; /* both are 0 if no caller was found */
};

struct stack_shape {
	const struct frame_shape *frames; /* innermost first */
	size_t count;
	enum stack_cut cut;
};

/* The native user frames of the latest stacks_unwind, valid until the next. */
struct stack_shape stacks_last_shape(const struct stacks *stacks);

struct loaded_module {
	const char *name, *path;
	struct image *image; /* valid during the visit */
	uint64_t bias;	     /* an address in the file, plus this, is the address in the process */
};

/* Visits each ELF file that `pid` had mapped as code at `time`, once for each load. `visit` must not call back. */
void stacks_modules(struct stacks *stacks, uint32_t pid, uint64_t time,
		    void (*visit)(void *context, const struct loaded_module *module), void *context);

/* Waits until every frame so far has its name on the tape. Call it before the writer forgets its ids, or closes. */
void stacks_flush(struct stacks *stacks);

/* The mapping events lost since the last call. */
uint64_t stacks_take_lost(struct stacks *stacks);

void stacks_free(struct stacks *stacks);
