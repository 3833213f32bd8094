/* RC's outbound calls: what each action calls, how often, and for how long. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/links.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tally.h"

/* Keyed by COHORT_KEY. Its tally counts its entries, and weighs its calls' time. */
struct caller {
	struct tally tally;
	const struct cohort *cohort;
};

/* Keyed by caller, address, and the callee's program and action. Its tally counts calls, and weighs their time. */
struct target {
	struct tally tally;
	uint64_t max_ns, inferred;
	double callee_ns;
	bool joined, estimated;
};

struct rc_calls {
	const struct scope *scope;
	unsigned passes;
	bool has_calls;
	struct map callers, targets;
};

static void open_calls(void *state, const struct scope *scope)
{
	((struct rc_calls *)state)->scope = scope;
}

static struct caller *caller_of(struct rc_calls *calls, const struct cohort *cohort)
{
	struct caller *caller = tally_get(&calls->callers, COHORT_KEY(cohort), sizeof *caller);

	caller->cohort = cohort;
	return caller;
}

static void take_call(struct rc_calls *calls, const struct event *event)
{
	const struct link *link = links_of_call(calls->scope->links, event);
	uint64_t weight = event->record->call.entry_weight ?: 1;

	if (!link)
		return;

	const struct cohort *callee = link->callee.run ? link->callee.context->cohort : NULL;
	struct caller *caller = caller_of(calls, event->context->cohort);
	struct tally amount = {.count = weight, .weight = (double)weight * (double)link->elapsed_ns};
	struct target *target =
		tally_add(&calls->targets,
			  KEY(caller, link->address, callee ? callee->program : NULL, callee ? callee->action : NULL),
			  sizeof *target, amount);

	caller->tally.weight += amount.weight;
	target->max_ns = link->elapsed_ns > target->max_ns ? link->elapsed_ns : target->max_ns;
	target->callee_ns += (double)weight * (double)link->callee.elapsed_ns;
	target->inferred += link->inferred ? weight : 0;
	target->joined |= callee != NULL;
	target->estimated |= weight > 1;
}

/* Calls are added up in the third pass, when their callees are known. */
static void take_event(void *state, const struct event *event)
{
	struct rc_calls *calls = state;

	if (calls->passes < 2)
		calls->has_calls |= event->record->type == RECORD_CALL;
	else if (event->record->type == RECORD_CALL)
		take_call(calls, event);
	else if (is_transaction(event->context->cohort->kind))
		caller_of(calls, event->context->cohort)->tally.count += entry_weight(&event->record->entry);
}

static bool end_pass(void *state)
{
	struct rc_calls *calls = state;

	return ++calls->passes < 3 && calls->has_calls;
}

static void close_calls(void *state)
{
	struct rc_calls *calls = state;

	map_clear(&calls->callers);
	map_clear(&calls->targets);
}

static const struct column columns[] = {
	COHORT_GROUP_COLUMNS,
	{"entries", NULL, 0},
	{"address", "ADDRESS", COLUMN_PATH},
	{"callee_program", "PROGRAM", COLUMN_SPARSE},
	{"callee_action", "ACTION", COLUMN_SPARSE},
	{"calls", "CALLS", 0},
	{"calls_per_entry", "AN ENTRY", 0},
	{"total_ns", NULL, 0},
	{"entry_ns", "TIME AN ENTRY", 0},
	{"mean_ns", "MEAN", 0},
	{"callee_ns", "IN CALLEE", COLUMN_SPARSE},
	{"max_ns", "MAX", 0},
	{"inferred", "INFERRED", COLUMN_SPARSE},
	{"estimated", NULL, 0},
};

static void call_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked_in_groups(&((const struct rc_calls *)state)->targets);

	ranked_for_each (struct target, target, ranked) {
		const struct caller *caller = tally_part(target, 0);
		double count = (double)target->tally.count, entries = (double)caller->tally.count;

		ROW(out, COHORT_CELLS(caller->cohort), cell_count(caller->tally.count ?: TAPE_UNKNOWN),
		    cell_text(tally_part(target, 1)), cell_text(tally_part(target, 2)),
		    cell_text(tally_part(target, 3)), cell_estimate(cell_count(target->tally.count), target->estimated),
		    cell_ratio(count, entries), cell_signed_ns(target->tally.weight),
		    entries > 0 ? cell_signed_ns(target->tally.weight / entries) : cell_null(),
		    cell_signed_ns(target->tally.weight / count),
		    target->joined ? cell_signed_ns(target->callee_ns / count) : cell_null(), cell_ns(target->max_ns),
		    cell_count(target->inferred), cell_flag(target->estimated));
	}
}

static const struct table tables[] = {
	{
		.name = "rc.calls",
		.title = "RC: CALLS TO OTHER SERVERS",
		.legend = "A call lasts from its first byte to the last of its answer. PROGRAM and ACTION are the "
			  "callee's, where that is on the tape.",
		TABLE_COLUMNS(columns),
		.brief_rows = 4,
		.brief_groups = 5,
		.rows = call_rows,
	},
};

const struct analysis rc_calls_report = {
	.collected_by = "rc",
	.state_size = sizeof(struct rc_calls),
	.open = open_calls,
	.close = close_calls,
	.listener =
		{
			.records = RECORD_BIT(RECORD_CALL) | RECORD_BIT(RECORD_ENTRY),
			.needs_links = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	ANALYSIS_TABLES(tables),
};
