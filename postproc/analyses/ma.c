/* MA: the mix of macros, counted, and their call sites, estimated from samples. */
#include "formats/base/clock.h"
#include "postproc/analyses/columns.h"
#include "postproc/analyses/tally.h"
#include "postproc/replay/volume.h"

#include <sys/param.h>

/* Its tally's count and weight are both the number of calls. */
struct calls {
	struct tally tally;
	uint64_t errors, interrupted;
	uint64_t timed, elapsed_ns; /* of the calls whose time was measured */
};

struct macros {
	const struct scope *scope;
	struct map calls; /* by cohort and macro */
	struct map sites; /* by macro, cgroup, frame and CPU: samples, weighing the calls that they stand for */
	double total;
	uint64_t ticked; /* the time of the latest tick */
	const struct volume *ticked_volume;
};

static void open_macros(void *state, const struct scope *scope)
{
	((struct macros *)state)->scope = scope;
}

static void add_calls(struct map *map, struct tally_key key, const struct calls *amount)
{
	struct calls *calls = tally_add(map, key, sizeof *calls, amount->tally);

	calls->errors += amount->errors;
	calls->interrupted += amount->interrupted;
	calls->timed += amount->timed;
	calls->elapsed_ns += amount->elapsed_ns;
}

/* Before the first, that is the run's start or, if earlier volumes were not given, the usual time between ticks ago. */
static uint64_t latest_tick(const struct macros *macros, const struct event *event)
{
	const struct volume *volume = event->volume, *ticked = macros->ticked_volume;

	if (ticked == volume ||
	    (ticked && ticked->run == volume->run && ticked->condition.volume + 1 == volume->condition.volume))
		return macros->ticked;
	if (volume->condition.volume == 1 && event->run->started != TAPE_UNKNOWN)
		return event->run->started;
	return event->time - NS_PER_SECOND;
}

/*
 * A record sums up the time between two ticks, and precedes the second of them. Its own time is that of a tally's last
 * call, or of a site's first. Returns the part of it that lies between --from and --to, taking its calls to be even.
 */
static double share_in_scope(const struct macros *macros, const struct event *event)
{
	const struct scope *scope = macros->scope;
	const uint64_t time = event->time;
	const uint64_t ticked = latest_tick(macros, event);
	uint64_t begin = time, end = time;

	if (event->record->type == RECORD_TALLY)
		begin = MIN(time, ticked);
	else
		end = MAX(time, ticked + NS_PER_SECOND);
	if (begin == end)
		return scope_covers(scope, time);

	const uint64_t from = MAX(begin, scope->from), to = MIN(end, scope->to);
	return from < to ? (double)(to - from) / (double)(end - begin) : 0;
}

static uint64_t part_of(uint64_t whole, double share)
{
	return share < 1 ? (uint64_t)round((double)whole * share) : whole;
}

static void take_tally(struct macros *macros, const struct event *event, double share)
{
	const struct record_tally *record = &event->record->tally;
	const uint64_t count = part_of(record->count, share);
	bool timed = record->elapsed_ns != TAPE_UNKNOWN;
	const struct calls calls = {
		.tally = {.count = count, .weight = (double)count},
		.errors = part_of(record->errors, share),
		.interrupted = part_of(record->interrupted, share),
		.timed = timed ? count : 0,
		.elapsed_ns = timed ? part_of(record->elapsed_ns, share) : 0,
	};

	if (!count)
		return;
	add_calls(&macros->calls, KEY(event->context->cohort, event->macro), &calls);
	macros->total += calls.tally.weight;
}

static void take_site(struct macros *macros, const struct event *event, double share)
{
	const struct record_site *record = &event->record->site;
	const uint64_t weight = part_of(record->weight, share);
	/* A weight of enter or back is a count of calls that were all seen. */
	uint64_t seen = is_enter_or_back(event->macro) ? weight : part_of(record->samples, share) ?: 1;

	if (weight)
		tally_add(&macros->sites,
			  KEY(event->macro, event->context->cohort->cgroup, macro_site(event), KEY_NUMBER(record->cpu)),
			  sizeof(struct tally), (struct tally){.count = seen, .weight = (double)weight});
}

