/* EA's tables: the entries that were caught, each one's trace and summary, and their averages. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/ea_gather.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tally.h"

static const struct column entry_columns[] = {
	{"entry", "ENTRY", 0},
	TIME_COLUMNS("SECONDS", "HOST"),
	COHORT_COLUMNS,
	{"pid", "PID", COLUMN_COMMON},
	{"owner", "OWNER", COLUMN_COMMON},
	{"peer", "PEER", COLUMN_COMMON | COLUMN_SPARSE},
	{"macros", "MACROS", 0},
	{"elapsed_ns", "ELAPSED", 0},
	{"cpu_ns", "CPU", 0},
	{"probes_ns", "PROBES", COLUMN_SPARSE},
	{"lost", "LOST", COLUMN_SPARSE},
	{"marks", "MARKS", COLUMN_SPARSE},
};

static struct cell cell_probes(const struct traces *traces, const struct trace *trace)
{
	double added_ns = 0;

	vec_for_each (use, &trace->uses)
		added_ns += (double)use->count *
			    calibration_each_ns(&traces->calibration,
						is_enter_or_back(use->macro) ? PROBE_FUNCTION : PROBE_TRACED_MACRO);
	return cell_estimate(cell_signed_ns(added_ns), true);
}

static void entry_rows(void *state, struct rows *out)
{
	const struct traces *traces = state;

	map_for_each (struct trace, trace, &traces->caught) {
		const struct context *context = trace->context;

		ROW(out, cell_id(trace->entry), TIME_CELLS(traces->scope, trace->run, trace->time),
		    COHORT_CELLS(context->cohort), cell_nonzero_id(context->pid), cell_text(context->cohort->owner),
		    cell_text(context->peer), cell_count(trace->steps), cell_ns(trace->elapsed_ns),
		    cell_ns(trace->cpu_ns), cell_probes(traces, trace), cell_count(trace->lost),
		    cell_text(MARKS(trace->flags)));
	}
	if (map_count(&traces->caught))
		calibration_remark(&traces->calibration, PROBE_TRACED_MACRO, out);
}

/* clang-format off */
#define TRACE_COLUMNS \
	{"entry", "TRANSACTION", COLUMN_GROUP}, \
	COHORT_GROUP_COLUMNS, \
	{"marks", "MARKS", COLUMN_GROUP | COLUMN_SPARSE}
#define TRACE_CELLS(trace) \
	cell_id((trace)->entry), \
	COHORT_CELLS((trace)->context->cohort), \
	cell_text(MARKS((trace)->flags))
/* clang-format on */

static const struct column step_columns[] = {
	TRACE_COLUMNS,
	TIME_COLUMNS(NULL, NULL),
	{"tid", "TID", COLUMN_COMMON},
	{"nest", "NEST", 0},
	CALL_SITE_COLUMNS("OBJECT", NULL),
	{"macro", "MACRO", 0},
	{"parameters", "PARAMETERS", COLUMN_WRAPS},
	{"result", "RESULT", 0},
	{"error", "ERROR", COLUMN_SPARSE},
	{"elapsed_ns", "TIME", 0},
};

static struct cell cell_result(const struct event *event)
{
	static const char *const giving_addresses[] = {"mmap", "mremap", "brk", "shmat", "ia32:mmap2"};
	const struct record_step *step = &event->record->step;
	bool is_address = step->result > UINT32_MAX && is_enter_or_back(event->macro);

	if (!step->returned)
		return cell_null();
	for (size_t i = 0; step->result > 0 && i < ARRAY_SIZE(giving_addresses); i++)
		is_address |= !compare_text(event->macro, giving_addresses[i]);
	return is_address ? cell_number(CELL_POINTER, step->result) : cell_signed(step->result);
}

static void stream_step(void *state, const struct event *event, struct rows *out)
{
	const struct traces *traces = state;
	const struct record_step *step = &event->record->step;

	if (event->record->type != RECORD_STEP)
		return;
	const struct trace *trace =
		map_find(&traces->caught, &(struct trace_key){event->run, step->entry}, sizeof(struct trace_key));
	if (!trace)
		return;

	const struct frame *site = macro_site(event);
	ROW(out, TRACE_CELLS(trace), TIME_CELLS(traces->scope, event->run, event->time), cell_nonzero_id(step->tid),
	    cell_count(step->nest), CALL_SITE_CELLS(site), cell_text(event->macro), cell_text(step->parameters),
	    cell_result(event), cell_text(event_text(event, step->error)), cell_ns(step->elapsed_ns));
}

static const struct column summary_columns[] = {
	TRACE_COLUMNS,
	{"run", NULL, 0},
	{"entry_cpu_ns", "CPU", COLUMN_GROUP},
	{"entry_elapsed_ns", "ELAPSED", COLUMN_GROUP},
	{"macro", "MACRO", 0},
	{"count", "ISSUED", COLUMN_TOTAL},
	{"percent", "PERCENT", COLUMN_TOTAL},
	{"cumulative", "CUM", 0},
	{"errors", "ERRORS", COLUMN_TOTAL | COLUMN_SPARSE},
	{"elapsed_ns", "TIME", 0},
};

