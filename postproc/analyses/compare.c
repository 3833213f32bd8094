/* --baseline: what changed per entry between two sets of tapes. */
#include "postproc/analyses/compare.h"

#include "formats/text/quantity.h"
#include "postproc/analyses/columns.h"

#include <inttypes.h>

/*
 * Two runs of one program differ by more than either run's own spread shows: in the state of caches, in how threads
 * fall on CPUs, in what else the machine does. A change within `relative` of the old value plus `absolute` is noise.
 */
static const struct figure {
	const char *name, *words;
	unsigned metric;
	double percentile; /* 0 for the mean */
	double relative, absolute;
} figures[] = {
	{"cpu_ns", "CPU time", METRIC_cpu_ns, 0, 0.02, 10e3},
	{"elapsed_ns", "mean latency", METRIC_elapsed_ns, 0, 0.05, 100e3},
	{"p50_ns", "median latency", METRIC_elapsed_ns, 50, 0.05, 100e3},
	{"p99_ns", "p99 latency", METRIC_elapsed_ns, 99, 0.25, 1e6},
	{"macros", "macros", METRIC_macros, 0, 0.02, 0.05},
	{"finds", "finds", METRIC_finds, 0, 0.02, 0.01},
	{"files", "files", METRIC_files, 0, 0.02, 0.01},
	{"getfcs", "getfcs", METRIC_getfcs, 0, 0.02, 0.01},
	{"calls", "calls to other servers", COMPARED_CALLS, 0, 0.02, 0.05},
	{"statements", "statements sent", COMPARED_STATEMENTS, 0, 0.02, 0.05},
	{"errors", "the share that fails", COMPARED_ERRORS, 0, 0.05, 0.002},
};

static const struct figure *const cpu_figure = &figures[0];

/* A metric whose values are written as the figure's are. */
static unsigned unit_of(const struct figure *figure)
{
	return figure->metric < COMPARED_CALLS ? figure->metric : METRIC_macros;
}

static double noise_of(const struct figure *figure, double old)
{
	return figure->relative * old + figure->absolute;
}

static struct estimate estimate_figure(const struct series *series, const struct figure *figure)
{
	return figure->percentile ? series_percentile(series, figure->percentile) : series_mean(series, figure->metric);
}

/* No figure is negative, so none can have fallen by more than its old value. */
static struct change possible_change(struct estimate old, struct estimate new, double confidence, double noise)
{
	struct change change = change_between(old, new, confidence, noise);

	if (change.low < -change.old)
		change.low = -change.old;
	return change;
}

static struct change change_of(const struct pair *pair, const struct figure *figure)
{
	struct estimate old = estimate_figure(&pair->sides[SIDE_OLD], figure);

	return possible_change(old, estimate_figure(&pair->sides[SIDE_NEW], figure), CONFIDENCE_99,
			       noise_of(figure, old.value));
}

static bool is_change(struct change change)
{
	return change.verdict == CHANGE_BETTER || change.verdict == CHANGE_WORSE;
}

static bool is_over_limit(const struct scope *scope, struct change change)
{
	return scope->fail_over && change.verdict == CHANGE_WORSE && change.new > (1 + scope->fail_over) * change.old;
}

static void open_comparison(void *state, const struct scope *scope)
{
	((struct comparison *)state)->scope = scope;
}

static enum outcome judge(void *state)
{
	const struct comparison *comparison = state;
	enum outcome outcome = OUTCOME_UNDECIDED;

	map_for_each (struct pair, pair, &comparison->pairs) {
		for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
			struct change change = change_of(pair, &figures[i]);

			if (is_over_limit(comparison->scope, change))
				return OUTCOME_WORSE;
			if (change.verdict != CHANGE_UNKNOWN)
				outcome = OUTCOME_FINE;
		}
	}
	return outcome;
}

/* There are many functions, and so many chances of a false alarm: hence the higher confidence. */
static struct change function_change(const struct pair *pair, const struct tally parts[SIDES])
{
	const struct series *old = &pair->sides[SIDE_OLD], *new = &pair->sides[SIDE_NEW];

	return possible_change(series_share_of_cpu(old, parts[SIDE_OLD]), series_share_of_cpu(new, parts[SIDE_NEW]),
			       CONFIDENCE_99_9, noise_of(cpu_figure, series_mean(old, METRIC_cpu_ns).value));
}

/* The pair's functions, those whose own time changed most first. The caller frees the array and clears the map. */
static void **rank_functions(const struct pair *pair, struct map *functions)
{
	if (pair->sides[SIDE_OLD].sampled.weight > 0 && pair->sides[SIDE_NEW].sampled.weight > 0 &&
	    pair->sides[SIDE_OLD].records && pair->sides[SIDE_NEW].records)
		pair_functions(pair, functions);
	map_for_each (struct function_pair, function, functions) {
		struct change self = function_change(pair, function->self);

		function->tally.weight = fabs(self.new - self.old);
	}
	return tally_ranked(functions);
}

