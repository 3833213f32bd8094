/* Which processes on the machine run which files, and whether they are selected. */
#pragma once

#include "bpf/abi/probes.h"
#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct mapper {
	uint32_t pid;
	enum probe_reach reach;
	VEC(uint32_t) inodes; /* the low bits, which overlays leave alone */
};

struct mappers {
	struct mapper *items;
	size_t count, room;
};

/* `reaches` is the kernel side's map of that name. */
enum probe_reach reach_of_process(int reaches, uint32_t pid);
struct mappers mappers_read(int reaches);

/* It may be true of another file system's file with the same number. */
bool mapper_has(const struct mapper *mapper, uint64_t inode);

void mappers_clear(struct mappers *mappers);
