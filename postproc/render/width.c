/* The width of text on a terminal. */
#include "postproc/render/width.h"

#include "formats/base/escape.h"
#include "formats/base/memory.h"

#include <string.h>

#define ELLIPSIS "..."

/* The main blocks of combining marks and of wide characters, in order. */
static const struct {
	unsigned first, last, width;
} unusual_widths[] = {
	{0x0300, 0x036f, 0},   {0x0483, 0x0489, 0},   {0x0591, 0x05bd, 0},   {0x064b, 0x065f, 0},
	{0x1100, 0x115f, 2},   {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},   {0x200b, 0x200f, 0},
	{0x2060, 0x2064, 0},   {0x20d0, 0x20ff, 0},   {0x231a, 0x231b, 2},   {0x23e9, 0x23ec, 2},
	{0x2614, 0x2615, 2},   {0x26a1, 0x26a1, 2},   {0x2705, 0x2705, 2},   {0x2728, 0x2728, 2},
	{0x274c, 0x274c, 2},   {0x2753, 0x2755, 2},   {0x2b50, 0x2b50, 2},   {0x2e80, 0x303e, 2},
	{0x3041, 0x3096, 2},   {0x3099, 0x309a, 0},   {0x309b, 0xa4cf, 2},   {0xa960, 0xa97f, 2},
	{0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xfe10, 0xfe19, 2},
	{0xfe20, 0xfe2f, 0},   {0xfe30, 0xfe6f, 2},   {0xfeff, 0xfeff, 0},   {0xff01, 0xff60, 2},
	{0xffe0, 0xffe6, 2},   {0x16fe0, 0x1b2ff, 2}, {0x1f300, 0x1f64f, 2}, {0x1f680, 0x1f6ff, 2},
	{0x1f7e0, 0x1f7f0, 2}, {0x1f90c, 0x1f9ff, 2}, {0x1fa70, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
	{0xe0001, 0xe01ef, 0},
};

/* Steps over one character, and returns its width. */
static size_t take_character(const char **text)
{
	unsigned point;

	*text += utf8_decode(*text, &point) ?: 1;
	for (size_t i = 0; i < ARRAY_SIZE(unusual_widths) && point >= unusual_widths[i].first; i++)
		if (point <= unusual_widths[i].last)
			return unusual_widths[i].width;
	return 1;
}

char *text_escaped(const char *text)
{
	size_t size = ESCAPED_SIZE(strlen(text));
	char *escaped = xrealloc(NULL, size, 1);

	return xrealloc(escaped, escape_terminal(text, escaped, size) + 1, 1);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += take_character(&text);
	return width;
}

/* How many bytes fit. */
static size_t text_prefix(const char *text, size_t width)
{
	const char *end = text;

	for (const char *at = text; *at; end = at) {
		size_t taken = take_character(&at);

		if (taken > width)
			break;
		width -= taken;
	}
	return end - text;
}

char *text_take_line(const char **text, size_t width)
{
	const char *start = *text;
	size_t length = text_prefix(start, width);
	const char *space = start[length] ? memrchr(start, ' ', length + 1) : NULL;

	if (space && space > start)
		length = space - start;
	*text += length + strspn(start + length, " ");
	return xstrndup(start, length);
}

char *text_clipped(const char *text, size_t width, bool keep_end)
{
	size_t whole = text_width(text);

	if (whole <= width)
		return xstrdup(text);

	size_t room = width > strlen(ELLIPSIS) ? width - strlen(ELLIPSIS) : 0;
	if (!keep_end)
		return xasprintf("%.*s" ELLIPSIS, (int)text_prefix(text, room), text);
	while (whole > room)
		whole -= take_character(&text);
	return xasprintf(ELLIPSIS "%s", text);
}
