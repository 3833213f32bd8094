/* Turns a block's unpacked bytes back into records. */
#pragma once

#include "formats/tape/coding.h"

struct unpacker;

struct unpacker *unpacker_new(void);

/*
 * Decodes a whole block, whose `bytes` must stay until the next is loaded. Returns the number of records of unknown
 * types, which are left out, or -1 if the bytes are malformed; none of its records is then given.
 */
long unpacker_load(struct unpacker *unpacker, const uint8_t *bytes, size_t size);

/* Fills `record` with the block's next, or returns false. */
bool unpacker_next(struct unpacker *unpacker, struct record *record);

/* Drops the rest of the block. */
void unpacker_clear(struct unpacker *unpacker);

void unpacker_free(struct unpacker *unpacker);
