/* RC's statistics: each metric's spread over like entries, and their latency as a histogram and over time. */
#include "formats/base/clock.h"
#include "postproc/analyses/columns.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/rc_groups.h"

#include <inttypes.h>

/* An event loop's own work is between requests too, so some is usual. */
#define MUCH_UNPLACED 0.5
#define LEAST_UNPLACED_NS (100 * NS_PER_MS)
#define USUAL_UNPLACED_NS_EACH (200 * NS_PER_US) /* to wake, accept a connection, log and close it */

static const struct figures *shown_figures(const struct group *group)
{
	return group->plain ? group->plain : group->marked;
}

static bool is_estimated(const struct group *group)
{
	return shown_figures(group)->records != shown_figures(group)->weight;
}

static struct cell cell_entries(const struct group *group, uint64_t entries)
{
	return cell_estimate(cell_count(entries), is_estimated(group));
}

/* These marks say what kind of entry an action's are, and keep none out of the figures. */
#define ENTRY_DESCRIPTIVE (ENTRY_BY_TURNS | ENTRY_ONE_WAY)

/* clang-format off */
#define MARK_COLUMNS(heading) \
	{"left_out", heading, COLUMN_SPARSE}, \
	{"marks", "MARKS", COLUMN_SPARSE}, \
	{"estimated", NULL, 0}
#define MARK_CELLS(group) \
	cell_count((group)->plain && (group)->marked ? (group)->marked->weight : 0), \
	cell_text(MARKS((group)->plain ? (group)->plain->flags & ENTRY_DESCRIPTIVE : (group)->marked->flags)), \
	cell_flag(is_estimated(group))
/* clang-format on */

static void remark_on_marks(const struct map *groups, struct rows *out)
{
	uint64_t left_out = 0, flags = 0;

	map_for_each (struct group, group, groups) {
		if (group->plain && group->marked) {
			left_out += group->marked->weight;
			flags |= group->marked->flags & ENTRY_SKEWING;
		}
	}
	if (left_out)
		rows_remark(out, "Marked entries (%s) left out of these figures: %" PRIu64 ".", MARKS(flags), left_out);
}

static struct cell cell_mean(const struct figures *figures, unsigned metric)
{
	const struct histogram *spread = &figures->spreads[metric];

	return spread->total ? metric_mean_cell(metric, spread->sum / (double)spread->total) : cell_null();
}

static struct cell cell_probes(const struct detail *detail, const struct figures *figures)
{
	const struct histogram *macros = &figures->spreads[METRIC_macros];
	const double each_ns = calibration_each_ns(&detail->calibration, PROBE_MACRO);

	return cell_estimate(cell_signed_ns(macros->total ? each_ns * macros->sum / (double)macros->total : NAN), true);
}

/* The share of its program's CPU time that no entry has; NAN if that is unknown. */
static double unplaced_share(const struct detail *detail, const struct cohort *cohort)
{
	const struct program_cpu *cpu = tally_find(&detail->programs, KEY(cohort->cgroup, cohort->program));

	return cpu && is_transaction(cohort->kind) ? cpu->between_ns / cpu->tally.weight : NAN;
}

static bool may_lack_cpu(const struct detail *detail, const struct cohort *cohort)
{
	const struct program_cpu *cpu = tally_find(&detail->programs, KEY(cohort->cgroup, cohort->program));

	return unplaced_share(detail, cohort) > MUCH_UNPLACED && cpu->between_ns > LEAST_UNPLACED_NS &&
	       cpu->between_ns > (double)cpu->transactions * USUAL_UNPLACED_NS_EACH;
}

