/* The running kernel's code: where it is, and what it is called. */
#pragma once

#include "formats/elf/code_name.h"
#include "formats/elf/image.h"

struct kernel_layout {
	bool hidden;	/* from this process, by kptr_restrict or for want of CAP_SYSLOG */
	uint64_t slide; /* an address, less this, is the one in vmlinux, and gives nothing away */
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
};

struct kernel_layout kernel_layout_read(void);

struct kernel_names;

/* NULL if the kernel refuses. */
struct kernel_names *kernel_names_open(uint64_t slide);

/* Fills in the function, and as the object its kernel module, if they are known. */
void kernel_names_find(struct kernel_names *names, uint64_t displacement, struct code_name *name);

void kernel_names_free(struct kernel_names *names);