/* A record whose own time is outside the scope may still reach into it. */
static bool is_selected(const struct scope *scope, const struct event *event)
{
	if (scope_covers(scope, event->time))
		return event->selected;

	const struct subject subject = context_subject(event->context);
	return selection_matches_event(scope->selection, &subject);
}

static void take_event(void *state, const struct event *event)
{
	struct macros *macros = state;

	if (event->record->type == RECORD_TICK) {
		macros->ticked_volume = event->volume;
		macros->ticked = event->time;
		return;
	}
	const double share = share_in_scope(macros, event);

	if (share > 0 && is_selected(macros->scope, event))
		(event->record->type == RECORD_TALLY ? take_tally : take_site)(macros, event, share);
}

static void close_macros(void *state)
{
	struct macros *macros = state;

	map_clear(&macros->calls);
	map_clear(&macros->sites);
}

/* clang-format off */
#define CALLS_COLUMNS \
	{"macro", "MACRO", 0}, \
	{"count", "COUNT", COLUMN_TOTAL}, \
	{"percent", "PERCENT", COLUMN_TOTAL}, \
	{"rate", "RATE", COLUMN_TOTAL}, \
	{"errors", "ERRORS", COLUMN_TOTAL}, \
	{"interrupted", "INTERRUPTED", COLUMN_TOTAL | COLUMN_SPARSE}, \
	{"elapsed_ns", "TIME", COLUMN_TOTAL | COLUMN_SPARSE}, \
	{"avg_ns", "AVG", COLUMN_SPARSE}, \
	{"estimated", NULL, 0}
#define CALLS_CELLS(macro, calls, total, seconds) \
	cell_text(macro), \
	cell_count((calls)->tally.count), \
	cell_percent((calls)->tally.weight, total), \
	cell_ratio((calls)->tally.weight, seconds), \
	cell_count((calls)->errors), \
	cell_count((calls)->interrupted), \
	cell_ns((calls)->timed ? (calls)->elapsed_ns : TAPE_UNKNOWN), \
	cell_ns((calls)->timed ? (calls)->elapsed_ns / (calls)->timed : TAPE_UNKNOWN), \
	cell_flag(false) /* until inexact.c finds otherwise */
/* clang-format on */

static const struct column summary_columns[] = {CALLS_COLUMNS, {"cumulative", "CUM", 0}};

static void summary_rows(void *state, struct rows *out)
{
	const struct macros *macros = state;
	double seconds = scope_seconds(macros->scope), so_far = 0;
	AUTO_MAP by_macro = {0};

	map_for_each (struct calls, calls, &macros->calls)
		add_calls(&by_macro, KEY(tally_part(calls, 1)), calls);

	AUTO_FREE void **ranked = tally_ranked(&by_macro);
	ranked_for_each (struct calls, calls, ranked)
		ROW(out, CALLS_CELLS(tally_part(calls, 0), calls, macros->total, seconds),
		    cell_percent(so_far += calls->tally.weight, macros->total));
}

/* Each macro's calls, in groups of a program and its owner or else its action. */
static void grouped_rows(const struct macros *macros, bool by_action, struct rows *out)
{
	double seconds = scope_seconds(macros->scope);
	AUTO_MAP groups = {0};
	AUTO_MAP members = {0};

	map_for_each (struct calls, calls, &macros->calls) {
		const struct cohort *cohort = tally_part(calls, 0);
		struct tally_key key = KEY(cohort->program, by_action ? cohort->action : cohort->owner);

		if (!by_action || is_transaction(cohort->kind))
			add_calls(
				&members,
				KEY(tally_add(&groups, key, sizeof(struct tally), calls->tally), tally_part(calls, 1)),
				calls);
	}

	AUTO_FREE void **ranked = tally_ranked_in_groups(&members);
	ranked_for_each (struct calls, calls, ranked) {
		const struct tally *group = tally_part(calls, 0);

		ROW(out, cell_text(tally_part(group, 0)), cell_text(tally_part(group, 1)),
		    CALLS_CELLS(tally_part(calls, 1), calls, group->weight, seconds));
	}
}

static const struct column program_columns[] = {
	{"program", "", COLUMN_GROUP},
	{"owner", "OWNER", COLUMN_GROUP},
	CALLS_COLUMNS,
};

static void program_rows(void *state, struct rows *out)
{
	grouped_rows(state, false, out);
}

