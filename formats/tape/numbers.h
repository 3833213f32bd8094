/* A column of stored numbers, in any of the codings for them. */
#pragma once

#include "formats/tape/packing.h"

/* The most bytes in a column's head, which is its coding and its length. */
#define COLUMN_HEAD_ROOM 4

struct numbers {
	const uint64_t *items;
	size_t count;
	const uint64_t *firsts; /* the records' first fields, if CODING_RELATIVE is worth a try; else NULL */
};

/* Room in which to try out CODING_PACKED on as many numbers as a block can hold. */
struct packing_room {
	uint64_t lane[BLOCK_ITEMS_MAX]; /* for lists.c to gather them in */
	uint8_t bytes[(BLOCK_UNPACKED_MAX / RUN_LENGTH + 1) * RUN_MOST_BYTES + PACKING_SLACK];
};

/*
 * Writes a column of one or more numbers, with its head, and returns the end. It is never longer than in the plain
 * coding. With `room` it is coded for speed, and with NULL for size.
 */
uint8_t *numbers_put(uint8_t *out, struct numbers numbers, struct packing_room *room);

uint8_t *column_head_put(uint8_t *out, enum coding coding, size_t length);

/* A column as a block has it, and how far it has been read. */
struct coded_column {
	uint64_t coding;
	struct cursor bytes;
	uint64_t last; /* the number last read */
};

/* Splits the next column off, or sets `failed` in the cursor. */
struct coded_column column_take(struct cursor *cursor);

/* Whether it holds exactly `count` numbers, which can be relative only `after_first` field of some records. */
bool numbers_are_sound(struct coded_column column, size_t count, bool after_first);

/* Reads the next RUN_LENGTH numbers of a checked column, or its last few. Relative ones come as differences. */
void numbers_get(struct coded_column *column, struct strided out);
