/* What PR needs to know of the processor. */
#pragma once

#include <cpuid.h>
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

/* The bits of a page-table entry that hold a physical address. AMD's memory encryption takes one of them. */
static inline uint64_t pr_physical_mask(void)
{
	uint64_t mask = UINT64_C(0x000ffffffffff000);
	unsigned features, encryption, unused;

	if (__get_cpuid(0x8000001f, &features, &encryption, &unused, &unused) && features & 3 && encryption % 64 >= 32)
		mask &= ~(UINT64_C(1) << encryption % 64);
	return mask;
}
