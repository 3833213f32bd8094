/* Copies tables into the page, as much of each as a browser opens at once, with a count of what is left out. */
#pragma once

#include "postproc/table.h"

/* Zeroed, but for `out`. */
struct page_tables {
	FILE *out;
	size_t count;
	bool for_charts; /* its tables are drawn and never listed, so only their bytes are limited */

	const struct table *table;
	size_t offered, kept;
	size_t table_bytes;
	size_t group_rows, group_bytes;
	VEC(char *) group_cells; /* the group's, as spelled */
	VEC(char *) remarks;
};

void page_tables_begin(struct page_tables *tables, const struct table *table);

/* Returns whether the row is on the page. */
bool page_tables_add(struct page_tables *tables, const struct cell *cells);
#define PAGE_ROW(tables, ...) page_tables_add(tables, (const struct cell[]){__VA_ARGS__})

void page_tables_remark(struct page_tables *tables, const char *text);
void page_tables_end(struct page_tables *tables);
void page_tables_clear(struct page_tables *tables);
