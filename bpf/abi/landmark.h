/* How the kernel side learns to read page tables. */
#pragma once

#include <linux/types.h>

/*
 * A resident word of the collector's, with its value. The kernel side finds where physical memory is mapped by trying
 * each layout until it reads that value through the page tables.
 */
struct landmark {
	__u64 address, value;
	__u64 physical_mask; /* the bits of an entry that hold an address */
};
