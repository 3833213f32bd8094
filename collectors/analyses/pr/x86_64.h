/* What PR needs to know of the processor. */
#pragma once

#include <stdint.h>

#define PR_WATCHPOINTS 4 /* debug registers */

/* The most that one watchpoint can cover of the `size` bytes at `address`: 1, 2, 4 or 8, and aligned. */
static inline uint64_t pr_watchpoint_length(uint64_t address, uint64_t size)
{
	uint64_t length = 8;

	while (length > size || address % length)
		length /= 2;
	return length;
}
