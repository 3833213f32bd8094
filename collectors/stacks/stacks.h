/*
 * Turns snapshots into stacks on the tape. It follows the targets' mappings, unwinds on the caller's thread, and names
 * new frames on a thread of its own. All calls come from the thread that writes the tape.
 */
#pragma once

#include "bpf/snapshot.h"
#include "formats/base/error.h"
#include "formats/tape/writer.h"

struct stacks;

/* Starts following mappings. Those of processes that are already running are read by stacks_adopt. */
int stacks_open(struct tape_writer *tape, struct stacks **out, struct error *err);

/* Reads the mappings of a selected process that was running before stacks_open. Pids are in the collector's namespace.
 */
void stacks_adopt(struct stacks *stacks, uint32_t pid);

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

/* Returns the id of a stack whose only frame is the instruction at `address`. */
uint32_t stacks_at(struct stacks *stacks, uint32_t pid, uint64_t time, uint64_t address);

/* Waits until every frame so far has its name on the tape. Call it before the writer forgets its ids, or closes. */
void stacks_flush(struct stacks *stacks);

/* The mapping events lost since the last call. */
uint64_t stacks_take_lost(struct stacks *stacks);

void stacks_free(struct stacks *stacks);
