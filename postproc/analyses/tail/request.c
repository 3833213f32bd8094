/* --request: one entry's timeline, across threads and processes. */
#include "postproc/analyses/tail/request.h"

#include "formats/text/quantity.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tail/site.h"
#include "postproc/analyses/tail/words.h"

#include <errno.h>
#include <inttypes.h>

#define APART_SHARE 0.03  /* shorter steps that are alike share a row */
#define LISTED_SHARE 0.01 /* shorter ones still are left out, beyond the entry's own */
#define MOST_ENTRIES 50	  /* of one trace */
#define TRACE_ID_DIGITS 32

const struct source_line *cause_line(const struct cause *cause)
{
	static const struct source_line nowhere;

	if (!cause->stack)
		return &nowhere;
	return cause->usual ? site_of(cause->stack).line : &cause->stack->call_site->real;
}

static void add_step_row(const struct scope *scope, const struct job *job, const struct chain *chain,
			 const struct cause *cause, struct rows *out)
{
	const struct cohort *cohort = job->fact.context->cohort;
	AUTO_FREE char *words = describe_cause(scope, cause);
	uint64_t count = cause->calls			 ? cause_calls(chain, cause, BAND_SLOW)
			 : cause->deed.kind == STEP_CALL ? 0
							 : cause->steps;
	bool one_party = cause->parent && (cause->steps == 1 || count == 1);

	ROW(out, cell_text(entry_kind_name(cohort->kind)), cell_text(cohort->program), cell_text(cohort->action),
	    cell_id(job->fact.entry), TIME_CELLS(scope, job->fact.run, job->fact.begin),
	    cause->spread ? cell_null() : cell_signed_ns((double)(int64_t)(cause->begin - job->fact.begin)),
	    cause->spread ? cell_null() : cell_signed_ns((double)(int64_t)(cause->end - job->fact.begin)),
	    cell_estimate(cell_signed_ns(cause->ns[BAND_SLOW]), cause->scale[BAND_SLOW] > 0),
	    cell_percent(cause->ns[BAND_SLOW], chain->root.ns[BAND_SLOW]),
	    cell_count(count > 1 && !cause->spread ? count : TAPE_UNKNOWN),
	    cell_nonzero_id(one_party ? cause->party.entry : 0), STEP_CELLS(cause, cause->depth, words));
}

static bool is_listed(const struct chain *chain, const struct cause *cause)
{
	double least = cause->depth > 1 ? LISTED_SHARE * chain->root.ns[BAND_SLOW] : 0;

	return !cause->parent || cause->ns[BAND_SLOW] >= fmax(1, least);
}

void add_timeline_rows(const struct evidence *evidence, struct job *job, struct rows *out)
{
	double elapsed_ns = (double)(job->fact.end - job->fact.begin);
	struct story story = {.evidence = evidence};
	struct chain chain = {.apart_from_ns = fmax(1, APART_SHARE * elapsed_ns)};

	story_tell(&story, job);
	chain_add(&chain, &story, BAND_SLOW, 1);
	chain_settle(&chain, (double[]){elapsed_ns, 0}, 1);
	for (const struct cause *cause = &chain.root; cause; cause = cause_next(cause, is_listed(&chain, cause)))
		if (is_listed(&chain, cause))
			add_step_row(evidence->scope, job, &chain, cause, out);
	chain_clear(&chain);
	free(story.steps.items);
}

struct found {
	const struct run *run;
	uint64_t entry, time;
	bool is_transaction;
};

struct lookup {
	const struct scope *scope;
	uint64_t entry, trace_high, trace_low;
	unsigned pass;
	uint64_t matches;
	VEC(struct found) found;
	struct evidence evidence;
};

static void open_lookup(void *state, const struct scope *scope)
{
	struct lookup *lookup = state;
	const char *id = scope->request ?: "";

	lookup->scope = lookup->evidence.scope = scope;
	if (strlen(id) == TRACE_ID_DIGITS) {
		AUTO_FREE char *high = xstrndup(id, TRACE_ID_DIGITS / 2);

		lookup->trace_high = strtoull(high, NULL, 16);
		lookup->trace_low = strtoull(id + TRACE_ID_DIGITS / 2, NULL, 16);
	} else {
		lookup->entry = strtoull(id, NULL, 10);
	}
}

static bool is_asked_for(const struct lookup *lookup, const struct record_entry *entry)
{
	if (lookup->trace_high || lookup->trace_low)
		return entry->trace_high == lookup->trace_high && entry->trace_low == lookup->trace_low;
	return lookup->entry && entry->entry == lookup->entry;
}