static void summary_rows(void *state, struct rows *out)
{
	const struct traces *traces = state;

	map_for_each (struct trace, trace, &traces->caught) {
		double so_far = 0;

		vec_for_each (use, &trace->uses)
			ROW(out, TRACE_CELLS(trace), cell_text(trace->run->name), cell_ns(trace->cpu_ns),
			    cell_ns(trace->elapsed_ns), cell_text(use->macro), cell_count(use->count),
			    cell_percent(use->count, trace->steps), cell_percent(so_far += use->count, trace->steps),
			    cell_count(use->errors), cell_ns(use->elapsed_ns));
	}
}

/* Its tally counts the entries averaged. */
struct average {
	struct tally tally;
	const struct cohort *cohort;
	uint64_t left_out, steps;
	double cpu_ns, elapsed_ns;
};

struct average_use {
	struct tally tally;
	double elapsed_ns;
};

static void add_to_average(struct average *average, struct map *uses, const struct trace *trace)
{
	tally_merge(&average->tally, (struct tally){.count = 1, .weight = 1});
	average->steps += trace->steps;
	average->cpu_ns += (double)trace->cpu_ns;
	average->elapsed_ns += (double)trace->elapsed_ns;
	vec_for_each (use, &trace->uses) {
		struct average_use *sum = tally_add(uses, KEY(average, use->macro), sizeof *sum,
						    (struct tally){.count = use->count, .weight = (double)use->count});

		sum->elapsed_ns += (double)use->elapsed_ns;
	}
}

static const struct column average_columns[] = {
	COHORT_GROUP_COLUMNS,
	{"entries", "ENTRIES", COLUMN_GROUP},
	{"left_out", "LEFT OUT", COLUMN_GROUP | COLUMN_SPARSE},
	{"entry_cpu_ns", "AVG CPU", COLUMN_GROUP},
	{"entry_elapsed_ns", "AVG ELAPSED", COLUMN_GROUP},
	{"macro", "MACRO", 0},
	{"count", "ISSUED", COLUMN_TOTAL},
	{"avg", "PER ENTRY", COLUMN_TOTAL},
	{"percent", "PERCENT", COLUMN_TOTAL},
	{"avg_ns", "TIME EACH", 0},
};

static void average_rows(void *state, struct rows *out)
{
	const struct traces *traces = state;
	AUTO_MAP averages = {0};
	AUTO_MAP uses = {0};
	uint64_t left_out = 0;

	map_for_each (struct trace, trace, &traces->caught) {
		struct average *average = tally_get(&averages, COHORT_KEY(trace->context->cohort), sizeof *average);
		bool skewing = trace->flags & ENTRY_SKEWING;

		average->cohort = trace->context->cohort;
		average->left_out += skewing;
		left_out += skewing;
		if (!skewing)
			add_to_average(average, &uses, trace);
	}

	AUTO_FREE void **ranked = tally_ranked_in_groups(&uses);
	ranked_for_each (struct average_use, use, ranked) {
		const struct average *average = tally_part(use, 0);
		double entries = average->tally.weight;

		ROW(out, COHORT_CELLS(average->cohort), cell_count(average->tally.count), cell_count(average->left_out),
		    cell_signed_ns(average->cpu_ns / entries), cell_signed_ns(average->elapsed_ns / entries),
		    cell_text(tally_part(use, 1)), cell_count(use->tally.count), cell_ratio(use->tally.weight, entries),
		    cell_percent(use->tally.weight, average->steps),
		    cell_signed_ns(use->elapsed_ns / use->tally.weight));
	}
	if (left_out)
		rows_remark(out, "Marked entries are left out of the averages: %zu of %zu.", (size_t)left_out,
			    map_count(&traces->caught));
}

static const struct table tables[] = {
	{
		.name = "ea.entries",
		.title = "EA: ENTRIES CAUGHT",
		TABLE_COLUMNS(entry_columns),
		.brief_rows = 8,
		.rows = entry_rows,
	},
	{
		.name = "ea.trace",
		.title = "EA: ENTRY TRACE",
		.legend = "A macro with no RESULT did not return. " RUNTIME_LEGEND,
		TABLE_COLUMNS(step_columns),
		.brief_rows = 25,
		.brief_groups = 2,
		.stream = stream_step,
	},
	{
		.name = "ea.summary",
		.title = "EA: TRANSACTION SUMMARY",
		TABLE_COLUMNS(summary_columns),
		.brief_rows = 10,
		.brief_groups = 2,
		.rows = summary_rows,
	},
	{
		.name = "ea.averages",
		.title = "EA: AVERAGES",
		TABLE_COLUMNS(average_columns),
		.brief_rows = 6,
		.brief_groups = 4,
		.rows = average_rows,
	},
};

const struct analysis ea_report = {
	.collected_by = "ea",
	.state_size = sizeof(struct traces),
	.open = ea_gather_open,
	.close = ea_gather_close,
	.listener =
		{
			.records = RECORD_BIT(RECORD_STEP) | RECORD_BIT(RECORD_CAUGHT) | RECORD_BIT(RECORD_CALIBRATION),
			.unselected = true,
			.event = ea_gather_take,
			.end_pass = ea_gather_end_pass,
		},
	ANALYSIS_TABLES(tables),
};
