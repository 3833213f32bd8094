/* The tail report: why each action's slowest 1% take longer than its median entries. */
#include "postproc/analyses/tail/tail.h"

#include "postproc/analyses/columns.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tail/leads.h"
#include "postproc/analyses/tail/request.h"
#include "postproc/analyses/tail/words.h"

#include <inttypes.h>

#define LEAST_LISTED_SHARE 0.005 /* of a slow entry's time, for a step beyond the first to have a row */

static void open_tail(void *state, const struct scope *scope)
{
	struct tail *tail = state;

	tail->scope = tail->evidence.scope = scope;
}

/* The first tick holds what it took to start, which a longer run would not pay again. */
static void take_cost(struct tail *tail, const struct record *record)
{
	const struct record_tick *tick = &record->tick;

	if (record->type == RECORD_SETTING) {
		tail->cost_ns -= strcmp(record->setting.name, "start.cpu_ns") == 0 ? (double)record->setting.value : 0;
		return;
	}
	tail->cost_ns += (double)tick->collector_cpu_ns +
			 (tick->probes_cpu_ns == TAPE_UNKNOWN ? 0 : (double)tick->probes_cpu_ns);
	tail->ticked_ns += (double)tick->span_ns;
}

static void take_event(void *state, const struct event *event)
{
	struct tail *tail = state;
	enum record_type type = event->record->type;
	bool is_subject = type == RECORD_ENTRY && event->selected && is_transaction(event->context->cohort->kind);

	if (type == RECORD_TICK || type == RECORD_SETTING) {
		if (tail->pass == PASS_MEASURE)
			take_cost(tail, event->record);
	} else if (tail->pass == PASS_EVIDENCE) {
		evidence_take(&tail->evidence, event);
		if (is_subject && tail->evidence.pass == 0)
			tail_note_caller(tail, event);
	} else if (is_subject) {
		(tail->pass == PASS_MEASURE ? tail_measure : tail_pick)(tail, event);
	} else if (tail->pass == PASS_MEASURE) {
		evidence_count(&tail->evidence, event);
	} else if (type == RECORD_SAMPLE && event->selected) {
		tail_note_sample(tail, event);
	}
}

static bool end_pass(void *state)
{
	struct tail *tail = state;

	switch (tail->pass) {
	case PASS_MEASURE:
		tail_plan(tail);
		tail->pass = PASS_PICK;
		return map_count(&tail->actions) > 0;
	case PASS_PICK:
		evidence_begin(&tail->evidence);
		tail->pass = PASS_EVIDENCE;
		return true;
	default:
		if (evidence_end_pass(&tail->evidence))
			return true;
		tail_settle(tail);
		return false;
	}
}

static void close_tail(void *state)
{
	struct tail *tail = state;

	map_for_each (struct tail_action, action, &tail->actions) {
		histogram_clear(&action->elapsed);
		chain_clear(&action->chain);
		map_clear(&action->failures);
		map_clear(&action->functions);
		for (enum band_kind band = 0; band < BANDS; band++) {
			map_clear(&action->bands[band].statements);
			map_clear(&action->bands[band].failures);
		}
	}
	map_clear(&tail->actions);
	evidence_clear(&tail->evidence);
	free(tail->by_cohort.items);
	free(tail->picks.items);
}

static struct cell cell_band_mean(const struct tail_action *action, enum band_kind band)
{
	return tail_can_tell(action) ? cell_signed_ns(band_mean(&action->bands[band])) : cell_null();
}

/* clang-format off */
#define ACTION_COLUMNS \
	{"kind", NULL, 0}, \
	{"program", "", COLUMN_GROUP}, \
	{"action", "", COLUMN_GROUP}
#define ACTION_CELLS(of) \
	cell_text(entry_kind_name((of)->cohort->kind)), \
	cell_text((of)->cohort->program), \
	cell_text((of)->cohort->action)
/* clang-format on */

static const struct column summary_columns[] = {
	{"kind", NULL, 0},	   {"program", NULL, 0},   {"action", NULL, 0},
	{"entries", NULL, 0},	   {"left_out", NULL, 0},  {"p50_ns", NULL, 0},
	{"p99_ns", NULL, 0},	   {"max_ns", NULL, 0},	   {"too_few", NULL, 0},
	{"slow_entries", NULL, 0}, {"slow_ns", NULL, 0},   {"typical_ns", NULL, 0},
	{"excess_ns", NULL, 0},	   {"estimated", NULL, 0}, {"sentence", "", COLUMN_PROSE},
};

