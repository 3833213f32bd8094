/* CODING_PACKED: runs of numbers, each number in as few bits as the spread of its run needs. */
#pragma once

#include "formats/tape/coding.h"

#define RUN_LENGTH 32
#define RUN_MOST_BYTES (1 + VARINT_MAX + RUN_LENGTH * sizeof(uint64_t))
#define MOST_PACKED_GROWTH (RUN_MOST_BYTES / RUN_LENGTH + 1)

/* Bits move up to two words at a time, so these functions may touch this many bytes past the end of their runs. */
#define PACKING_SLACK (2 * sizeof(uint64_t))

/* Writes any number of numbers as runs, and returns the end. */
uint8_t *pack_numbers(uint8_t *out, const uint64_t *numbers, size_t count);

/* Whether `bytes` are exactly the runs of `count` numbers. */
bool packed_is_sound(struct cursor bytes, size_t count);

/* Room for `count` numbers, each `stride` numbers after the one before: such as one field of an array of records. */
struct strided {
	uint64_t *first;
	unsigned count, stride; /* narrow, so that the struct is passed in registers */
};

/* Reads the next run of checked bytes. `previous` is the last number of the run before, or 0. */
void unpack_run(struct cursor *bytes, uint64_t previous, struct strided out);
