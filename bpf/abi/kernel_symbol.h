/* A question for the kernel's symbol table, and its answer. */
#pragma once

#include <linux/types.h>

struct kernel_symbol_query {
	__u64 address;
	char text[640]; /* name+0xoffset/0xsize [module], or only the address */
};
