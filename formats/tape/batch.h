/* Gathers the records of one block, and lays them out with like fields together. */
#pragma once

#include "formats/tape/coding.h"

struct batch;

/* With `ordered`, a reader gets the records in the order of adding; without, by type, which packs smaller. */
struct batch *batch_new(bool ordered);

/* Copies a record in. Returns false if the batch is full until it is encoded; an empty one has room for any. */
bool batch_add(struct batch *batch, enum record_type type, const void *body);

bool batch_is_empty(const struct batch *batch);

/* Empties the batch into `out`, and returns the length. */
size_t batch_encode(struct batch *batch, uint8_t out[BLOCK_UNPACKED_MAX]);

/* How many texts and lists were cut since the last call. */
uint64_t batch_take_cuts(struct batch *batch);

void batch_free(struct batch *batch);
