/* The three codings, as Objects/lnotab_notes.txt and Objects/locations.md in CPython describe them. */
#include "collectors/runtimes/python/lines.h"

#define NO_LINE_3_10 (-128)
#define INSTRUCTION_BYTES 2
#define ENTRY_BEGINS 0x80
#define VARINT_CONTINUES 0x40

enum entry_form {
	FORM_SAME_LINE = 10, /* the two after it add 1 and 2; those before it add nothing */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

/* Pairs of steps to where the next line begins. */
static int64_t find_in_3_9(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t at = 0; at + 1 < size && (position -= table[at]) >= 0; at += 2)
		line += (int8_t)table[at + 1];
	return line;
}

/* Pairs of a stretch's length and the step to its line. */
static int64_t find_in_3_10(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t at = 0; at + 1 < size; at += 2) {
		const int step = table[at + 1] < 128 ? table[at + 1] : table[at + 1] - 256;

		line += step == NO_LINE_3_10 ? 0 : step;
		if ((position -= table[at]) < 0)
			return step == NO_LINE_3_10 ? 0 : line;
	}
	return 0;
}

static int64_t signed_varint(const uint8_t *table, size_t size, size_t at)
{
	uint64_t value = 0;

	for (unsigned shift = 0; at < size && shift < 36; shift += 6) {
		value |= (uint64_t)(table[at] & (VARINT_CONTINUES - 1)) << shift;
		if (!(table[at++] & VARINT_CONTINUES))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only an entry's first byte has its top bit set. It holds the entry's form, and how many instructions it covers. */
static int64_t find_in_3_11(const uint8_t *table, size_t size, int64_t line, int64_t position)
{
	for (size_t at = 0; at < size; at++) {
		const unsigned form = table[at] >> 3 & 15;

		if (!(table[at] & ENTRY_BEGINS))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(table, size, at + 1);
		else if (form > FORM_SAME_LINE && form != FORM_NO_LINE)
			line += form - FORM_SAME_LINE;
		if ((position -= (int64_t)((table[at] & 7) + 1) * INSTRUCTION_BYTES) < 0)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

unsigned python_line(unsigned minor, const uint8_t *table, size_t size, unsigned first_line, int32_t position)
{
	if (position < 0)
		return first_line;

	int64_t line = (minor == 9    ? find_in_3_9
			: minor == 10 ? find_in_3_10
				      : find_in_3_11)(table, size, first_line, position);
	return line > 0 && line <= INT32_MAX ? (unsigned)line : 0;
}
