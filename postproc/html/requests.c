/* Keeps a bounded number of requests. */
#include "postproc/html/requests.h"

#include "postproc/analyses/marks.h"
#include "postproc/analyses/tail/request.h"

#define SLOWEST_OF_AN_ACTION 10 /* as many as tail.slowest lists */
#define MOST_REQUESTS 10000
#define MOST_TIMELINES 500
#define MOST_TIMELINE_BYTES (1 << 20)
#define MOST_EVIDENCE 1e6 /* records, which are held in memory */

struct kept_request {
	const struct run *run; /* NULL while its place is empty */
	const struct context *context;
	const struct heat_cell *cell;
	const char *status, *statement;
	uint64_t time;
	struct record_entry record; /* without its lists */
	unsigned rank; /* among its action's slowest, from 0; SLOWEST_OF_AN_ACTION if it only stands for a cell */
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

static struct kept_request keep(const struct event *event, const struct heat_cell *cell)
{
	struct kept_request kept = {
		.run = event->run,
		.context = event->context,
		.cell = cell,
		.status = event_text(event, event->record->entry.status),
		.statement = event_text(event, event->record->entry.statement),
		.time = event->time,
		.record = event->record->entry,
		.rank = SLOWEST_OF_AN_ACTION,
	};

	kept.record.turns = (struct tape_list){0};
	return kept;
}

void requests_count(struct requests *requests, const struct event *event)
{
	evidence_count(&requests->evidence, event);
	requests->records++;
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
		slowest->requests[place] = keep(event, cell);
	if (is_slower(event, &of_cell->request))
		of_cell->request = keep(event, cell);
}

static int by_claim(const void *a, const void *b)
{
	const struct kept_request *x = *(void *const *)a, *y = *(void *const *)b;

	return COMPARE(x->rank, y->rank)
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

/* A timeline needs all the records of its time, so long requests on a busy machine get fewer. */
static void want_timelines(struct requests *requests, const struct scope *scope)
{
	const double records_a_ns = (double)requests->records / (1e9 * scope_seconds(scope));
	double held = 0;

	requests->evidence.scope = scope;
	vec_for_each (listed, &requests->listed) {
		const struct kept_request *request = *listed;

		held = fmin(held + records_a_ns * (double)request->record.elapsed_ns, (double)requests->records);
		if (requests->timelines == MOST_TIMELINES || (requests->timelines && held > MOST_EVIDENCE))
			break;
		evidence_want(&requests->evidence, request->run, request->time,
			      time_after(request->time, request->record.elapsed_ns));
		requests->timelines++;
	}
	if (requests->timelines)
		evidence_begin(&requests->evidence);
}

bool requests_choose(struct requests *requests, const struct scope *scope)
{
	AUTO_MAP seen = {0};

	map_for_each (struct slowest, slowest, &requests->slowest) {
		for (unsigned rank = 0; rank < SLOWEST_OF_AN_ACTION; rank++) {
			slowest->requests[rank].rank = rank;
			list_once(requests, &seen, &slowest->requests[rank]);
		}
	}
	map_for_each (struct of_cell, of_cell, &requests->by_cell)
		list_once(requests, &seen, &of_cell->request);
	sort_items(requests->listed.items, requests->listed.count, sizeof *requests->listed.items, by_claim);
	if (requests->listed.count > MOST_REQUESTS)
		requests->listed.count = MOST_REQUESTS;
	want_timelines(requests, scope);
	return requests->timelines;
}

/* NULL unless the listed request has its timeline. */
static struct job *job_of(const struct requests *requests, size_t index)
{
	const struct kept_request *request = requests->listed.items[index];

	return index < requests->timelines ? evidence_job(&requests->evidence, request->run, request->record.entry)
					   : NULL;
}

static const struct column columns[] = {
	{.name = "run"},       {.name = "entry"},	 {.name = "kind"},     {.name = "program"},
	{.name = "action"},    {.name = "statement"},	 {.name = "status"},   {.name = "marks"},
	{.name = "seconds"},   {.name = "column"},	 {.name = "bucket"},   {.name = "elapsed_ns"},
	{.name = "queued_ns"}, {.name = "cpu_ns"},	 {.name = "ready_ns"}, {.name = "blocked_ns"},
	{.name = "aside_ns"},  {.name = "after_ns"},	 {.name = "pid"},      {.name = "parent_run"},
	{.name = "parent"},    {.name = "only_summary"},
};

static void write_summaries(const struct requests *requests, const struct scope *scope, struct page_tables *tables)
{
	static const struct table table = {.name = "requests", TABLE_COLUMNS(columns)};

	page_tables_begin(tables, &table);
	vec_for_each (listed, &requests->listed) {
		const struct kept_request *request = *listed;
		const struct record_entry *record = &request->record;
		const struct cohort *cohort = request->context->cohort;
		const struct job *job = job_of(requests, listed - requests->listed.items);
		const struct link *parent = job && job->parent && job->parent->entry ? job->parent : NULL;

		PAGE_ROW(tables, cell_text(request->run->name), cell_id(record->entry),
			 cell_text(entry_kind_name(cohort->kind)), cell_text(cohort->program),
			 cell_text(cohort->action), cell_text(request->statement), cell_text(request->status),
			 cell_text(MARKS(record->flags)), cell_seconds((double)scope_offset(scope, request->time)),
			 cell_count(request->cell->column), cell_count(request->cell->bucket),
			 cell_ns(record->elapsed_ns), cell_ns(record->queued_ns), cell_ns(record->cpu_ns),
			 cell_ns(record->ready_ns), cell_ns(record->blocked_ns), cell_ns(record->aside_ns),
			 cell_ns(record->after_ns), cell_nonzero_id(request->context->pid),
			 cell_text(parent ? parent->run->name : NULL), cell_nonzero_id(parent ? parent->entry : 0),
			 cell_flag(job && !job->waits.count && !job->calls.count && !job->delays.count &&
				   !job->samples.count));
	}
	page_tables_end(tables);
}

static void add_step(void *tables, const struct cell *cells)
{
	page_tables_add(tables, cells);
}

static void write_timelines(const struct requests *requests, struct page_tables *tables)
{
	static const struct table table = {.name = "requests.steps", TABLE_COLUMNS(timeline_columns)};

	page_tables_begin(tables, &table);
	for (size_t i = 0; i < requests->timelines && tables->table_bytes < MOST_TIMELINE_BYTES; i++)
		if (job_of(requests, i))
			add_timeline_rows(&requests->evidence, job_of(requests, i),
					  &(struct rows){&table, add_step, NULL, tables});
	page_tables_end(tables);
}

void requests_write(const struct requests *requests, const struct scope *scope, struct page_tables *tables)
{
	write_summaries(requests, scope, tables);
	write_timelines(requests, tables);
}

void requests_clear(struct requests *requests)
{
	map_clear(&requests->slowest);
	map_clear(&requests->by_cell);
	free(requests->listed.items);
	evidence_clear(&requests->evidence);
}
