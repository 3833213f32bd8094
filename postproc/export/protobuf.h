/* Encodes protocol buffers, as far as pprof's profile needs: numbers, strings and messages within messages. */
#pragma once

#include "formats/base/memory.h"

#include <stdint.h>

/* Empty when zeroed. Its owner frees `items`. */
typedef VEC(uint8_t) protobuf;

#define AUTO_PROTOBUF __attribute__((cleanup(cleanup_protobuf))) protobuf

static inline void cleanup_protobuf(protobuf *message)
{
	free(message->items);
}

/* An element of a packed field, which protobuf_embed then adds to its message. */
void protobuf_varint(protobuf *packed, uint64_t number);

/* Leaves out 0, which is what a missing field reads as. */
void protobuf_number(protobuf *message, unsigned field, uint64_t number);

/* `text` must be UTF-8. */
void protobuf_text(protobuf *message, unsigned field, const char *text);

/* Moves what `inner` holds into a field of `message`. */
void protobuf_embed(protobuf *message, unsigned field, protobuf *inner);