/* clang-format off */
#define COST_COLUMNS \
	{"kind", "KIND", COLUMN_COMMON | COLUMN_YIELDS}, \
	{"cgroup", "CGROUP", COLUMN_COMMON | COLUMN_SPARSE}, \
	{"program", "PROGRAM", COLUMN_COMMON}, \
	{"action", "ACTION", COLUMN_SPARSE | COLUMN_WRAPS}, \
	{"entries", "ENTRIES", 0}, \
	{"rate", "RATE", COLUMN_YIELDS}, \
	{"p50_ns", "P50", 0}, \
	{"p99_ns", "P99", 0}, \
	{"max_ns", NULL, 0}, \
	{"elapsed_ns", "AVG", COLUMN_YIELDS}, \
	{"queued_ns", "QUEUED", COLUMN_SPARSE}, \
	{"cpu_ns", "CPU", 0}, \
	{"probes_ns", NULL, 0}, \
	{"ready_ns", "READY", 0}, \
	{"blocked_ns", "BLOCKED", 0}, \
	{"aside_ns", "ASIDE", COLUMN_SPARSE}, \
	{"after_ns", NULL, 0}, \
	{"total_cpu_ns", "ALL CPU", 0}, \
	MARK_COLUMNS(NULL), \
	{"errors", "ERRORS", COLUMN_SPARSE}, \
	{"inferred_percent", "INF%", COLUMN_SPARSE}, \
	{"unplaced_percent", NULL, 0}, \
	{"cpu_may_be_low", "LOW", COLUMN_SPARSE}
/* clang-format on */

static const struct column action_columns[] = {COST_COLUMNS};
static const struct column statement_columns[] = {COST_COLUMNS, {"statement", "STATEMENT", COLUMN_PROSE}};

/* For either table, since the statement comes last. */
static void add_cost_row(const struct detail *detail, const struct group *group, struct rows *out)
{
	const struct figures *figures = shown_figures(group);
	const struct histogram *elapsed = &figures->spreads[METRIC_elapsed_ns];
	const struct cell cells[] = {
		COHORT_CELLS(group->cohort),
		cell_entries(group, elapsed->total),
		cell_ratio(elapsed->total, scope_seconds(detail->scope)),
		cell_ns(histogram_percentile(elapsed, 50)),
		cell_ns(histogram_percentile(elapsed, 99)),
		cell_ns(elapsed->max),
		cell_mean(figures, METRIC_elapsed_ns),
		cell_mean(figures, METRIC_queued_ns),
		cell_mean(figures, METRIC_cpu_ns),
		cell_probes(detail, figures),
		cell_mean(figures, METRIC_ready_ns),
		cell_mean(figures, METRIC_blocked_ns),
		cell_mean(figures, METRIC_aside_ns),
		cell_mean(figures, METRIC_after_ns),
		cell_estimate(cell_signed_ns(group->tally.weight), is_estimated(group)),
		MARK_CELLS(group),
		group->shows_errors ? cell_entries(group, group->errors) : cell_null(),
		cell_percent(group->inferred_ns, group->tally.weight),
		cell_percent(unplaced_share(detail, group->cohort), 1),
		cell_flag(may_lack_cpu(detail, group->cohort)),
		cell_text(group->statement),
	};

	_Static_assert(ARRAY_SIZE(cells) == ARRAY_SIZE(statement_columns), "a cell for each column");
	rows_add(out, cells, out->table->column_count);
}

static void remark_on_unplaced(const struct detail *detail, void **ranked, struct rows *out)
{
	AUTO_MAP told = {0};

	ranked_for_each (struct group, group, ranked) {
		const struct cohort *cohort = group->cohort;
		struct tally *times = tally_get(&told, KEY(cohort->cgroup, cohort->program), sizeof *times);

		if (may_lack_cpu(detail, cohort) && !times->count++)
			rows_remark(out,
				    "LOW: %.0f%% of the CPU time of %s belongs to no request, so its actions may cost "
				    "more than is shown.",
				    100 * unplaced_share(detail, cohort), cohort->program ?: "an unknown program");
	}
}

static void remark_on_inference(const struct detail *detail, struct rows *out)
{
	map_for_each (struct group, group, &detail->groups) {
		if (group->inferred_ns > 0) {
			rows_remark(out,
				    "INF%% is the share of an action's CPU time that is its own only by inference.");
			return;
		}
	}
}

