/*
 * Learns where a thread waits for work to come. A place is an instruction and a stack depth. A pool's worker waits for
 * a lock in the same system call as for its next job, but not at the same depth, and only in the second does it spend
 * much time with nothing to do.
 */
#pragma once

#include "collectors/requests/state.h"

/* The thread has slept at `place` for so long, with no request under way. */
void places_credit(struct places *places, uint32_t place, uint64_t idle_ns);

bool places_is_idle(const struct places *places, uint32_t place);

/* It has shown that the place is not an idle one. */
void places_forget(struct places *places, uint32_t place);