static bool is_estimated(const struct tail_action *action)
{
	return action->elapsed.total != action->tally.count ||
	       (tail_can_tell(action) && action->bands[BAND_SLOW].picked < action->bands[BAND_SLOW].records);
}

static void summary_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **actions = tally_ranked(&tail->actions);
	uint64_t left_out = 0;

	ranked_for_each (struct tail_action, action, actions) {
		const struct histogram *elapsed = &action->elapsed;
		bool can_tell = tail_can_tell(action);
		AUTO_FREE char *sentence = tail_describe_action(tail, action);

		ROW(out, ACTION_CELLS(action), cell_count(elapsed->total), cell_count(action->left_out),
		    cell_ns(histogram_percentile(elapsed, 50)), cell_ns(histogram_percentile(elapsed, 99)),
		    cell_ns(histogram_percentile(elapsed, 100)), cell_flag(!can_tell),
		    cell_count(can_tell ? action->bands[BAND_SLOW].picked : 0), cell_band_mean(action, BAND_SLOW),
		    cell_band_mean(action, BAND_TYPICAL), can_tell ? cell_signed_ns(tail_excess(action)) : cell_null(),
		    cell_flag(is_estimated(action)), cell_text(sentence));
		left_out += action->left_out;
	}
	if (!map_count(&tail->actions))
		rows_remark(out,
			    "There are no requests, markers or function entries here, so there is no tail to explain.");
	if (left_out)
		rows_remark(out,
			    "Partial, unfinished, lossy and handshake entries left out of the comparison: %" PRIu64 ".",
			    left_out);
}

static const struct column cause_columns[] = {
	ACTION_COLUMNS,
	{"action_slow_ns", "SLOWEST 1%", COLUMN_GROUP},
	{"action_typical_ns", "MEDIAN", COLUMN_GROUP},
	{"percent", "PCT", 0},
	{"excess_ns", "EXCESS", 0},
	{"slow_ns", "SLOW", 0},
	{"typical_ns", "MEDIAN", 0},
	{"state", NULL, 0},
	{"macro", NULL, 0},
	{"module", NULL, 0},
	{"function", NULL, 0},
	SOURCE_COLUMNS(NULL),
	{"behind", NULL, 0},
	{"samples", NULL, 0},
	{"notable", NULL, COLUMN_HIDES_ZERO},
	{"cause", "CAUSE", 0},
	{"stack", "STACK", COLUMN_STACK | COLUMN_PROSE},
};

static bool is_notable(const struct tail_action *action, const struct cause *cause)
{
	return tail_excess(action) > 0 && cause_excess(cause) >= NOTABLE_SHARE * tail_excess(action);
}

/* clang-format off */
#define CAUSE_TIME_CELLS(action, cause) \
	cell_percent(cause_excess(cause), fmax(tail_excess(action), 0)), \
	cell_estimate(cell_signed_ns(cause_excess(cause)), (cause)->samples || is_estimated(action)), \
	cell_signed_ns((cause)->ns[BAND_SLOW]), \
	cell_signed_ns((cause)->ns[BAND_TYPICAL])
/* clang-format on */

static void add_cause_row(const struct tail *tail, const struct tail_action *action, const struct cause *cause,
			  struct rows *out)
{
	static const struct source_line nowhere;
	const struct source_line *site = cause->stack ? &cause->stack->call_site->real : &nowhere;
	AUTO_FREE char *words = describe_cause(tail->scope, cause);
	AUTO_FREE char *stack = cause->stack ? stack_fold(cause->stack) : NULL;
	bool sampled = cause->deed.kind == STEP_CPU && cause->stack;

	ROW(out, ACTION_CELLS(action), cell_band_mean(action, BAND_SLOW), cell_band_mean(action, BAND_TYPICAL),
	    CAUSE_TIME_CELLS(action, cause), cell_text(state_name(cause->deed.state)), cell_text(cause->macro),
	    cell_text(site->function ? site->function->module->name : NULL),
	    cell_text(site->function ? site->function->name : NULL), SOURCE_CELLS(site),
	    cell_text(cause->deed.kind == STEP_BEHIND ? cause->deed.action : NULL),
	    cell_count(sampled ? cause->samples : TAPE_UNKNOWN), cell_flag(is_notable(action, cause)), cell_text(words),
	    cell_text(stack));
}

