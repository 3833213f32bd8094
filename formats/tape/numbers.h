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

/*
 * Writes a column of one or more numbers, with its head, and returns the end. If it `packs` it is coded for speed, and
 * may be up to MOST_PACKED_GROWTH times as long as in the plain coding. Else it is coded for size, and is no longer.
 */
uint8_t *numbers_put(uint8_t *out, struct numbers numbers, bool packs);

uint8_t *column_head_put(uint8_t *out, enum coding coding, size_t length);

/* Puts the head at `out` on a column that lies from COLUMN_HEAD_ROOM after that to `end`. Returns its new end. */
uint8_t *column_close(uint8_t *out, enum coding coding, const uint8_t *end);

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
