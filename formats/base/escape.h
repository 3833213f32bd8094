/* Makes text from targets and users safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Room that escape_terminal may need for `length` bytes. */
#define ESCAPED_SIZE(length) (4 * (length) + 1)

/* The length of the valid UTF-8 character at `text`, with its code point in `point`; or 0, with its first byte there.
 */
size_t utf8_decode(const char *text, unsigned *point);

/* Whether a terminal would act on the character, rather than show it. */
bool drives_terminal(unsigned point);

/*
 * Copies `text` so that it stays on one line and cannot drive a terminal: control characters, direction overrides
 * and bytes that are not UTF-8 become \n, \t, \r or \xNN. Stops at a whole character when `out` is full.
 * Returns the length written.
 */
size_t escape_terminal(const char *text, char *out, size_t size);
