/* The tail report: why each action's slowest 1% take longer than its median entries. */
#include "postproc/analyses/tail.h"

#include "postproc/analyses/columns.h"
#include "postproc/analyses/marks.h"

#include <inttypes.h>

static const char *const state_names[STATES] = {"queued", "cpu", "ready", "blocked", "aside"};

static void open_tail(void *state, const struct scope *scope)
{
	((struct tail *)state)->scope = scope;
}

static void take_event(void *state, const struct event *event)
{
	struct tail *tail = state;

	if (tail->pass == PASS_BLAME)
		tail_blame(tail, event);
	else if (event->record->type == RECORD_ENTRY && event->selected && is_transaction(event->context->cohort->kind))
		(tail->pass == PASS_MEASURE ? tail_measure : tail_pick)(tail, event);
}

static bool end_pass(void *state)
{
	struct tail *tail = state;

	switch (tail->pass++) {
	case PASS_MEASURE:
		return tail_plan(tail);
	case PASS_PICK:
		map_for_each (struct thread_waiters, waiters, &tail->threads)
			spans_index(&waiters->spans);
		return true;
	default:
		tail_settle(tail);
		return false;
	}
}

static void close_tail(void *state)
{
	struct tail *tail = state;
	struct map *maps[] = {&tail->actions, &tail->picks, &tail->threads, &tail->causes, &tail->stacks};

	map_for_each (struct tail_action, action, &tail->actions)
		histogram_clear(&action->elapsed);
	map_for_each (struct thread_waiters, waiters, &tail->threads)
		free(waiters->spans.list.items);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_clear(maps[i]);
	free(tail->by_cohort.items);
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
	       (tail_can_tell(action) && action->bands[BAND_SLOW].chance < 1);
}

static void summary_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **actions = tally_ranked(&tail->actions);
	AUTO_FREE void **ranked = tally_ranked_in_groups(&tail->causes);
	struct cause *const *causes = (struct cause *const *)ranked;
	uint64_t left_out = 0;

	ranked_for_each (struct tail_action, action, actions) {
		const struct histogram *elapsed = &action->elapsed;
		bool can_tell = tail_can_tell(action);
		AUTO_FREE char *sentence = tail_describe_action(tail, action, causes);

		ROW(out, ACTION_CELLS(action), cell_count(elapsed->total), cell_count(action->left_out),
		    cell_ns(histogram_percentile(elapsed, 50)), cell_ns(histogram_percentile(elapsed, 99)),
		    cell_ns(histogram_percentile(elapsed, 100)), cell_flag(!can_tell),
		    cell_count(action->bands[BAND_SLOW].picked), cell_band_mean(action, BAND_SLOW),
		    cell_band_mean(action, BAND_TYPICAL), can_tell ? cell_signed_ns(action->excess_ns) : cell_null(),
		    cell_flag(is_estimated(action)), cell_text(sentence));
		while (*causes && (*causes)->action == action)
			causes++;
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
	{"notable", NULL, COLUMN_TELLING},
	{"cause", "CAUSE", 0},
	{"stack", "STACK", COLUMN_STACK | COLUMN_PROSE},
};

static void add_cause_row(const struct tail *tail, const struct cause *cause, struct rows *out)
{
	static const struct source_line nowhere;
	const struct tail_action *action = cause->action;
	const struct source_line *site = cause->stack ? &cause->stack->call_site->real : &nowhere;
	AUTO_FREE char *words = tail_describe_cause(tail, cause);
	AUTO_FREE char *stack = cause->stack ? stack_fold(cause->stack) : NULL;
	bool sampled = cause->state == STATE_CPU && cause->stack;

	ROW(out, ACTION_CELLS(action), cell_band_mean(action, BAND_SLOW), cell_band_mean(action, BAND_TYPICAL),
	    cell_percent(cause->tally.weight, fmax(action->excess_ns, 0)),
	    cell_estimate(cell_signed_ns(cause->tally.weight), sampled || is_estimated(action)),
	    cell_signed_ns(cause->ns[BAND_SLOW]), cell_signed_ns(cause->ns[BAND_TYPICAL]),
	    cell_text(state_names[cause->state]), cell_text(cause->macro),
	    cell_text(site->function ? site->function->module->name : NULL),
	    cell_text(site->function ? site->function->name : NULL), SOURCE_CELLS(site), cell_text(cause->behind),
	    cell_count(sampled ? cause->tally.count : TAPE_UNKNOWN), cell_flag(cause_share(cause) >= NOTABLE_SHARE),
	    cell_text(words), cell_text(stack));
}

static void cause_rows(void *state, struct rows *out)
{
	const struct tail *tail = state;
	AUTO_FREE void **ranked = tally_ranked_in_groups(&tail->causes);
	bool handed_on = false;

	ranked_for_each (struct cause, cause, ranked) {
		if (cause->ns[BAND_SLOW] >= 1 || cause->ns[BAND_TYPICAL] >= 1)
			add_cause_row(tail, cause, out);
		handed_on |= is_handed_on(cause) && cause_share(cause) >= SECOND_CAUSE_SHARE;
	}
	if (handed_on)
		rows_remark(out, "Markers from txprof.h can follow a request into a pool or a timer; for an upstream, "
				 "profile that server too.");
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
			    cell_ns(slow->state_ns[STATE_ASIDE]), cell_text(MARKS(slow->flags)));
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

static void stack_rows(void *state, struct rows *out)
{
	AUTO_MAP by_action = {0};

	map_for_each (struct cause_stack, stack, &((const struct tail *)state)->stacks) {
		const struct cause *cause = tally_part(stack, 0);

		if (cause->scale[BAND_SLOW] > 0 || cause->scale[BAND_TYPICAL] > 0)
			tally_add(&by_action, KEY(cause->action, stack), sizeof(struct tally),
				  (struct tally){.weight = stack->ns[BAND_SLOW] * cause->scale[BAND_SLOW]});
	}

	AUTO_FREE void **ranked = tally_ranked_in_groups(&by_action);
	ranked_for_each (struct tally, slow, ranked) {
		const struct cause_stack *stack = tally_part(slow, 1);
		const struct cause *cause = tally_part(stack, 0);
		AUTO_FREE char *folded = stack_fold(tally_part(stack, 1));

		ROW(out, ACTION_CELLS(cause->action), cell_text(state_names[cause->state]), cell_text(cause->macro),
		    cell_signed_ns(slow->weight), cell_signed_ns(stack->ns[BAND_TYPICAL] * cause->scale[BAND_TYPICAL]),
		    cell_text(folded));
	}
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
			.records = RECORD_BIT(RECORD_ENTRY) | RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_SAMPLE),
			.unselected = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	ANALYSIS_TABLES(tables),
};
