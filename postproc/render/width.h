/* Measures and cuts text in terminal columns. It asks no locale, so a report is the same bytes anywhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A copy made safe by escape_terminal, which the other functions need. The caller frees it. */
char *text_escaped(const char *text);

size_t text_width(const char *text);

/* Takes as many words from `*text` as fit in `width` columns, which is 2 or more. The caller frees them. */
char *text_take_line(const char **text, size_t width);

/* A copy of at most `width` columns, with "..." for what it lost of its end, or else its beginning. */
char *text_clipped(const char *text, size_t width, bool keep_end);