/* Transactions come first, since a process's figures include those of all its transactions. */
static void action_rows(void *state, struct rows *out)
{
	const struct detail *detail = state;
	AUTO_FREE void **ranked = tally_ranked(&detail->groups);

	ranked_for_each (struct group, group, ranked)
		if (is_transaction(group->cohort->kind))
			add_cost_row(detail, group, out);
	ranked_for_each (struct group, group, ranked)
		if (!is_transaction(group->cohort->kind))
			add_cost_row(detail, group, out);
	remark_on_inference(detail, out);
	remark_on_unplaced(detail, ranked, out);
	calibration_remark(&detail->calibration, PROBE_MACRO, out);
	remark_on_marks(&detail->groups, out);
}

static void statement_rows(void *state, struct rows *out)
{
	const struct detail *detail = state;
	AUTO_FREE void **ranked = tally_ranked(&detail->statements);

	ranked_for_each (struct group, group, ranked)
		add_cost_row(detail, group, out);
	remark_on_marks(&detail->statements, out);
}

static const struct column detail_columns[] = {
	{"metric", "Detail", COLUMN_GROUP},
	COHORT_COLUMNS,
	{"entries", "ENTRIES", 0},
	{"seconds_of_max", "SECS OF MAX", 0},
	{"max", "MAX", COLUMN_HIDES_ZERO},
	{"avg", "AVG", 0},
	{"min", "MIN", 0},
	{"p50", "P50", 0},
	{"p99", "P99", 0},
	MARK_COLUMNS(NULL),
};

static void metric_rows(const struct detail *detail, unsigned metric, bool transactions, struct rows *out)
{
	enum cell_type type = metrics[metric].type;
	AUTO_MAP by_max = {0};

	map_for_each (struct group, group, &detail->groups) {
		const struct histogram *spread = &shown_figures(group)->spreads[metric];

		if (spread->total && is_transaction(group->cohort->kind) == transactions)
			tally_add(&by_max, KEY(group), sizeof(struct tally),
				  (struct tally){.count = spread->total, .weight = (double)spread->max});
	}

	AUTO_FREE void **ranked = tally_ranked(&by_max);
	ranked_for_each (struct tally, place, ranked) {
		const struct group *group = tally_part(place, 0);
		const struct figures *figures = shown_figures(group);
		const struct histogram *spread = &figures->spreads[metric];

		ROW(out, cell_text(metrics[metric].name), COHORT_CELLS(group->cohort),
		    cell_entries(group, spread->total), cell_seconds(figures->elapsed_of_max[metric]),
		    cell_number(type, spread->max), cell_mean(figures, metric), cell_number(type, spread->min),
		    cell_number(type, histogram_percentile(spread, 50)),
		    cell_number(type, histogram_percentile(spread, 99)), MARK_CELLS(group));
	}
}

static void detail_rows(void *state, struct rows *out)
{
	for (unsigned metric = 0; metric < METRIC_COUNT; metric++) {
		metric_rows(state, metric, true, out);
		metric_rows(state, metric, false, out);
	}
	remark_on_marks(&((const struct detail *)state)->groups, out);
}

static const struct column histogram_columns[] = {
	COHORT_GROUP_COLUMNS,	   {"low_ns", "FROM", 0},
	{"high_ns", "UNDER", 0},   {"entries", "ENTRIES", COLUMN_BAR},
	{"percent", "PERCENT", 0}, {"cumulative", "CUM", 0},
	{"estimated", NULL, 0},
};

static void doubling_rows(const struct group *group, struct rows *out)
{
	const struct histogram *elapsed = &group->plain->spreads[METRIC_elapsed_ns];
	uint64_t so_far = 0;

	for (uint64_t low = 0, high = 1; so_far < elapsed->total; low = high, high *= 2) {
		uint64_t below = high ? histogram_weight_below(elapsed, histogram_bucket(high)) : elapsed->total;

		if (below)
			ROW(out, COHORT_CELLS(group->cohort), cell_ns(low), cell_ns(high ? high : TAPE_UNKNOWN),
			    cell_entries(group, below - so_far), cell_percent(below - so_far, elapsed->total),
			    cell_percent(below, elapsed->total), cell_flag(is_estimated(group)));
		so_far = below;
	}
}

