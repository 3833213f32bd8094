/* Escapes text for terminals. */
#include "formats/base/escape.h"

#include <stdio.h>
#include <string.h>

size_t utf8_decode(const char *text, unsigned *point)
{
	static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;

	*point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	unsigned decoded = bytes[0] & 0x7fU >> length;

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		decoded = decoded << 6 | (bytes[i] & 0x3f);
	}
	if (decoded < least[length] || decoded > 0x10ffff || (decoded >= 0xd800 && decoded <= 0xdfff))
		return 0;
	*point = decoded;
	return length;
}

bool drives_terminal(unsigned point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2066 && point <= 0x2069);
}

size_t escape_terminal(const char *text, char *out, size_t size)
{
	size_t used = 0;

	while (*text) {
		char escaped[5];
		unsigned point;
		size_t taken = utf8_decode(text, &point), length = taken;
		const char *piece = text;

		if (taken == 0 || drives_terminal(point)) {
			snprintf(escaped, sizeof escaped, "\\x%02x", (unsigned char)*text);
			piece = *text == '\n' ? "\\n" : *text == '\t' ? "\\t" : *text == '\r' ? "\\r" : escaped;
			length = strlen(piece);
			taken = 1;
		}
		if (used + length >= size)
			break;
		memcpy(out + used, piece, length);
		used += length;
		text += taken;
	}
	out[used] = '\0';
	return used;
}
