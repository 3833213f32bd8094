/* JSON: one table as an array of rows, several as an object of arrays. JSON Lines: one table, a row a line. */
#include "postproc/render/data.h"
#include "postproc/render/format.h"

struct json {
	const struct document *document;
	const struct table *table;
	size_t tables, rows;
};

static void open_json(void *state, const struct document *document)
{
	((struct json *)state)->document = document;
}

static void take_table(void *state, const struct table *table)
{
	struct json *json = state;

	json->table = table;
	json->rows = 0;
}

static void begin_array(void *state, const struct table *table)
{
	struct json *json = state;

	take_table(json, table);
	if (!json->document->single)
		fprintf(json->document->out, "%s\n\"%s\":", json->tables++ ? "," : "{", table->name);
	fputc('[', json->document->out);
}

static void write_object(const struct json *json, const struct cell *cells)
{
	FILE *out = json->document->out;

	for (size_t i = 0; i < json->table->column_count; i++) {
		putc_unlocked(i ? ',' : '{', out);
		putc_unlocked('"', out);
		fputs_unlocked(json->table->columns[i].name, out);
		putc_unlocked('"', out);
		putc_unlocked(':', out);
		write_json_cell(out, cells[i]);
	}
	putc_unlocked('}', out);
}

static void write_element(void *state, const struct cell *cells)
{
	struct json *json = state;

	fputs_unlocked(json->rows++ ? ",\n" : "\n", json->document->out);
	write_object(json, cells);
}

static void end_array(void *state)
{
	const struct json *json = state;

	fputs(json->rows ? "\n]" : "]", json->document->out);
}

static int finish_json(void *state, __attribute__((unused)) struct error *err)
{
	const struct json *json = state;

	fputs(json->document->single ? "\n" : "\n}\n", json->document->out);
	return 0;
}

static void write_line(void *state, const struct cell *cells)
{
	const struct json *json = state;

	write_object(json, cells);
	putc_unlocked('\n', json->document->out);
}

const struct format json_format = {
	.name = "json",
	.tables = TABLES_MANY,
	.state_size = sizeof(struct json),
	.open = open_json,
	.begin_table = begin_array,
	.row = write_element,
	.end_table = end_array,
	.finish = finish_json,
};

const struct format json_lines_format = {
	.name = "jsonl",
	.tables = TABLES_ONE,
	.state_size = sizeof(struct json),
	.open = open_json,
	.begin_table = take_table,
	.row = write_line,
};
