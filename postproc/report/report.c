/* Drives one report's analyses and format through the passes. */
#include "postproc/report/report.h"

#include "formats/base/shell.h"
#include "postproc/analyses/inexact.h"
#include "postproc/analyses/links.h"
#include "postproc/analyses/tally.h"
#include "postproc/report/contents.h"
#include "postproc/report/event_filter.h"

#define EVERY_RECORD UINT64_MAX
#define MOST_TAPES_NAMED 3

/* An analysis or the format, with its state. */
struct worker {
	const struct analysis *analysis; /* NULL for the format */
	const struct listener *listener;
	void *state;
	bool listening;
};

struct section {
	const struct table *table;
	struct worker *worker;
};

struct report {
	const struct request *request;
	struct scope scope;
	struct document document;
	char *hosts, *tapes;
	int failure; /* of an analysis's check, which `error` describes */
	struct error error;
	struct event_filter *event_filter;
	uint64_t lost;

	VEC(struct worker *) workers; /* the format first */
	VEC(struct worker *) listeners[RECORD_BITS];
	uint64_t needs;
	bool first_pass;

	VEC(struct section) sections;
	size_t next_section;
	const struct section *streaming;
	struct rows rows;
	struct inexact inexact;
};

static struct worker *add_worker(struct report *report, const struct analysis *analysis,
				 const struct listener *listener, size_t state_size)
{
	struct worker *worker = *vec_add(&report->workers) = xcalloc(1, sizeof *worker);

	*worker = (struct worker){analysis, listener, xcalloc(1, state_size), listener->event != NULL};
	return worker;
}

static struct worker *worker_for(struct report *report, const struct analysis *analysis)
{
	vec_for_each (worker, &report->workers)
		if ((*worker)->analysis == analysis)
			return *worker;

	struct worker *worker = add_worker(report, analysis, &analysis->listener, analysis->state_size);
	if (analysis->open)
		analysis->open(worker->state, &report->scope);
	return worker;
}

static bool needs_links(const struct format *format, const contents_list *contents)
{
	vec_for_each (item, contents)
		if ((item->analysis->state_of ?: item->analysis)->listener.needs_links)
			return true;
	return format->listener.needs_links;
}

static int add_sections(struct report *report, struct error *err)
{
	contents_list contents = {0};
	int result = contents_choose(report->request, report->scope.replay, &contents, err);

	/* Workers end each pass in turn, so the links are ready for those that follow. */
	if (needs_links(report->request->format, &contents))
		report->scope.links = worker_for(report, &links_analysis)->state;
	vec_for_each (item, &contents) {
		struct worker *worker = worker_for(report, item->analysis->state_of ?: item->analysis);

		if (item->table)
			*vec_add(&report->sections) = (struct section){item->table, worker};
	}
	free(contents.items);
	return result;
}

static uint64_t resolve_moment(struct moment moment, uint64_t origin, uint64_t otherwise)
{
	if (!moment.given)
		return otherwise;
	if (moment.is_date)
		return moment.ns;
	return moment.ns < UINT64_MAX - origin ? origin + moment.ns : UINT64_MAX - 1;
}

static char *describe_hosts(const struct replay *replay)
{
	AUTO_MAP hosts = {0};

	vec_for_each (run, &replay->runs)
		if ((*run)->host)
			tally_get(&hosts, KEY((*run)->host), sizeof(struct tally));
	if (map_count(&hosts) > 1)
		return xasprintf("%zu hosts", map_count(&hosts));
	return xstrdup(map_count(&hosts) ? tally_part(map_first(&hosts), 0) : "unknown host");
}

/* A whole report is the same bytes wherever its tapes lie, so only tables that were asked for by name give their paths.
 */
static char *describe_tapes(const struct request *request, const struct replay *replay)
{
	char *text;
	size_t size;

	if (!request->tables.count || replay->volumes.count > MOST_TAPES_NAMED)
		return xstrdup(replay->volumes.count > 1 ? "TAPE..." : "TAPE");

	FILE *out = xopen_memstream(&text, &size);
	vec_for_each (volume, &replay->volumes) {
		fputs(volume == replay->volumes.items ? "" : " ", out);
		shell_write_word(out, volume->path);
	}
	fclose(out);
	return text;
}

static uint64_t date_of(const struct replay *replay)
{
	vec_for_each (run, &replay->runs)
		if (!(*run)->baseline)
			return (*run)->started;
	return TAPE_UNKNOWN;
}

int report_new(const struct request *request, const struct replay *replay, struct report **out, struct error *err)
{
	AUTO(report) report = xcalloc(1, sizeof *report);

	report->request = request;
	report->hosts = describe_hosts(replay);
	report->tapes = describe_tapes(request, replay);
	report->scope = (struct scope){
		.replay = replay,
		.selection = &request->selection,
		.origin = replay->origin,
		.from = resolve_moment(request->from, replay->origin, 0),
		.to = resolve_moment(request->to, replay->origin, UINT64_MAX),
		.interval = request->interval,
		.fail_over = request->fail_over,
		.request = request->id,
		.tapes = report->tapes,
	};
	report->event_filter = event_filter_new(&report->scope);
	report->document = (struct document){
		.scope = &report->scope,
		.hosts = report->hosts,
		.date = date_of(replay),
		.chosen = request->tables.count > 0,
		.single = request_is_single(request),
		.top = request->top,
		.page_length = request->page_length,
		.source_dir = request->source_directory,
	};
	if (request->from.given && report->scope.from >= report->scope.to)
		return error_usage(err, "--from is not before --to, so no time lies between them");
	add_worker(report, NULL, &request->format->listener, request->format->state_size);

	int result = add_sections(report, err);
	if (result == 0)
		*out = TAKE(report);
	return result;
}

