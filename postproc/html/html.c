/* --format html: the files in page/, as one, around the JSON that they draw. */
#include "postproc/html/data.h"
#include "postproc/html/flames.h"
#include "postproc/html/latency.h"
#include "postproc/html/sources.h"
#include "postproc/html/tables.h"
#include "postproc/render/format.h"

#include <string.h>

static const char page[] =
#include <page.inc>
	;

static const char data_mark[] = "\"the report's data\"";

struct html {
	const struct document *document;
	struct page_tables tables;
	struct flames flames;
	struct latency latency;
	struct sources sources;
	bool first_pass;
};

/* Not those with a row a record, nor those that the flame graphs stand for. */
static bool is_worth_a_place(const struct table *table)
{
	static const char *const drawn[] = {"ei.tree", "ei.stacks", "rc.stacks"};

	for (size_t i = 0; i < ARRAY_SIZE(drawn); i++)
		if (strcmp(table->name, drawn[i]) == 0)
			return false;
	return table->brief_rows || !table->stream;
}

static void open_html(void *state, const struct document *document)
{
	struct html *html = state;
	FILE *out = document->out;

	*html = (struct html){.document = document, .tables = {.out = out}, .first_pass = true};
	fwrite(page, 1, strstr(page, data_mark) - page, out);
	fputs("{\"version\":\"" TXPROF_VERSION "\",\"hosts\":", out);
	page_text(out, document->hosts);
	fputs(",\"date\":", out);
	page_row(out, (struct cell[]){cell_date(document->date)}, 1);
	fputs(",\n\"tables\":[", out);
}

static void take_event(void *state, const struct event *event)
{
	struct html *html = state;

	if (event->run->baseline)
		return;
	if (event->record->type == RECORD_ENTRY)
		latency_take(&html->latency, html->document->scope, event);
	else if (html->first_pass)
		flames_take(&html->flames, event);
}

static bool end_pass(void *state)
{
	struct html *html = state;

	html->first_pass = false;
	return latency_end_pass(&html->latency);
}

static void begin_table(void *state, const struct table *table)
{
	page_tables_begin(&((struct html *)state)->tables, table);
}

static void add_row(void *state, const struct cell *cells)
{
	struct html *html = state;
	const struct table *table = html->tables.table;

	if (!page_tables_add(&html->tables, cells) || strcmp(table->name, "ei.lines") != 0)
		return;
	for (size_t i = 1; i < table->column_count; i++)
		if (table->columns[i].hints & COLUMN_LINE && cells[i].type && cells[i - 1].type == CELL_TEXT)
			sources_want(&html->sources, cells[i - 1].text, cells[i].number);
}

static void add_remark(void *state, const char *text)
{
	page_tables_remark(&((struct html *)state)->tables, text);
}

static void end_table(void *state)
{
	page_tables_end(&((struct html *)state)->tables);
}

static int finish_html(void *state, __attribute__((unused)) struct error *err)
{
	const struct html *html = state;
	FILE *out = html->document->out;

	fputs("],\n\"flames\":", out);
	flames_write(&html->flames, out);
	fputs(",\n\"latency\":", out);
	latency_write(&html->latency, out);
	if (html->document->source_dir) {
		fputs(",\n\"sources\":", out);
		sources_write(&html->sources, html->document->source_dir, out);
	}
	putc('}', out);
	fputs(strstr(page, data_mark) + strlen(data_mark), out);
	return 0;
}

static void close_html(void *state)
{
	struct html *html = state;

	page_tables_clear(&html->tables);
	flames_clear(&html->flames);
	latency_clear(&html->latency);
	sources_clear(&html->sources);
}

const struct format html_format = {
	.name = "html",
	.tables = TABLES_MANY,
	.by_default = is_worth_a_place,
	.state_size = sizeof(struct html),
	.open = open_html,
	.listener =
		{
			.records = RECORD_BIT(RECORD_SAMPLE) | RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_ENTRY),
			.event = take_event,
			.end_pass = end_pass,
		},
	.begin_table = begin_table,
	.row = add_row,
	.remark = add_remark,
	.end_table = end_table,
	.finish = finish_html,
	.close = close_html,
};