static const struct column action_columns[] = {
	{"program", "", COLUMN_GROUP},
	{"action", "", COLUMN_GROUP},
	CALLS_COLUMNS,
};

static void action_rows(void *state, struct rows *out)
{
	grouped_rows(state, true, out);
}

static const struct column site_columns[] = {
	{"macro", "", COLUMN_GROUP},
	{"cgroup", "CGROUP", COLUMN_COMMON | COLUMN_SPARSE},
	CALL_SITE_COLUMNS("OBJECT", "SOURCE"),
	{"cpu", "CPU", COLUMN_SPARSE},
	{"count", "COUNT", COLUMN_TOTAL},
	{"percent", "PERCENT", COLUMN_TOTAL},
	{"rate", "RATE", COLUMN_TOTAL},
	{"samples", NULL, 0},
	{"estimated", NULL, 0},
};

struct site {
	struct tally tally;
	uint64_t cpu; /* TAPE_UNKNOWN unless all its calls were on one */
};

static void site_rows_by(const struct macros *macros, bool by_cpu, struct rows *out)
{
	double seconds = scope_seconds(macros->scope);
	AUTO_MAP groups = {0};
	AUTO_MAP sites = {0};

	map_for_each (struct tally, tally, &macros->sites) {
		const void *group = tally_add(&groups, KEY(tally_part(tally, 0)), sizeof *tally, *tally);
		uint64_t cpu = (uintptr_t)tally_part(tally, 3);
		struct tally_key key =
			KEY(group, tally_part(tally, 1), tally_part(tally, 2), KEY_NUMBER(by_cpu ? cpu : 0));
		struct site *site = tally_get(&sites, key, sizeof *site);

		site->cpu = !site->tally.count || site->cpu == cpu ? cpu : TAPE_UNKNOWN;
		tally_merge(&site->tally, *tally);
	}

	AUTO_FREE void **ranked = tally_ranked_in_groups(&sites);
	ranked_for_each (struct site, site, ranked) {
		const struct tally *group = tally_part(site, 0);
		const struct frame *frame = tally_part(site, 2);
		bool estimated = group->weight != (double)group->count;

		ROW(out, cell_text(tally_part(group, 0)), cell_text(tally_part(site, 1)), CALL_SITE_CELLS(frame),
		    cell_id(site->cpu), cell_estimate(cell_rounded(site->tally.weight), estimated),
		    cell_percent(site->tally.weight, group->weight), cell_ratio(site->tally.weight, seconds),
		    cell_count(site->tally.count), cell_flag(estimated));
	}
}

static void site_rows(void *state, struct rows *out)
{
	site_rows_by(state, false, out);
}

static void cpu_rows(void *state, struct rows *out)
{
	site_rows_by(state, true, out);
}

static const struct table tables[] = {
	{
		.name = "ma.summary",
		.title = "MA: MACRO SUMMARY",
		.legend = "A macro is a system call. Counts with no ~ are exact, and RATE is calls a second.",
		TABLE_COLUMNS(summary_columns),
		.brief_rows = 20,
		.rows = summary_rows,
	},
	{.name = "ma.programs", .title = "MA: MACROS BY PROGRAM", TABLE_COLUMNS(program_columns), .rows = program_rows},
	{
		.name = "ma.actions",
		.title = "MA: MACROS BY ACTION",
		TABLE_COLUMNS(action_columns),
		.brief_rows = 4,
		.brief_groups = 4,
		.rows = action_rows,
	},
	{
		.name = "ma.sites",
		.title = "MA: USAGE BY CALL SITE",
		.legend = "A ~ marks a count estimated from samples. " RUNTIME_LEGEND,
		TABLE_COLUMNS(site_columns),
		.brief_rows = 4,
		.brief_groups = 8,
		.rows = site_rows,
	},
	{.name = "ma.cpus", .title = "MA: USAGE BY CALL SITE AND CPU", TABLE_COLUMNS(site_columns), .rows = cpu_rows},
};

const struct analysis ma_report = {
	.collected_by = "ma",
	.state_size = sizeof(struct macros),
	.open = open_macros,
	.close = close_macros,
	.listener = {.records = RECORD_BIT(RECORD_TALLY) | RECORD_BIT(RECORD_SITE) | RECORD_BIT(RECORD_TICK),
		     .unselected = true,
		     .event = take_event},
	ANALYSIS_TABLES(tables),
};
