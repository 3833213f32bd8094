/* Chooses a coding for a column of numbers, writes it, and reads it back. */
#include "formats/tape/numbers.h"

#include <string.h>

uint8_t *column_head_put(uint8_t *out, enum coding coding, size_t length)
{
	return varint_put(varint_put(out, coding), length);
}

uint8_t *column_close(uint8_t *out, enum coding coding, const uint8_t *end)
{
	const uint8_t *start = out + COLUMN_HEAD_ROOM;

	/* The head may take less than its room. */
	return (uint8_t *)memmove(column_head_put(out, coding, end - start), start, end - start) + (end - start);
}

static inline uint64_t coded(struct numbers numbers, size_t index, enum coding coding)
{
	if (coding == CODING_RELATIVE)
		return zigzag(numbers.items[index] - numbers.firsts[index]);
	if (coding == CODING_DELTA)
		return zigzag(numbers.items[index] - (index ? numbers.items[index - 1] : 0));
	return numbers.items[index];
}

static inline size_t coded_length(struct numbers numbers, enum coding coding)
{
	size_t length = 0;

	for (size_t i = 0; i < numbers.count; i++)
		length += varint_size(coded(numbers, i, coding));
	return length;
}

static uint8_t *put_varints(uint8_t *out, struct numbers numbers)
{
	size_t plain = coded_length(numbers, CODING_PLAIN);
	size_t delta = plain > numbers.count ? coded_length(numbers, CODING_DELTA) : plain;
	size_t relative = numbers.firsts ? coded_length(numbers, CODING_RELATIVE) : SIZE_MAX;
	size_t length = relative < delta ? relative : delta;
	enum coding coding = relative < delta ? CODING_RELATIVE : CODING_DELTA;

	/* zstd packs recurring plain values better than their differences, so a small gain here is not worth it. */
	if (4 * length > 3 * plain) {
		coding = CODING_PLAIN;
		length = plain;
	}
	out = column_head_put(out, coding, length);
	for (size_t i = 0; i < numbers.count; i++)
		out = varint_put(out, coded(numbers, i, coding));
	return out;
}

uint8_t *numbers_put(uint8_t *out, struct numbers numbers, bool packs)
{
	uint64_t first = numbers.items[0];

	if (memcmp(numbers.items, numbers.items + 1, (numbers.count - 1) * sizeof first) == 0)
		return varint_put(column_head_put(out, CODING_CONSTANT, varint_size(first)), first);

	if (!packs)
		return put_varints(out, numbers);
	return column_close(out, CODING_PACKED, pack_numbers(out + COLUMN_HEAD_ROOM, numbers.items, numbers.count));
}

struct coded_column column_take(struct cursor *cursor)
{
	uint64_t coding = varint_get(cursor);

	return (struct coded_column){.coding = coding, .bytes = cursor_take(cursor, varint_get(cursor))};
}

static bool holds_varints(struct cursor bytes, size_t count)
{
	while (count-- && !bytes.failed)
		varint_get(&bytes);
	return cursor_is_spent(bytes);
}

bool numbers_are_sound(struct coded_column column, size_t count, bool after_first)
{
	switch (column.coding) {
	case CODING_PLAIN:
	case CODING_DELTA:
		return holds_varints(column.bytes, count);
	case CODING_RELATIVE:
		return after_first && holds_varints(column.bytes, count);
	case CODING_CONSTANT:
		return holds_varints(column.bytes, 1);
	case CODING_PACKED:
		return packed_is_sound(column.bytes, count);
	default:
		return false;
	}
}

static void get_varints(struct coded_column *column, struct strided out)
{
	struct cursor bytes = column->bytes;
	uint64_t number = column->last;

	for (size_t i = 0; i < out.count; i++) {
		uint64_t varint = varint_get(&bytes);

		if (column->coding == CODING_PLAIN)
			number = varint;
		else
			number = unzigzag(varint) + (column->coding == CODING_DELTA ? number : 0);
		out.first[i * out.stride] = number;
	}
	column->bytes = bytes;
}

static void get_constant(struct cursor bytes, struct strided out)
{
	uint64_t number = varint_get(&bytes);

#pragma GCC unroll 4
	for (size_t i = 0; i < out.count; i++)
		out.first[i * out.stride] = number;
}

void numbers_get(struct coded_column *column, struct strided out)
{
	if (column->coding == CODING_PACKED)
		unpack_run(&column->bytes, column->last, out);
	else if (column->coding == CODING_CONSTANT)
		get_constant(column->bytes, out);
	else
		get_varints(column, out);
	column->last = out.first[(out.count - 1) * out.stride];
}
