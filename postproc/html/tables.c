/* Writes each table as an object: its columns, its first rows, and how many it has. */
#include "postproc/html/tables.h"

#include "postproc/html/data.h"
#include "postproc/render/spelling.h"

#include <string.h>

/* A table without groups is one group. */
#define MOST_GROUP_ROWS 5000
#define MOST_GROUP_BYTES (1 << 20)
#define MOST_TABLE_BYTES (3 << 20)
#define BYTES_A_CELL 8 /* about, beside its text */

static const struct {
	enum column_hint hint;
	const char *name;
} hint_names[] = {
	{COLUMN_GROUP, "group"}, {COLUMN_SPARSE, "sparse"}, {COLUMN_COMMON, "common"}, {COLUMN_PATH, "path"},
	{COLUMN_LINE, "line"},	 {COLUMN_BAR, "bar"},	    {COLUMN_DEPTH, "depth"},   {COLUMN_PROSE, "prose"},
	{COLUMN_STACK, "stack"}, {COLUMN_LINES, "lines"},   {COLUMN_WRAPS, "wraps"},
};

static void write_column(FILE *out, const struct column *column)
{
	fprintf(out, "{\"name\":\"%s\",\"heading\":", column->name);
	page_text(out, column->heading);
	for (size_t i = 0; i < ARRAY_SIZE(hint_names); i++)
		if (column->hints & hint_names[i].hint)
			fprintf(out, ",\"%s\":true", hint_names[i].name);
	putc('}', out);
}

void page_tables_begin(struct page_tables *tables, const struct table *table)
{
	FILE *out = tables->out;

	*tables = (struct page_tables){
		.out = out, .count = tables->count, .for_charts = tables->for_charts, .table = table};
	page_comma(out, &tables->count);
	fprintf(out, "{\"name\":\"%s\",\"upright\":%s,\"title\":", table->name, table->upright ? "true" : "false");
	page_text(out, table->title);
	fputs(",\"legend\":", out);
	page_text(out, table->legend);
	fputs(",\"columns\":[", out);
	for (size_t i = 0, written = 0; i < table->column_count; i++) {
		page_comma(out, &written);
		write_column(out, &table->columns[i]);
		vec_add(&tables->group_cells);
	}
	fputs("],\n\"rows\":[", out);
}

static bool begins_group(struct page_tables *tables, const struct cell *cells)
{
	bool begins = false;

	for (size_t i = 0; i < tables->table->column_count; i++) {
		if (!(tables->table->columns[i].hints & COLUMN_GROUP))
			continue;

		char **last = &tables->group_cells.items[i], *spelled = spell_cell(cells[i]);
		begins |= !*last || strcmp(*last, spelled) != 0;
		free(*last);
		*last = spelled;
	}
	return begins;
}

bool page_tables_add(struct page_tables *tables, const struct cell *cells)
{
	size_t bytes = 0;

	tables->offered++;
	if (tables->table_bytes >= MOST_TABLE_BYTES)
		return false;
	if (begins_group(tables, cells))
		tables->group_rows = tables->group_bytes = 0;
	if (!tables->for_charts && (tables->group_rows >= MOST_GROUP_ROWS || tables->group_bytes >= MOST_GROUP_BYTES))
		return false;

	for (size_t i = 0; i < tables->table->column_count; i++)
		bytes += BYTES_A_CELL + (cells[i].type == CELL_TEXT ? strlen(cells[i].text) : 0);
	tables->group_rows++;
	tables->group_bytes += bytes;
	tables->table_bytes += bytes;
	page_comma(tables->out, &tables->kept);
	page_row(tables->out, cells, tables->table->column_count);
	return true;
}

void page_tables_remark(struct page_tables *tables, const char *text)
{
	*vec_add(&tables->remarks) = xstrdup(text);
}

void page_tables_end(struct page_tables *tables)
{
	size_t written = 0;

	fprintf(tables->out, "],\n\"total\":%zu,\"remarks\":[", tables->offered);
	vec_for_each (remark, &tables->remarks) {
		page_comma(tables->out, &written);
		page_text(tables->out, *remark);
	}
	fputs("]}", tables->out);
	page_tables_clear(tables);
}

void page_tables_clear(struct page_tables *tables)
{
	vec_for_each (cell, &tables->group_cells)
		free(*cell);
	vec_for_each (remark, &tables->remarks)
		free(*remark);
	free(TAKE(tables->group_cells.items));
	free(TAKE(tables->remarks.items));
}
