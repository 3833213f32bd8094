/* Writes values into the JSON that the page carries. No text reaches the page any other way. */
#pragma once

#include "postproc/table.h"

/* A string, or null. It reads as in the text report, and has no "<" that could end the script around it. */
void page_text(FILE *out, const char *text);

/* An array: a string with a letter for each cell's type, and then the cells. The letter is a capital for an
 * estimate, and a digit for a lower bound. */
void page_row(FILE *out, const struct cell *cells, size_t count);

/* The comma before every element but the first. `count` counts them. */
static inline void page_comma(FILE *out, size_t *count)
{
	if ((*count)++)
		fputs_unlocked(",\n", out);
}
