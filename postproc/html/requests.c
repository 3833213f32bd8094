/* Keeps the summaries of a bounded number of requests. */
#include "postproc/html/requests.h"

#include "postproc/analyses/marks.h"

#define SLOWEST_OF_AN_ACTION 10 /* as many as tail.slowest lists */
#define MOST_REQUESTS 10000

struct kept_request {
	const struct run *run; /* NULL while its place is empty */
	const struct context *context;
	const struct heat_cell *cell;
	const char *status, *statement;
	uint64_t time;
	struct record_entry record; /* without its lists */
	bool among_slowest;
};

/* Slowest first. */
struct slowest {
	struct tally tally;
	struct kept_request requests[SLOWEST_OF_AN_ACTION];
};

struct of_cell {
	struct tally tally;
	struct kept_request request;
};

static bool is_slower(const struct event *event, const struct kept_request *kept)
{
	return !kept->run || event->record->entry.elapsed_ns > kept->record.elapsed_ns;
}

static struct kept_request keep(const struct event *event, const struct heat_cell *cell, bool among_slowest)
{
	struct kept_request kept = {
		.run = event->run,
		.context = event->context,
		.cell = cell,
		.status = event_text(event, event->record->entry.status),
		.statement = event_text(event, event->record->entry.statement),
		.time = event->time,
		.record = event->record->entry,
		.among_slowest = among_slowest,
	};

	kept.record.turns = (struct tape_list){0};
	return kept;
}

void requests_take(struct requests *requests, const struct event *event, const struct heat_cell *cell)
{
	if (!is_transaction(event->context->cohort->kind))
		return;

	struct slowest *slowest = tally_get(&requests->slowest, KEY(event->context->cohort), sizeof *slowest);
	struct of_cell *of_cell = tally_get(&requests->by_cell, KEY(cell), sizeof *of_cell);
	size_t place = SLOWEST_OF_AN_ACTION;

	for (; place > 0 && is_slower(event, &slowest->requests[place - 1]); place--)
		if (place < SLOWEST_OF_AN_ACTION)
			slowest->requests[place] = slowest->requests[place - 1];
	if (place < SLOWEST_OF_AN_ACTION)
		slowest->requests[place] = keep(event, cell, true);
	if (is_slower(event, &of_cell->request))
		of_cell->request = keep(event, cell, false);
}

static int by_claim(const void *a, const void *b)
{
	const struct kept_request *x = *(void *const *)a, *y = *(void *const *)b;

	return COMPARE(y->among_slowest, x->among_slowest)
		       ?: COMPARE(y->record.elapsed_ns, x->record.elapsed_ns)
			  ?: COMPARE(x->run->index, y->run->index) ?: COMPARE(x->record.entry, y->record.entry);
}

static void list_once(struct requests *requests, struct map *seen, const struct kept_request *request)
{
	if (!request->run)
		return;

	struct tally *times = tally_get(seen, KEY(request->run, KEY_NUMBER(request->record.entry)), sizeof *times);
	if (times->count++ == 0)
		*vec_add(&requests->listed) = request;
}

void requests_choose(struct requests *requests)
{
	AUTO_MAP seen = {0};

	map_for_each (struct slowest, slowest, &requests->slowest)
		for (size_t i = 0; i < SLOWEST_OF_AN_ACTION; i++)
			list_once(requests, &seen, &slowest->requests[i]);
	map_for_each (struct of_cell, of_cell, &requests->by_cell)
		list_once(requests, &seen, &of_cell->request);
	sort_items(requests->listed.items, requests->listed.count, sizeof *requests->listed.items, by_claim);
	if (requests->listed.count > MOST_REQUESTS)
		requests->listed.count = MOST_REQUESTS;
}

static const struct column columns[] = {
	{.name = "run"},       {.name = "entry"},     {.name = "kind"},	    {.name = "program"},
	{.name = "action"},    {.name = "statement"}, {.name = "status"},   {.name = "marks"},
	{.name = "seconds"},   {.name = "column"},    {.name = "bucket"},   {.name = "elapsed_ns"},
	{.name = "queued_ns"}, {.name = "cpu_ns"},    {.name = "ready_ns"}, {.name = "blocked_ns"},
	{.name = "aside_ns"},  {.name = "after_ns"},
};

void requests_write(const struct requests *requests, const struct scope *scope, struct page_tables *tables)
{
	static const struct table table = {.name = "requests", TABLE_COLUMNS(columns)};

	page_tables_begin(tables, &table);
	vec_for_each (listed, &requests->listed) {
		const struct kept_request *request = *listed;
		const struct record_entry *record = &request->record;
		const struct cohort *cohort = request->context->cohort;

		PAGE_ROW(tables, cell_text(request->run->name), cell_id(record->entry),
			 cell_text(entry_kind_name(cohort->kind)), cell_text(cohort->program),
			 cell_text(cohort->action), cell_text(request->statement), cell_text(request->status),
			 cell_text(MARKS(record->flags)), cell_seconds((double)scope_offset(scope, request->time)),
			 cell_count(request->cell->column), cell_count(request->cell->bucket),
			 cell_ns(record->elapsed_ns), cell_ns(record->queued_ns), cell_ns(record->cpu_ns),
			 cell_ns(record->ready_ns), cell_ns(record->blocked_ns), cell_ns(record->aside_ns),
			 cell_ns(record->after_ns));
	}
	page_tables_end(tables);
}

void requests_clear(struct requests *requests)
{
	map_clear(&requests->slowest);
	map_clear(&requests->by_cell);
	free(requests->listed.items);
}
