/* Turns a block's unpacked bytes back into records. */
#pragma once

#include "formats/tape/packing.h"

struct unpacker;

struct unpacker *unpacker_new(void);

/*
 * Checks a whole block, whose `bytes` must stay until the next is loaded, and have PACKING_SLACK more behind them.
 * Returns the number of records of unknown types, which are left out, or -1 if the bytes are malformed; none of its
 * records is then given.
 */
long unpacker_load(struct unpacker *unpacker, const uint8_t *bytes, size_t size);

/*
 * Points `records` at the block's next records, at most `most` and all of one type, which are valid until the next
 * call. Returns how many they are, or 0 at the block's end.
 */
size_t unpacker_next(struct unpacker *unpacker, size_t most, const struct record **records);

void unpacker_free(struct unpacker *unpacker);
