/* A column of lists, in either of the codings for them. */
#pragma once

#include "formats/tape/numbers.h"

#define MOST_LANES 5

/* The most bytes in all the heads within a column of lists. */
#define LANE_HEADS_ROOM (1 + (1 + MOST_LANES) * COLUMN_HEAD_ROOM)

struct lists {
	const uint64_t *lengths;
	size_t count;
	const uint64_t *items; /* of each in turn */
};

/*
 * As numbers_put, with LANE_HEADS_ROOM more than the varints of the lengths and the items. It packs if it has a `lane`,
 * which is room for as many items as there are.
 */
uint8_t *lists_put(uint8_t *out, struct lists lists, uint64_t *lane);

/* The lists of one block. Empty when its counts are 0. */
struct list_store {
	size_t count, item_count;
	struct tape_list lists[BLOCK_ITEMS_MAX];
	uint64_t items[BLOCK_ITEMS_MAX];
};

/* Decodes a whole column of `count` lists into the store, and returns the first; NULL if the column is malformed. */
const struct tape_list *lists_get(struct list_store *store, struct coded_column column, size_t count);
