/* How the values of a column are laid out in a block's unpacked bytes: what batch.c writes and unpack.c reads. */
#pragma once

#include "formats/tape/schema.h"

/* The most bytes in an unpacked block. The writer stays under it, so that even incompressible bytes fit a chunk. */
#define BLOCK_UNPACKED_MAX 65000

/* The most lists in a block, and the most items in all of them together. */
#define BLOCK_ITEMS_MAX BLOCK_UNPACKED_MAX

#define VARINT_MAX 10

enum coding {
	CODING_PLAIN,
	CODING_CONSTANT, /* one value for all records */
	CODING_DELTA,	 /* the difference from the record before */
	CODING_RELATIVE, /* the difference from the record's first field */
	CODING_TEXT,
	CODING_LIST,
	CODING_PACKED, /* see packing.h */
	CODING_LANES,  /* lists, as a column of their lengths and columns of their items */
};

static inline uint64_t zigzag(uint64_t value)
{
	return (value << 1) ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return (value >> 1) ^ -(value & 1);
}

/* Maps a value to what is stored, so that usual values are small and a missing field's value is zero. */
static inline uint64_t stored_from_value(enum field_kind kind, uint64_t value)
{
	return kind == KIND_SIGNED ? zigzag(value) : value + (kind == KIND_OPTIONAL);
}

static inline uint64_t value_from_stored(enum field_kind kind, uint64_t stored)
{
	return kind == KIND_SIGNED ? unzigzag(stored) : stored - (kind == KIND_OPTIONAL);
}

static inline size_t varint_size(uint64_t value)
{
	/* The bits divided by 7 and rounded up, without a division. */
	return (unsigned)(9 * (64 - __builtin_clzll(value | 1)) + 64) / 64;
}

static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

/* Bytes being read. A read past the end gives 0 and sets `failed`, so a run of reads needs only one check. */
struct cursor {
	const uint8_t *at, *end;
	bool failed;
};

/* Splits the next `length` bytes off. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t length)
{
	if (length > (uint64_t)(cursor->end - cursor->at)) {
		cursor->failed = true;
		length = 0;
	}
	cursor->at += length;
	return (struct cursor){cursor->at - length, cursor->at, cursor->failed};
}

/* Whether all its bytes were read, and no more. */
static inline bool cursor_is_spent(struct cursor cursor)
{
	return !cursor.failed && cursor.at == cursor.end;
}

static inline uint64_t varint_get(struct cursor *cursor)
{
	uint64_t value = 0;

#pragma GCC unroll 10
	for (unsigned shift = 0; shift < 64; shift += 7) {
		if (cursor->at == cursor->end)
			break;

		uint8_t byte = *cursor->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}
