/* Lays lines of cells out in columns that fit the page. */
#pragma once

#include "postproc/render/page.h"

struct grid_line {
	char *banner; /* a line of its own across the columns, such as a group's heading; else NULL */
	char **cells; /* one a column, escaped; NULL is blank */
	double bar;   /* from 0 to 1, once its group is complete */
	char *label;  /* for a line of totals, put in the first column that has room for words */
};

struct grid_column {
	size_t width;
	bool hidden, words, keep_end;
};

struct grid {
	const struct table *table;
	struct grid_column *columns;
	VEC(struct grid_line) lines;
	bool has_bars;
};

/* Columns with no heading, and those that are not laid out as columns, begin hidden. */
void grid_init(struct grid *grid, const struct table *table);

/* Appends a line of blank cells. The grid frees whatever text is put in it. */
struct grid_line *grid_add(struct grid *grid);

/* Prints the lines so far under their headings, and drops them. Columns keep their widths for later lines. */
void grid_print(struct grid *grid, struct page *page);

void grid_clear(struct grid *grid);