static bool has_time(const struct cause *cause)
{
	return cause->ns[BAND_SLOW] >= 1 || cause->ns[BAND_TYPICAL] >= 1;
}

static void cause_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **ranked = tally_ranked(&tail->actions);

	ranked_for_each (struct tail_action, action, ranked)
		vec_for_each (cause, &action->chain.root.children)
			if (tail_can_tell(action) && has_time(*cause))
				add_cause_row(tail, action, *cause, out);
}

static const struct column chain_columns[] = {
	ACTION_COLUMNS,
	{"cause", NULL, 0},
	{"step", NULL, 0},
	{"parent_step", NULL, 0},
	{"percent", "PCT", 0},
	{"excess_ns", "EXCESS", 0},
	{"slow_ns", "SLOW", 0},
	{"typical_ns", "MEDIAN", 0},
	{"slow_calls", "CALLS", COLUMN_SPARSE},
	{"typical_calls", "MEDIAN'S", COLUMN_SPARSE},
	{"notable", NULL, COLUMN_HIDES_ZERO},
	STEP_COLUMNS,
};

static bool is_listed(const struct tail_action *action, const struct cause *cause)
{
	double least = cause->depth > 1 ? LEAST_LISTED_SHARE * action->chain.root.ns[BAND_SLOW] : 0;

	return has_time(cause) && fmax(cause->ns[BAND_SLOW], cause->ns[BAND_TYPICAL]) >= least;
}

static void add_chain_rows(const struct tail *tail, const struct tail_action *action, struct rows *out)
{
	const struct chain *chain = &action->chain;
	VEC(uint64_t) steps = {0}; /* of the latest row at each depth */
	AUTO_FREE char *first = NULL;
	unsigned notable_depth = 0;
	uint64_t step = 0;

	for (const struct cause *cause = cause_next(&chain->root, true); cause;
	     cause = cause_next(cause, is_listed(action, cause))) {
		if (!is_listed(action, cause))
			continue;

		AUTO_FREE char *words = describe_cause(tail->scope, cause);
		bool notable = is_notable(action, cause) && cause->depth <= notable_depth + 1;
		if (cause->depth == 1) {
			free(first);
			first = xstrdup(words);
		}
		notable_depth = notable			       ? cause->depth
				: notable_depth < cause->depth ? notable_depth
							       : cause->depth - 1;
		*vec_at(&steps, cause->depth) = ++step;
		ROW(out, ACTION_CELLS(action), cell_text(first), cell_id(step),
		    cell_nonzero_id(steps.items[cause->depth - 1]), CAUSE_TIME_CELLS(action, cause),
		    cell_count(cause->calls ? cause_calls(chain, cause, BAND_SLOW) : TAPE_UNKNOWN),
		    cell_count(cause->calls ? cause_calls(chain, cause, BAND_TYPICAL) : TAPE_UNKNOWN),
		    cell_flag(notable), STEP_CELLS(cause, cause->depth - 1, words));
	}
	free(steps.items);
}

static void chain_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **ranked = tally_ranked(&tail->actions);

	ranked_for_each (struct tail_action, action, ranked)
		if (tail_can_tell(action))
			add_chain_rows(tail, action, out);
}

static const struct column slowest_columns[] = {
	ACTION_COLUMNS,
	{"entry", "ENTRY", 0},
	TIME_COLUMNS("SECONDS", "HOST"),
	{"pid", "PID", COLUMN_COMMON},
	{"peer", "PEER", COLUMN_COMMON | COLUMN_SPARSE},
	{"elapsed_ns", "ELAPSED", 0},
	{"queued_ns", "QUEUED", COLUMN_SPARSE},
	{"cpu_ns", "CPU", 0},
	{"ready_ns", "READY", 0},
	{"blocked_ns", "BLOCKED", 0},
	{"aside_ns", "ASIDE", COLUMN_SPARSE},
	{"marks", "MARKS", COLUMN_SPARSE},
	{"status", "STATUS", COLUMN_SPARSE},
	{"failed", NULL, 0},
	{"statement", NULL, 0},
};