static void take_event(void *state, const struct event *event)
{
	struct lookup *lookup = state;
	const struct record_entry *entry = &event->record->entry;

	if (lookup->pass >= 2)
		evidence_take(&lookup->evidence, event);
	if (lookup->pass > 0)
		return;
	evidence_count(&lookup->evidence, event);
	if (event->record->type != RECORD_ENTRY || !event->selected || !is_asked_for(lookup, entry) ||
	    lookup->matches++ >= MOST_ENTRIES)
		return;
	*vec_add(&lookup->found) =
		(struct found){event->run, entry->entry, event->time, is_transaction(event->context->cohort->kind)};
	if (is_transaction(event->context->cohort->kind))
		evidence_want(&lookup->evidence, event->run, event->time, time_after(event->time, entry->elapsed_ns));
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct found *)a)->time, ((const struct found *)b)->time);
}

/* The second pass is the links'. */
static bool end_pass(void *state)
{
	struct lookup *lookup = state;

	switch (lookup->pass++) {
	case 0:
		sort_items(lookup->found.items, lookup->found.count, sizeof *lookup->found.items, by_time);
		return lookup->found.count > 0;
	case 1:
		evidence_begin(&lookup->evidence);
		return true;
	default:
		return evidence_end_pass(&lookup->evidence);
	}
}

static int check_lookup(void *state, struct error *err)
{
	const struct lookup *lookup = state;
	const char *id = lookup->scope->request;

	vec_for_each (found, &lookup->found)
		if (found->is_transaction)
			return 0;
	if (!id)
		return 0;
	if (lookup->found.count)
		return error_remedy(
			err, error_set(err, ENOENT, "entry %s is a process or a thread, and has no timeline", id),
			"--table rc.entries has its figures");
	return error_remedy(
		err,
		error_set(err, ENOENT, "no request here has the %s %s", lookup->entry ? "entry id" : "trace id", id),
		"--table tail.slowest and --table rc.entries list the ids");
}

static void remark_on(const struct job *job, struct rows *out)
{
	const uint64_t *ns = job->state_ns;
	const struct link *parent = job->parent;
	struct marks marks = {""};

	rows_remark(out,
		    "Entry %" PRIu64 ", of pid %" PRIu32
		    "%s%s%s%s%s: queued %s, on CPU %s, waiting for a CPU %s, blocked %s, set aside %s.",
		    job->fact.entry, job->fact.context->pid, job->status ? ", status " : "", job->status ?: "",
		    job->flags & ENTRY_FAILED ? ", failed" : "", marks_spell(job->flags, &marks) ? ", " : "",
		    marks.text, format_duration(ns[STATE_QUEUED]).text, format_duration(ns[STATE_CPU]).text,
		    format_duration(ns[STATE_READY]).text, format_duration(ns[STATE_BLOCKED]).text,
		    format_duration(ns[STATE_ASIDE]).text);
	if (parent && parent->entry)
		rows_remark(out, "It was sent by %s's %s, entry %" PRIu64 ".",
			    parent->context->cohort->program ?: "an unknown program",
			    parent->context->cohort->action ?: "request", parent->entry);
	if (!job->waits.count && !job->calls.count && !job->delays.count && !job->samples.count)
		rows_remark(out, "Only its summary was kept: the tape has no wait, call or sample of its own.");
}

static bool is_within_another(const struct lookup *lookup, const struct job *job)
{
	vec_for_each (found, &lookup->found)
		if (job->parent && job->parent->run == found->run && job->parent->entry == found->entry &&
		    !lookup->entry && found->entry != job->fact.entry)
			return true;
	return false;
}

static void request_rows(void *state, struct rows *out)
{
	const struct lookup *lookup = state;

	vec_for_each (found, &lookup->found) {
		struct job *job = evidence_job(&lookup->evidence, found->run, found->entry);

		if (job && !is_within_another(lookup, job)) {
			add_timeline_rows(&lookup->evidence, job, out);
			remark_on(job, out);
		}
	}
	if (lookup->matches > MOST_ENTRIES)
		rows_remark(out,
			    "These are only %d of the %" PRIu64 " requests with that id; --from and --to narrow them.",
			    MOST_ENTRIES, lookup->matches);
	if (!lookup->scope->request)
		rows_remark(out, "--request ID chooses the request; --table tail.slowest lists some.");
}

static void close_lookup(void *state)
{
	struct lookup *lookup = state;

	evidence_clear(&lookup->evidence);
	free(lookup->found.items);
}

static const struct table tables[] = {
	{
		.name = "request",
		.title = "ONE REQUEST, STEP BY STEP",
		.legend =
			"Each step is a part of the one above it. One with no time under AT was spread over that one.",
		TABLE_COLUMNS(timeline_columns),
		.rows = request_rows,
	},
};

const struct analysis request_report = {
	.collected_by = "rc",
	.state_size = sizeof(struct lookup),
	.open = open_lookup,
	.close = close_lookup,
	.listener =
		{
			.records = EVIDENCE_RECORDS,
			.unselected = true,
			.needs_links = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	.check = check_lookup,
	ANALYSIS_TABLES(tables),
};