/* Sorts those who want the next pass by type of record. */
static void gather_listeners(struct report *report)
{
	report->needs = 0;
	for (unsigned type = 0; type < RECORD_BITS; type++) {
		report->listeners[type].count = 0;
		vec_for_each (worker, &report->workers) {
			if ((*worker)->listening && ((*worker)->listener->records & RECORD_BIT(type))) {
				*vec_add(&report->listeners[type]) = *worker;
				report->needs |= RECORD_BIT(type);
			}
		}
	}
}

void report_begin(struct report *report, FILE *out)
{
	const struct format *format = report->request->format;

	report->document.out = out;
	if (format->open)
		format->open(report->workers.items[0]->state, &report->document);
	report->rows = (struct rows){NULL, format->row, format->remark, report->workers.items[0]->state};
	gather_listeners(report);
	report->first_pass = true;
}

uint64_t report_needs(const struct report *report)
{
	return report->first_pass ? EVERY_RECORD : report->needs;
}

uint64_t report_heeds(const struct report *report)
{
	return report->needs;
}

bool report_is_streaming(const struct report *report)
{
	return report->streaming;
}

static void count_events(struct report *report, const struct event *events, size_t count)
{
	const struct context *unknown = events->volume->meanings.unknown_context;
	uint64_t matched = 0, orphaned = 0;

	for (const struct event *event = events; event < events + count; event++) {
		if (event->record->type == RECORD_LOSS && event->selected)
			report->lost += event->record->loss.count;
		matched += event->selected;
		orphaned += event->context == unknown || (event->stack && event->stack->cut == CUT_ORPHANED);
	}
	inexact_take(&report->scope, events, count);
	if (!events->context)
		return;
	report->scope.events += count;
	report->scope.matched += matched;
	report->scope.orphaned += orphaned;
}

static void tell_worker(const struct worker *worker, const struct event *events, size_t count)
{
	const struct listener listener = *worker->listener;

	for (const struct event *event = events; event < events + count; event++)
		if (event->selected || listener.unselected)
			listener.event(worker->state, event);
}

void report_take(struct report *report, struct event *events, size_t count)
{
	enum record_type type = events->record->type;
	const struct section *streaming = report->streaming;

	if (!(report_needs(report) & RECORD_BIT(type)))
		return;
	event_filter_mark(report->event_filter, events, count);
	if (report->first_pass)
		count_events(report, events, count);
	vec_for_each (worker, &report->listeners[type])
		tell_worker(*worker, events, count);
	for (size_t i = 0; streaming && i < count; i++)
		if (events[i].selected || streaming->worker->listener->unselected)
			streaming->table->stream(streaming->worker->state, &events[i], &report->rows);
}

static void end_table(const struct report *report)
{
	if (report->request->format->end_table)
		report->request->format->end_table(report->rows.receiver);
}

/* Writes tables up to the next that has to be streamed, which it begins. */
static void write_tables(struct report *report)
{
	while (report->next_section < report->sections.count) {
		const struct section *section = &report->sections.items[report->next_section++];

		report->rows.table = section->table;
		report->request->format->begin_table(report->rows.receiver, section->table);
		if (section->table->stream) {
			report->streaming = section;
			report->needs = section->worker->listener->records;
			return;
		}
		section->table->rows(section->worker->state,
				     inexact_begin_table(&report->inexact, &report->scope, &report->rows));
		inexact_end_table(&report->inexact);
		end_table(report);
	}
}

static bool passes_checks(struct report *report)
{
	vec_for_each (at, &report->workers)
		if (!report->failure && (*at)->analysis && (*at)->analysis->check)
			report->failure = (*at)->analysis->check((*at)->state, &report->error);
	return !report->failure;
}

void report_end_pass(struct report *report)
{
	report->first_pass = false;
	if (TAKE(report->streaming))
		end_table(report);
	vec_for_each (at, &report->workers) {
		struct worker *worker = *at;

		if (worker->listening)
			worker->listening = worker->listener->end_pass && worker->listener->end_pass(worker->state);
	}
	gather_listeners(report);
	if (!report->needs && passes_checks(report))
		write_tables(report);
}

int report_finish(struct report *report, struct error *err)
{
	const struct format *format = report->request->format;

	if (report->failure) {
		*err = report->error;
		return report->failure;
	}
	return format->finish ? format->finish(report->rows.receiver, err) : 0;
}

const struct scope *report_scope(const struct report *report)
{
	return &report->scope;
}

enum outcome report_judge(const struct report *report)
{
	vec_for_each (at, &report->workers) {
		const struct worker *worker = *at;

		if (report->request->fail_over && worker->analysis && worker->analysis->judge)
			return worker->analysis->judge(worker->state);
	}
	return OUTCOME_FINE;
}

uint64_t report_untold_losses(const struct report *report)
{
	vec_for_each (section, &report->sections)
		if (section->worker->listener->records & RECORD_BIT(RECORD_LOSS))
			return 0;
	return report->lost;
}

void report_free(struct report *report)
{
	if (!report)
		return;
	vec_for_each (at, &report->workers) {
		struct worker *worker = *at;
		void (*close_state)(void *) =
			worker->analysis ? worker->analysis->close : report->request->format->close;

		/* The format is opened only in report_begin. */
		if (close_state && (worker->analysis || report->document.out))
			close_state(worker->state);
		free(worker->state);
		free(worker);
	}
	for (unsigned type = 0; type < RECORD_BITS; type++)
		free(report->listeners[type].items);
	free(report->workers.items);
	free(report->sections.items);
	inexact_clear(&report->inexact);
	free(report->event_filter);
	free(report->hosts);
	free(report->tapes);
	free(report);
}