static void histogram_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked(&((const struct detail *)state)->groups);

	ranked_for_each (struct group, group, ranked)
		if (group->plain && is_transaction(group->cohort->kind))
			doubling_rows(group, out);
}

static const struct column timeline_columns[] = {
	COHORT_GROUP_COLUMNS,	       INTERVAL_COLUMNS,	 {"entries", "ENTRIES", 0},
	{"rate", "RATE", 0},	       {"cpu_ns", "AVG CPU", 0}, {"p50_ns", "P50", 0},
	{"p99_ns", "P99", COLUMN_BAR}, {"max_ns", "MAX", 0},	 {"estimated", NULL, 0},
};

static void timeline_rows(void *state, struct rows *out)
{
	const struct detail *detail = state;
	AUTO_FREE void **ranked = tally_ranked(&detail->groups);

	ranked_for_each (struct group, group, ranked) {
		const struct timeline *timeline = &group->timeline;

		for (size_t i = 0; i < timeline->count; i++) {
			const struct period *period = (const struct period *)timeline->bins + i;
			const struct histogram *elapsed = &period->elapsed;

			ROW(out, COHORT_CELLS(group->cohort), INTERVAL_CELLS(timeline, i),
			    cell_entries(group, elapsed->total),
			    cell_ratio(elapsed->total, timeline_covered_seconds(timeline, detail->scope, i)),
			    elapsed->total ? cell_signed_ns(period->cpu_ns / (double)elapsed->total) : cell_null(),
			    cell_ns(histogram_percentile(elapsed, 50)), cell_ns(histogram_percentile(elapsed, 99)),
			    cell_ns(histogram_percentile(elapsed, 100)), cell_flag(is_estimated(group)));
		}
	}
}

static const struct table tables[] = {
	{
		.name = "rc.actions",
		.title = "RC: WHAT AN ENTRY COSTS",
		.legend = "P50, P99 and AVG are of elapsed time. AVG splits into QUEUED before the read, on the CPU, "
			  "READY for one, BLOCKED, and set ASIDE while its thread served others. CPU also counts work "
			  "after the reply.",
		TABLE_COLUMNS(action_columns),
		.brief_rows = 15,
		.rows = action_rows,
	},
	{
		.name = "rc.statements",
		.title = "RC: WHAT A STATEMENT COSTS",
		TABLE_COLUMNS(statement_columns),
		.brief_rows = 8,
		.brief_least = 1,
		.rows = statement_rows,
	},
	{
		.name = "rc.detail",
		.title = "RC: RESOURCE CONSUMPTION",
		.legend = "SECS OF MAX is the elapsed time of the entry that had the MAX. Finds and files are reads "
			  "and writes of files; getfcs are files created or extended; frames are pages faulted in.",
		TABLE_COLUMNS(detail_columns),
		.brief_rows = 4,
		.brief_groups = 8,
		.rows = detail_rows,
	},
	{
		.name = "rc.histogram",
		.title = "RC: LATENCY HISTOGRAMS",
		TABLE_COLUMNS(histogram_columns),
		.brief_rows = 65,
		.brief_groups = 3,
		.rows = histogram_rows,
	},
	{
		.name = "rc.timeline",
		.title = "RC: LATENCY OVER TIME",
		TABLE_COLUMNS(timeline_columns),
		.brief_rows = 60,
		.brief_groups = 2,
		.rows = timeline_rows,
	},
};

const struct analysis rc_detail_report = {
	.collected_by = "rc",
	.state_size = sizeof(struct detail),
	.open = detail_open,
	.close = detail_close,
	.listener = {.records = DETAIL_RECORDS, .event = detail_take, .end_pass = detail_end_pass},
	ANALYSIS_TABLES(tables),
};
