/*
 * How long the collector leaves the ring alone. Waking with cold caches costs as much as some hundred requests do, so a
 * steady stream of them is taken in fewer, larger passes.
 */
#pragma once

#include "formats/base/clock.h"

#define SHORTEST_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)
/* The next pass may give way for as long again, and the ring is then still only a quarter full. */
#define PAUSE_FILLS_SHARE 0.125

/*
 * A pass that gives way also sleeps for a moment after each portion. Idle priority counts only within a session or a
 * CPU cgroup, so without that a server in another one would wait for the whole pass.
 */
#define PORTION_NS (600 * NS_PER_US)
#define NAP_NS (50 * NS_PER_US)
/* After this long the collector sees to its other work. */
#define LONGEST_PASS_NS (50 * NS_PER_MS)

/* The pause that follows a pass which took that share of the ring, filled in `filled_ns`. */
static inline uint64_t pause_after(double share, uint64_t filled_ns)
{
	const double allowed_ns = (double)filled_ns * PAUSE_FILLS_SHARE;

	if (allowed_ns >= share * LONGEST_PAUSE_NS)
		return LONGEST_PAUSE_NS;
	return allowed_ns > share * SHORTEST_PAUSE_NS ? (uint64_t)(allowed_ns / share) : SHORTEST_PAUSE_NS;
}
