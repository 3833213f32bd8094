/* Reads V8's fields, arrays and strings. */
#include "collectors/runtimes/node/heap.h"

#include <string.h>

#define WEAK_TAG 2
#define ARRAY_LENGTH 8
#define MOST_ARRAY_BYTES (4 << 20)

#define STRING_LENGTH 12
#define STRING_FIRST 16	 /* characters, or a part of the string, or the C++ object that has the characters */
#define STRING_SECOND 24 /* the other part, or an offset, or the address of the characters */
#define MOST_CHARACTERS (12 << 20)
#define MOST_PARTS 256
#define PIECE_CHARACTERS 16384

/* The bits of a string's instance type. */
#define FIRST_OTHER_TYPE 128
#define ONE_BYTE 8
#define NO_ADDRESS_KEPT 16
#define REPRESENTATION 7
enum representation {
	SEQUENTIAL,
	JOINED,
	EXTERNAL,
	SLICED,
	FORWARDED = 5,
};

uint64_t heap_field(struct node *node, uint64_t object, uint64_t offset)
{
	return v8_is_object(object) ? target_word(node->target, object - V8_TAG + offset) : 0;
}

int32_t heap_integer(struct node *node, uint64_t object, uint64_t offset)
{
	return (int32_t)(heap_field(node, object, offset) >> V8_SMALL_INTEGER_SHIFT);
}

int heap_type(struct node *node, uint64_t object)
{
	const uint64_t map = heap_field(node, object, 0);
	uint16_t type;

	return v8_is_object(map) && target_read(node->target, map - V8_TAG + V8_MAP_TYPE, &type, sizeof type) ? type
													      : -1;
}

uint64_t heap_item(struct node *node, uint64_t array, uint64_t index)
{
	if (index >= (uint32_t)heap_integer(node, array, ARRAY_LENGTH))
		return 0;
	return heap_field(node, array, V8_ARRAY_ITEMS + index * sizeof(uint64_t)) & ~(uint64_t)WEAK_TAG;
}

struct bytes heap_bytes(struct node *node, uint64_t array, uint64_t start)
{
	const size_t count = (uint32_t)heap_integer(node, array, ARRAY_LENGTH);

	if (!count || count > MOST_ARRAY_BYTES)
		return (struct bytes){0};
	unsigned char *items = xcalloc(1, count);
	return (struct bytes){items, target_read(node->target, array - V8_TAG + start, items, count) ? count : 0};
}

static uint32_t length_of(struct node *node, uint64_t string)
{
	const int type = heap_type(node, string);

	return type >= 0 && type < FIRST_OTHER_TYPE ? (uint32_t)heap_field(node, string, STRING_LENGTH) : 0;
}

/* A run of characters that is yet to be copied. */
struct part {
	uint64_t string;
	uint32_t from, count;
	uint16_t *to;
};

static bool copy_flat(struct node *node, uint64_t address, bool one_byte, const struct part *part)
{
	unsigned char piece[PIECE_CHARACTERS];

	if (!one_byte)
		return target_read(node->target, address + 2 * (uint64_t)part->from, part->to, 2 * (size_t)part->count);
	for (size_t done = 0, size; done < part->count; done += size) {
		size = part->count - done < sizeof piece ? part->count - done : sizeof piece;
		if (!target_read(node->target, address + part->from + done, piece, size))
			return false;
		for (size_t i = 0; i < size; i++)
			part->to[done + i] = piece[i];
	}
	return true;
}

/* Node's own sources may be in an object of its own making, which has their address just before their length. */
static uint64_t external_characters(struct node *node, uint64_t string, int type)
{
	uint64_t words[6];

	if (!(type & NO_ADDRESS_KEPT))
		return heap_field(node, string, STRING_SECOND);
	target_read(node->target, heap_field(node, string, STRING_FIRST), words, sizeof words);
	for (size_t i = 2, length = length_of(node, string); i < ARRAY_SIZE(words); i++)
		if (words[i] == length)
			return words[i - 1];
	return 0;
}

static bool copy_string(struct node *node, uint64_t string, uint32_t count, uint16_t *to)
{
	struct part waiting[MOST_PARTS];
	size_t depth = 0;

	waiting[depth++] = (struct part){string, 0, count, to};
	/* A cycle of strings uses up the allowance of reads, after which no type can be read. */
	while (depth) {
		struct part part = waiting[--depth];
		const int type = heap_type(node, part.string);
		const uint64_t first = heap_field(node, part.string, STRING_FIRST);

		if (type < 0 || type >= FIRST_OTHER_TYPE || depth + 2 > MOST_PARTS)
			return false;
		switch (type & REPRESENTATION) {
		case SEQUENTIAL:
			if (!copy_flat(node, part.string - V8_TAG + STRING_FIRST, type & ONE_BYTE, &part))
				return false;
			break;
		case EXTERNAL:
			if (!copy_flat(node, external_characters(node, part.string, type), type & ONE_BYTE, &part))
				return false;
			break;
		case SLICED:
			part.from += heap_integer(node, part.string, STRING_SECOND);
			__attribute__((fallthrough));
		case FORWARDED:
			waiting[depth++] = (struct part){first, part.from, part.count, part.to};
			break;
		case JOINED: {
			const uint32_t length = length_of(node, first),
				       left = part.from < length ? length - part.from : 0;
			const uint32_t taken = left < part.count ? left : part.count;

			if (taken)
				waiting[depth++] = (struct part){first, part.from, taken, part.to};
			if (taken < part.count)
				waiting[depth++] =
					(struct part){heap_field(node, part.string, STRING_SECOND),
						      part.from + taken - length, part.count - taken, part.to + taken};
			break;
		}
		default:
			return false;
		}
	}
	return true;
}

struct characters heap_characters(struct node *node, uint64_t string)
{
	const uint32_t count = length_of(node, string);

	if (!count || count > MOST_CHARACTERS)
		return (struct characters){0};
	uint16_t *items = xcalloc(count, sizeof *items);
	return (struct characters){items, copy_string(node, string, count, items) ? count : 0};
}

static size_t write_utf8(uint32_t code, char *to)
{
	static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
	const size_t more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	for (size_t i = more; i; i--, code >>= 6)
		to[i] = (char)(0x80 | (code & 0x3f));
	to[0] = (char)(leads[more] | code);
	return more + 1;
}

void heap_text(struct node *node, uint64_t string, char text[SCRIPT_NAME_BYTES])
{
	uint16_t units[SCRIPT_NAME_BYTES + 1] = {0};
	uint32_t count = length_of(node, string);
	size_t length = 0;

	count = count < SCRIPT_NAME_BYTES ? count : SCRIPT_NAME_BYTES;
	if (count && !copy_string(node, string, count, units))
		count = 0;
	for (size_t i = 0; i < count && length + 4 < SCRIPT_NAME_BYTES; i++) {
		uint32_t code = units[i];

		if (code >> 10 == 0xd800 >> 10 && units[i + 1] >> 10 == 0xdc00 >> 10)
			code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ff));
		length += write_utf8(code, text + length);
	}
	text[length] = '\0';
}

uint64_t bytes_number(const struct bytes *bytes, size_t *at)
{
	uint64_t number = 0;

	for (unsigned shift = 0; *at < bytes->count && shift < 64; shift += 7) {
		const uint64_t byte = bytes->items[(*at)++];

		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}
