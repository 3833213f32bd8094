/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {0};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The clock of every event: the kernel side reads the same one. */
static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* How long a call takes, in the quickest of some batches of `calls`: the one that nothing interrupted. */
static inline uint64_t quickest_call_ns(void (*function)(void), unsigned calls)
{
	const unsigned batches = 8;
	uint64_t least = UINT64_MAX;

	for (unsigned batch = 0; batch < batches; batch++) {
		const uint64_t began = monotonic_ns();

		for (unsigned call = 0; call < calls; call++)
			function();
		const uint64_t each = (monotonic_ns() - began) / calls;
		least = each < least ? each : least;
	}
	return least;
}
