/* --format html: the files in page/, as one, around the JSON that they draw. */
#include "postproc/html/code.h"
#include "postproc/html/data.h"
#include "postproc/html/flames.h"
#include "postproc/html/latency.h"
#include "postproc/html/requests.h"
#include "postproc/html/sources.h"
#include "postproc/html/tables.h"
#include "postproc/render/format.h"
#include "postproc/replay/replay.h"

#include <string.h>

static const char page[] =
#include <page.inc>
	;

static const char data_mark[] = "\"the report's data\"";

enum pass {
	PASS_SUMS,
	PASS_HEAT_MAPS,
	PASS_TIMELINES, /* as many as they need */
};

struct html {
	const struct document *document;
	struct page_tables tables;
	struct map stack_sums;
	struct latency latency;
	struct requests requests;
	enum pass pass;
};

/* Not those with a row a record, nor those that the flame graphs and the waterfalls stand for. */
static bool is_worth_a_place(const struct table *table)
{
	static const char *const drawn[] = {"ei.tree", "ei.stacks", "rc.stacks", "request"};

	for (size_t i = 0; i < ARRAY_SIZE(drawn); i++)
		if (strcmp(table->name, drawn[i]) == 0)
			return false;
	return table->brief_rows || !table->stream;
}

static void open_html(void *state, const struct document *document)
{
	struct html *html = state;
	FILE *out = document->out;

	*html = (struct html){.document = document, .tables = {.out = out}};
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
	const enum record_type type = event->record->type;

	if (html->pass == PASS_TIMELINES) {
		evidence_take(&html->requests.evidence, event);
		return;
	}
	if (html->pass == PASS_SUMS)
		requests_count(&html->requests, event);
	if (event->run->baseline || !event->selected)
		return;
	if (type == RECORD_ENTRY) {
		const struct heat_cell *cell = latency_take(&html->latency, html->document->scope, event);

		if (cell)
			requests_take(&html->requests, event, cell);
	} else if (html->pass == PASS_SUMS && (type == RECORD_SAMPLE || type == RECORD_WAIT)) {
		stack_sums_take(&html->stack_sums, event);
	}
}

static bool end_pass(void *state)
{
	struct html *html = state;

	if (html->pass == PASS_TIMELINES)
		return evidence_end_pass(&html->requests.evidence);
	if (html->pass++ == PASS_SUMS)
		return latency_end_pass(&html->latency);
	return requests_choose(&html->requests, html->document->scope);
}

static void begin_table(void *state, const struct table *table)
{
	page_tables_begin(&((struct html *)state)->tables, table);
}

static void add_row(void *state, const struct cell *cells)
{
	page_tables_add(&((struct html *)state)->tables, cells);
}

static void add_remark(void *state, const char *text)
{
	page_tables_remark(&((struct html *)state)->tables, text);
}

static void end_table(void *state)
{
	page_tables_end(&((struct html *)state)->tables);
}

struct text_list {
	FILE *out;
	size_t count;
};

static void write_fault(void *hearer, const char *text)
{
	struct text_list *list = hearer;

	page_comma(list->out, &list->count);
	page_text(list->out, text);
}

/* They are not left to run.notes, which --table may leave out. */
static void write_faults(const struct scope *scope, FILE *out)
{
	AUTO_FREE char *emptiness = scope_explain_emptiness(scope);
	struct text_list list = {out, 0};

	if (emptiness)
		write_fault(&list, emptiness);
	replay_describe_faults(scope->replay, write_fault, &list);
}

static int finish_html(void *state, __attribute__((unused)) struct error *err)
{
	const struct html *html = state;
	FILE *out = html->document->out;
	AUTO_FREE struct stack_sum **sums = stack_sums_sorted(&html->stack_sums);
	struct page_tables charts = {.out = out, .for_charts = true};
	struct sources sources = {0};

	fputs("],\n\"charts\":[", out);
	code_write(sums, &charts, &sources);
	requests_write(&html->requests, html->document->scope, &charts);
	fputs("],\n\"faults\":[", out);
	write_faults(html->document->scope, out);
	fputs("],\n\"flames\":", out);
	flames_write(sums, out);
	fputs(",\n\"latency\":", out);
	latency_write(&html->latency, out);
	if (html->document->source_dir) {
		fputs(",\n\"sources\":", out);
		sources_write(&sources, html->document->source_dir, out);
	}
	sources_clear(&sources);
	putc('}', out);
	fputs(strstr(page, data_mark) + strlen(data_mark), out);
	return 0;
}

static void close_html(void *state)
{
	struct html *html = state;

	page_tables_clear(&html->tables);
	map_clear(&html->stack_sums);
	requests_clear(&html->requests);
	latency_clear(&html->latency);
}

const struct format html_format = {
	.name = "html",
	.tables = TABLES_MANY,
	.by_default = is_worth_a_place,
	.state_size = sizeof(struct html),
	.open = open_html,
	.listener =
		{
			.records = EVIDENCE_RECORDS,
			.unselected = true,
			.needs_links = true,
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
