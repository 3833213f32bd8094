/* The wire format of protocol buffers. */
#include "postproc/export/protobuf.h"

#include <string.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

void protobuf_varint(protobuf *packed, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*vec_add(packed) = (uint8_t)(number | 0x80);
	*vec_add(packed) = (uint8_t)number;
}

void protobuf_number(protobuf *message, unsigned field, uint64_t number)
{
	if (number == 0)
		return;
	protobuf_varint(message, field << 3 | WIRE_VARINT);
	protobuf_varint(message, number);
}

static void add_bytes(protobuf *message, unsigned field, const uint8_t *bytes, size_t count)
{
	protobuf_varint(message, field << 3 | WIRE_BYTES);
	protobuf_varint(message, count);
	for (size_t i = 0; i < count; i++)
		*vec_add(message) = bytes[i];
}

void protobuf_text(protobuf *message, unsigned field, const char *text)
{
	add_bytes(message, field, (const uint8_t *)text, strlen(text));
}

void protobuf_embed(protobuf *message, unsigned field, protobuf *inner)
{
	add_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