static char *name_function(const struct function_pair *function)
{
	return function->name ? xstrdup(function->name)
			      : xasprintf("[unnamed code of %s]", function->module->name ?: "?");
}

/* ", most of all in NAME" for the function whose time moved furthest the same way as the whole. */
static char *blame_function(const struct pair *pair, struct change whole)
{
	AUTO_MAP functions = {0};
	AUTO_FREE void **ranked = rank_functions(pair, &functions);
	const struct function_pair *most = NULL;
	double furthest = 0;

	ranked_for_each (struct function_pair, function, ranked) {
		struct change change = function_change(pair, function->blamed);
		double moved = whole.new > whole.old ? change.new - change.old : change.old - change.new;

		if (moved > furthest && (change.low > 0 || change.high < 0)) {
			most = function;
			furthest = moved;
		}
	}

	AUTO_FREE char *name = most ? name_function(most) : NULL;
	return name ? xasprintf(", most of all in %s", name) : xstrdup("");
}

static char *blame_callee(const struct pair *pair, const struct figure *figure, struct change whole)
{
	bool counts_calls = figure->metric == COMPARED_CALLS || figure->metric == COMPARED_STATEMENTS;
	const char *name =
		counts_calls ? pair_changed_callee(pair, whole.new > whole.old, figure->metric == COMPARED_STATEMENTS)
			     : NULL;

	return name ? xasprintf(", most of all %s", name) : xstrdup("");
}

static struct short_text spell_figure(const struct figure *figure, double value)
{
	struct short_text count;

	snprintf(count.text, sizeof count.text, "%.4g", value);
	return metrics[unit_of(figure)].type == CELL_NS ? format_duration((uint64_t)fmin(fabs(value), 0x1p63)) : count;
}

static char *describe_change(const struct pair *pair, const struct figure *figure, struct change change)
{
	const struct cohort *cohort = pair->cohort;
	double percent = 100 / change.old;
	AUTO_FREE char *blame =
		figure == cpu_figure ? blame_function(pair, change) : blame_callee(pair, figure, change);
	AUTO_FREE char *size =
		change.old > 0 ? xasprintf(" by %.1f%% (%+.1f%% to %+.1f%%)", fabs(change.new - change.old) * percent,
					   change.low * percent, change.high * percent)
			       : xstrdup("");

	return xasprintf("%s%s%s: %s %s%s, from %s to %s%s", cohort->program ?: "an unknown program",
			 cohort->action ? "'s " : "", cohort->action ?: "", figure->words,
			 change.verdict == CHANGE_WORSE ? "rose" : "fell", size, spell_figure(figure, change.old).text,
			 spell_figure(figure, change.new).text, blame);
}

static const struct column summary_columns[] = {
	{"program", NULL, 0},		{"action", NULL, 0}, {"metric", NULL, 0}, {"verdict", NULL, 0},
	{"sentence", "", COLUMN_PROSE},
};

static size_t add_findings(const struct pair *pair, enum change_verdict verdict, struct rows *out)
{
	size_t found = 0;

	for (const struct figure *figure = figures; figure < figures + ARRAY_SIZE(figures); figure++) {
		struct change change = change_of(pair, figure);

		if (change.verdict != verdict)
			continue;
		AUTO_FREE char *sentence = describe_change(pair, figure, change);
		ROW(out, cell_text(pair->cohort->program), cell_text(pair->cohort->action), cell_text(figure->name),
		    cell_text(change_verdict_name(verdict)), cell_text(sentence));
		found++;
	}
	return found;
}

static void summary_rows(void *state, struct rows *out)
{
	const struct comparison *comparison = state;
	AUTO_FREE void **ranked = tally_ranked(&comparison->pairs);
	size_t found = 0, compared = 0, all = map_count(&comparison->pairs);

	ranked_for_each (struct pair, pair, ranked) {
		found += add_findings(pair, CHANGE_WORSE, out);
		compared += change_of(pair, cpu_figure).verdict != CHANGE_UNKNOWN;
	}
	ranked_for_each (struct pair, pair, ranked)
		found += add_findings(pair, CHANGE_BETTER, out);
	if (!found)
		ROW(out, cell_null(), cell_null(), cell_null(),
		    cell_text(change_verdict_name(compared ? CHANGE_NONE : CHANGE_UNKNOWN)),
		    cell_text(compared ? "no change beyond the noise between runs" : "too few entries to tell"));
	if (compared < all)
		rows_remark(out,
			    "%zu of %zu actions or programs were not compared, as a side has fewer than %d entries.",
			    all - compared, all, LEAST_ENTRIES_COMPARED);
	if (comparison->left_out)
		rows_remark(out, "Partial, unfinished, lossy and handshake entries left out: %" PRIu64 ".",
			    comparison->left_out);
}

