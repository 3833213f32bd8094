/* Appends numbers, names and quoted text to a line. */
#include "collectors/macros/line.h"

#include "formats/base/escape.h"

#include <string.h>

#define LONGEST_CHARACTER 4

static void line_add_bytes(struct line *line, const char *bytes, size_t length)
{
	size_t room = LINE_BYTES - line->length;

	if (length > room)
		length = room;
	memcpy(line->text + line->length, bytes, length);
	line->length += length;
}

void line_add(struct line *line, const char *text)
{
	line_add_bytes(line, text, strlen(text));
}

void line_add_digits(struct line *line, uint64_t value, unsigned base, unsigned width)
{
	char digits[64];
	size_t count = 0;

	do {
		digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
		value /= base;
	} while ((value || count < width) && count < sizeof digits);
	line_add_bytes(line, digits + sizeof digits - count, count);
}

void line_add_unsigned(struct line *line, uint64_t value)
{
	line_add_digits(line, value, 10, 1);
}

void line_add_signed(struct line *line, int64_t value)
{
	if (value < 0)
		line_add(line, "-");
	line_add_unsigned(line, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void line_add_hex(struct line *line, uint64_t value)
{
	if (value)
		line_add(line, "0x");
	line_add_digits(line, value, 16, 1);
}

void line_add_octal(struct line *line, uint64_t value)
{
	line_add(line, "0");
	line_add_digits(line, value, 8, 2);
}

static bool is_plain(char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Adds the character at `bytes`, which is not plain, and returns its length. */
static size_t add_special(struct line *line, const char *bytes, size_t left)
{
	char character[LONGEST_CHARACTER + 1] = {0};
	char escaped[ESCAPED_SIZE(LONGEST_CHARACTER)];
	unsigned point;

	if (*bytes == '"' || *bytes == '\\') {
		line_add_bytes(line, (char[]){'\\', *bytes}, 2);
		return 1;
	}
	if (!*bytes) {
		line_add(line, "\\x00");
		return 1;
	}
	memcpy(character, bytes, left < LONGEST_CHARACTER ? left : LONGEST_CHARACTER);

	size_t length = utf8_decode(character, &point) ?: 1;

	character[length] = '\0';
	line_add_bytes(line, escaped, escape_terminal(character, escaped, sizeof escaped));
	return length;
}

void line_add_escaped(struct line *line, const void *bytes, size_t length)
{
	const char *next = bytes, *end = next + length;

	while (next < end) {
		const char *plain = next;

		while (next < end && is_plain(*next))
			next++;
		line_add_bytes(line, plain, next - plain);
		if (next < end)
			next += add_special(line, next, end - next);
	}
}

void line_add_quoted(struct line *line, const void *bytes, size_t length, bool cut)
{
	line_add(line, "\"");
	line_add_escaped(line, bytes, length);
	line_add(line, cut ? "\"..." : "\"");
}

const char *symbol_name(const struct symbol *symbols, uint64_t value)
{
	while (symbols->name && symbols->value != value)
		symbols++;
	return symbols->name;
}

void line_add_constant(struct line *line, const struct symbol *symbols, int64_t value)
{
	const char *name = symbol_name(symbols, value);

	if (name)
		line_add(line, name);
	else
		line_add_signed(line, value);
}

void line_add_flags(struct line *line, const struct symbol *symbols, uint64_t value)
{
	if (!value) {
		line_add_constant(line, symbols, 0);
		return;
	}
	for (; symbols->name; symbols++) {
		if (!symbols->value || (value & symbols->value) != symbols->value)
			continue;
		value &= ~symbols->value;
		line_add(line, symbols->name);
		if (!value)
			return;
		line_add(line, "|");
	}
	line_add_hex(line, value);
}

void line_add_field_and_flags(struct line *line, const struct symbol *constants, uint64_t mask,
			      const struct symbol *flags, uint64_t value)
{
	line_add_constant(line, constants, (int64_t)(value & mask));
	if (value & ~mask) {
		line_add(line, "|");
		line_add_flags(line, flags, value & ~mask);
	}
}

const char *line_finish(struct line *line)
{
	if (line->length == LINE_BYTES)
		memcpy(line->text + LINE_BYTES, "...", sizeof "...");
	else
		line->text[line->length] = '\0';
	return line->text;
}
