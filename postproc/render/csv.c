/* CSV: one table under a line of column names, quoted as RFC 4180 says. Null is an empty field. */
#include "formats/base/escape.h"
#include "postproc/render/data.h"
#include "postproc/render/format.h"

#include <string.h>

struct csv {
	FILE *out;
	const struct table *table;
};

static void open_csv(void *state, const struct document *document)
{
	((struct csv *)state)->out = document->out;
}

static void write_header(void *state, const struct table *table)
{
	struct csv *csv = state;

	csv->table = table;
	for (size_t i = 0; i < table->column_count; i++)
		fprintf(csv->out, "%s%c", table->columns[i].name, i + 1 < table->column_count ? ',' : '\n');
}

/* Spreadsheets skip blanks before they look for a formula. */
static bool looks_like_formula(const char *text)
{
	char first = text[strspn(text, " \t\r\n")];

	return (first && strchr("=+-@", first)) || *text == '\t' || *text == '\r';
}

static void write_text(FILE *out, const char *text)
{
	/* Some spreadsheets split at semicolons and tabs too. */
	bool quoted = !*text || text[strcspn(text, "\",;\t\n")];

	if (quoted)
		putc_unlocked('"', out);
	if (looks_like_formula(text))
		putc_unlocked('\'', out);
	while (*text) {
		unsigned point;
		size_t length = utf8_decode(text, &point);

		if (length == 0 || (drives_terminal(point) && point != '\n' && point != '\t')) {
			fprintf(out, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (point == '"')
			putc_unlocked('"', out);
		while (length--)
			putc_unlocked(*text++, out);
	}
	if (quoted)
		putc_unlocked('"', out);
}

static void write_row(void *state, const struct cell *cells)
{
	const struct csv *csv = state;

	for (size_t i = 0; i < csv->table->column_count; i++) {
		if (cells[i].type == CELL_TEXT)
			write_text(csv->out, cells[i].text);
		else if (cells[i].type != CELL_NULL)
			write_number(csv->out, cells[i]);
		putc_unlocked(i + 1 < csv->table->column_count ? ',' : '\n', csv->out);
	}
}

const struct format csv_format = {
	.name = "csv",
	.tables = TABLES_ONE,
	.state_size = sizeof(struct csv),
	.open = open_csv,
	.begin_table = write_header,
	.row = write_row,
};
