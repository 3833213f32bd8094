/* Ranges of addresses, and the ranges of functions as .eh_frame gives them even in a stripped image. */
#pragma once

#include "formats/elf/image.h"

struct extent {
	uint64_t start, end;
	uint64_t value; /* the owner's */
};

/* Empty when zeroed. Its owner frees `items`. */
struct extents {
	struct extent *items;
	size_t count, room;
};

/* Leaves out empty ranges, and those at 0, where linkers put the code that they discard. */
void extents_add(struct extents *extents, uint64_t start, uint64_t end, uint64_t value);
void extents_sort(struct extents *extents);

/* The one of the sorted, disjoint extents that holds `address`, or NULL. */
const struct extent *extents_find(const struct extents *extents, uint64_t address);

/* Adds the range of each frame description entry (FDE), and sorts. */
void extents_read_functions(struct extents *extents, struct image *image);
