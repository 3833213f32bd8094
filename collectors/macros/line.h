/* A line of decoded parameters. It is built for every traced call, so nothing here goes through printf. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_BYTES 16384

/* What does not fit is left out, and the line then ends in "...". */
struct line {
	size_t length;
	char text[LINE_BYTES + sizeof "..."];
};

/* A constant or a flag. Lists of them end with a NULL name. */
struct symbol {
	uint64_t value;
	const char *name;
};

/* clang-format off */
#define SYMBOL(name) {(name), #name}
/* clang-format on */
#define SYMBOLS(...) ((const struct symbol[]){__VA_ARGS__, {0, NULL}})

/* NULL if `value` has no name. */
const char *symbol_name(const struct symbol *symbols, uint64_t value);

void line_add(struct line *line, const char *text);
void line_add_unsigned(struct line *line, uint64_t value);
void line_add_signed(struct line *line, int64_t value);
void line_add_hex(struct line *line, uint64_t value);
void line_add_octal(struct line *line, uint64_t value);

/* Adds at least `width` digits, with leading zeros. */
void line_add_digits(struct line *line, uint64_t value, unsigned base, unsigned width);

/* Writes quotes, backslashes, control characters and bytes that are not UTF-8 as C would. */
void line_add_escaped(struct line *line, const void *bytes, size_t length);

/* The same in quotes, with "..." after them if the text was `cut`. */
void line_add_quoted(struct line *line, const void *bytes, size_t length, bool cut);

/* The name of `value`, or the number. */
void line_add_constant(struct line *line, const struct symbol *symbols, int64_t value);

/* A|B|0x40. A symbol of several bits must be listed before its parts; one of no bits names zero. */
void line_add_flags(struct line *line, const struct symbol *symbols, uint64_t value);

/* The bits of `value` in `mask` as a constant, then the rest as flags. */
void line_add_field_and_flags(struct line *line, const struct symbol *constants, uint64_t mask,
			      const struct symbol *flags, uint64_t value);

/* Returns the text, which is valid until the line is next changed. */
const char *line_finish(struct line *line);