/* clang-format off */
#define CHANGE_COLUMNS \
	{"old", "OLD", 0}, \
	{"new", "NEW", 0}, \
	{"change", "CHANGE", 0}, \
	{"change_low", NULL, 0}, \
	{"change_high", NULL, 0}, \
	{"percent", "PCT", 0}, \
	{"low", "LOW", 0}, \
	{"high", "HIGH", 0}, \
	{"verdict", "VERDICT", 0}
#define CHANGE_CELLS(metric, change) \
	metric_mean_cell(metric, (change).old), \
	metric_mean_cell(metric, (change).new), \
	metric_mean_cell(metric, (change).new - (change).old), \
	metric_mean_cell(metric, (change).low), \
	metric_mean_cell(metric, (change).high), \
	cell_percent((change).new - (change).old, (change).old), \
	cell_percent((change).low, (change).old), \
	cell_percent((change).high, (change).old), \
	cell_text(change_verdict_name((change).verdict))
/* clang-format on */

static const struct column action_columns[] = {
	COHORT_GROUP_COLUMNS,
	{"old_entries", "OLD ENTRIES", COLUMN_GROUP},
	{"new_entries", "NEW ENTRIES", COLUMN_GROUP},
	{"metric", "PER ENTRY", 0},
	CHANGE_COLUMNS,
	{"over_limit", "OVER LIMIT", COLUMN_SPARSE},
	{"occurs", NULL, COLUMN_HIDES_ZERO},
};

static void action_rows(void *state, struct rows *out)
{
	const struct comparison *comparison = state;
	AUTO_FREE void **ranked = tally_ranked(&comparison->pairs);

	ranked_for_each (struct pair, pair, ranked) {
		for (const struct figure *figure = figures; figure < figures + ARRAY_SIZE(figures); figure++) {
			struct change change = change_of(pair, figure);

			ROW(out, COHORT_CELLS(pair->cohort), cell_count(pair->sides[SIDE_OLD].elapsed.total),
			    cell_count(pair->sides[SIDE_NEW].elapsed.total), cell_text(figure->name),
			    CHANGE_CELLS(unit_of(figure), change), cell_flag(is_over_limit(comparison->scope, change)),
			    cell_flag(change.old > 0 || change.new > 0));
		}
	}
}

static const struct column function_columns[] = {
	COHORT_GROUP_COLUMNS, {"module", "MODULE", 0},		{"function", "FUNCTION", 0},
	CHANGE_COLUMNS,	      {"self_change", "OWN CHANGE", 0}, {"changed", NULL, COLUMN_HIDES_ZERO},
};

static void function_rows(void *state, struct rows *out)
{
	AUTO_FREE void **pairs = tally_ranked(&((const struct comparison *)state)->pairs);

	ranked_for_each (struct pair, pair, pairs) {
		AUTO_MAP functions = {0};
		AUTO_FREE void **ranked = rank_functions(pair, &functions);

		ranked_for_each (struct function_pair, function, ranked) {
			struct change total = function_change(pair, function->total);
			struct change self = function_change(pair, function->self);
			AUTO_FREE char *name = name_function(function);

			ROW(out, COHORT_CELLS(pair->cohort), cell_text(function->module->name), cell_text(name),
			    CHANGE_CELLS(METRIC_cpu_ns, total), cell_signed_ns(self.new - self.old),
			    cell_flag(is_change(total)));
		}
	}
}

static const struct table tables[] = {
	{
		.name = "compare.summary",
		.title = "WHAT CHANGED SINCE THE BASELINE",
		TABLE_COLUMNS(summary_columns),
		.brief_rows = 30,
		.rows = summary_rows,
	},
	{
		.name = "compare.actions",
		.title = "CHANGES BY ACTION",
		.legend = "LOW to HIGH is the 99% interval of PCT. A verdict needs all of it to lie beyond the noise "
			  "between runs.",
		TABLE_COLUMNS(action_columns),
		.brief_rows = ARRAY_SIZE(figures),
		.brief_groups = 10,
		.rows = action_rows,
	},
	{
		.name = "compare.functions",
		.title = "CHANGES BY FUNCTION",
		.legend = "CPU time per entry in each function and all that it calls, with 99.9% intervals. "
			  "OWN CHANGE leaves its callees out.",
		TABLE_COLUMNS(function_columns),
		.brief_rows = 5,
		.brief_groups = 10,
		.rows = function_rows,
	},
};

const struct analysis compare_report = {
	.collected_by = "rc",
	.sides = SIDES_TWO,
	.state_size = sizeof(struct comparison),
	.open = open_comparison,
	.close = comparison_clear,
	.listener =
		{
			.records = RECORD_BIT(RECORD_ENTRY) | RECORD_BIT(RECORD_SAMPLE) | RECORD_BIT(RECORD_CALL),
			.needs_links = true,
			.event = comparison_take,
			.end_pass = comparison_end_pass,
		},
	.judge = judge,
	ANALYSIS_TABLES(tables),
};