static void slowest_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **ranked = tally_ranked(&tail->actions);

	ranked_for_each (struct tail_action, action, ranked) {
		for (const struct slow_entry *slow = action->slowest; slow < action->slowest + action->slowest_count;
		     slow++)
			ROW(out, ACTION_CELLS(action), cell_id(slow->entry),
			    TIME_CELLS(tail->scope, slow->run, slow->time), cell_nonzero_id(slow->context->pid),
			    cell_text(slow->context->peer), cell_ns(slow->elapsed_ns),
			    cell_ns(slow->state_ns[STATE_QUEUED]), cell_ns(slow->state_ns[STATE_CPU]),
			    cell_ns(slow->state_ns[STATE_READY]), cell_ns(slow->state_ns[STATE_BLOCKED]),
			    cell_ns(slow->state_ns[STATE_ASIDE]), cell_text(MARKS(slow->flags)),
			    cell_text(slow->status), cell_flag(slow->flags & ENTRY_FAILED), cell_text(slow->statement));
	}
}

static const struct column stack_columns[] = {
	ACTION_COLUMNS,
	{"state", "STATE", 0},
	{"macro", "MACRO", COLUMN_SPARSE},
	{"slow_ns", "SLOW", COLUMN_WEIGHT},
	{"typical_ns", "MEDIAN", 0},
	{"stack", "STACK", COLUMN_STACK | COLUMN_PROSE},
};

static void add_stack_rows(const struct tail_action *action, struct rows *out)
{
	const struct chain *chain = &action->chain;
	AUTO_MAP stacks = {0};

	map_for_each (struct variant, variant, &chain->variants)
		if (variant->cause->depth == 1 && variant->stack && has_time(variant->cause))
			tally_add(&stacks, KEY(variant), sizeof(struct tally),
				  (struct tally){.weight = variant_mean(chain, variant, BAND_SLOW)});

	AUTO_FREE void **ranked = tally_ranked(&stacks);
	ranked_for_each (struct tally, slow, ranked) {
		const struct variant *variant = tally_part(slow, 0);
		AUTO_FREE char *folded = stack_fold(variant->stack);

		ROW(out, ACTION_CELLS(action), cell_text(state_name(variant->cause->deed.state)),
		    cell_text(variant->macro), cell_signed_ns(slow->weight),
		    cell_signed_ns(variant_mean(chain, variant, BAND_TYPICAL)), cell_text(folded));
	}
}

static void stack_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked(&((const struct tail *)state)->actions);

	ranked_for_each (struct tail_action, action, ranked)
		if (tail_can_tell(action))
			add_stack_rows(action, out);
}

static const struct table tables[] = {
	{
		.name = "tail.summary",
		.title = "TAIL: WHY THE SLOW ARE SLOW",
		TABLE_COLUMNS(summary_columns),
		.brief_rows = 10,
		.rows = summary_rows,
	},
	{
		.name = "tail.causes",
		.title = "TAIL: CAUSES",
		.legend = "EXCESS is the time that one of the slowest 1% spends on a cause (SLOW), less what a median "
			  "entry does. Its heaviest stack follows.",
		TABLE_COLUMNS(cause_columns),
		.brief_rows = 4,
		.brief_groups = 5,
		.rows = cause_rows,
	},
	{
		.name = "tail.chains",
		.title = "TAIL: CHAINS",
		.legend = "Each step is a part of the one above it: who held the lock or the CPU, and what that or the "
			  "callee did meanwhile.",
		TABLE_COLUMNS(chain_columns),
		.rows = chain_rows,
	},
	{
		.name = "tail.slowest",
		.title = "TAIL: THE SLOWEST ENTRIES",
		TABLE_COLUMNS(slowest_columns),
		.brief_rows = 3,
		.brief_groups = 4,
		.rows = slowest_rows,
	},
	{.name = "tail.stacks", .title = "TAIL: STACKS", TABLE_COLUMNS(stack_columns), .rows = stack_rows},
};

const struct analysis tail_report = {
	.collected_by = "rc",
	.state_size = sizeof(struct tail),
	.open = open_tail,
	.close = close_tail,
	.listener =
		{
			.records = EVIDENCE_RECORDS | RECORD_BIT(RECORD_TICK) | RECORD_BIT(RECORD_SETTING),
			.unselected = true,
			.needs_links = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	ANALYSIS_TABLES(tables),
};
