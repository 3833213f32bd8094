/* EA: the entries that were caught, each one's trace and summary, and their averages. */
#include "postproc/analyses/calibration.h"
#include "postproc/analyses/columns.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/tally.h"
#include "postproc/replay/replay.h"

/* The collector gives up on an entry that turns out not to meet its selection, and writes no end for it. */
#define MOST_OPEN_ENTRIES 4096

struct macro_use {
	const char *macro;
	uint64_t count, errors, elapsed_ns;
};

struct trace {
	const struct run *run;
	const struct volume *first_volume;
	const struct context *context;
	uint64_t entry, time, flags, steps, lost;
	uint64_t elapsed_ns, cpu_ns; /* TAPE_UNKNOWN if the tape ends first */
	bool selected;
	VEC(struct macro_use) uses;
};

struct trace_key {
	const struct run *run;
	uint64_t entry;
};

struct traces {
	const struct scope *scope;
	struct map open;   /* those with no end so far */
	struct map caught; /* those that ended, and are selected */
	const struct volume *volume;
	struct trace_key last_stepped; /* in that volume */
	struct calibration calibration;
};

static void open_traces(void *state, const struct scope *scope)
{
	((struct traces *)state)->scope = scope;
}

static void forget(struct map *map, struct trace *trace)
{
	free(trace->uses.items);
	map_remove(map, trace);
}

static struct trace *open_trace(struct traces *traces, const struct event *event, uint64_t entry)
{
	bool added;
	struct trace *trace = map_get(&traces->open, &(struct trace_key){event->run, entry}, sizeof(struct trace_key),
				      sizeof *trace, &added);

	if (added)
		*trace = (struct trace){
			.run = event->run,
			.first_volume = event->volume,
			.entry = entry,
			.time = event->time,
			.elapsed_ns = TAPE_UNKNOWN,
			.cpu_ns = TAPE_UNKNOWN,
		};
	/* The action may be known only from a later record on. */
	trace->context = event->context;
	trace->selected = event->selected;
	if (map_count(&traces->open) > MOST_OPEN_ENTRIES)
		forget(&traces->open, map_first(&traces->open));
	return trace;
}

static int by_count(const void *a, const void *b)
{
	const struct macro_use *x = a, *y = b;

	return COMPARE(y->count, x->count) ?: compare_text(x->macro, y->macro);
}

static void end_trace(struct traces *traces, struct trace *trace)
{
	bool added = false;
	struct trace *kept = trace->selected ? map_get(&traces->caught, map_key(trace), sizeof(struct trace_key),
						       sizeof *kept, &added)
					     : NULL;

	if (added) {
		sort_items(trace->uses.items, trace->uses.count, sizeof *trace->uses.items, by_count);
		*kept = *trace;
		trace->uses.items = NULL;
	}
	forget(&traces->open, trace);
}

/* Where the tape stops short, the entry that it was tracing is an entry too. */
static void leave_volume(struct traces *traces)
{
	struct trace *trace = map_find(&traces->open, &traces->last_stepped, sizeof traces->last_stepped);

	if (trace && replay_stops_short(traces->scope->replay, traces->volume)) {
		trace->flags |= ENTRY_UNFINISHED;
		end_trace(traces, trace);
	}
}

static void take_step(struct traces *traces, const struct event *event)
{
	const struct record_step *step = &event->record->step;
	struct trace *trace = open_trace(traces, event, step->entry);
	struct macro_use *use = NULL;

	vec_for_each (known, &trace->uses) {
		if (known->macro == event->macro) {
			use = known;
			break;
		}
	}
	use = use ? use : vec_add(&trace->uses);
	use->macro = event->macro;
	use->count++;
	use->errors += step->error != 0;
	use->elapsed_ns += step->elapsed_ns == TAPE_UNKNOWN ? 0 : step->elapsed_ns;
	trace->steps++;
	traces->last_stepped = (struct trace_key){event->run, step->entry};
}

static void take_end(struct traces *traces, const struct event *event)
{
	const struct record_caught *caught = &event->record->caught;
	struct trace *trace = open_trace(traces, event, caught->entry);

	trace->time = event->time;
	trace->flags = caught->flags | (caught->lost ? ENTRY_LOSSY : 0);
	trace->elapsed_ns = caught->elapsed_ns;
	trace->cpu_ns = caught->cpu_ns;
	trace->lost = caught->lost;
	end_trace(traces, trace);
}

static void take_event(void *state, const struct event *event)
{
	struct traces *traces = state;

	if (calibration_take(&traces->calibration, event))
		return;
	if (event->volume != traces->volume)
		leave_volume(traces);
	traces->volume = event->volume;
	if (event->record->type == RECORD_STEP)
		take_step(traces, event);
	else
		take_end(traces, event);
}

static bool end_pass(void *state)
{
	struct traces *traces = state;

	leave_volume(traces);
	map_for_each (struct trace, trace, &traces->caught) {
		const struct volume *volume = trace->first_volume;

		if (trace->time < volume->begin && replay_starts_late(traces->scope->replay, volume))
			trace->flags |= ENTRY_PARTIAL;
	}
	return false;
}

static void close_traces(void *state)
{
	struct traces *traces = state;

	map_for_each (struct trace, trace, &traces->open)
		forget(&traces->open, trace);
	map_for_each (struct trace, trace, &traces->caught)
		forget(&traces->caught, trace);
}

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
	.open = open_traces,
	.close = close_traces,
	.listener =
		{
			.records = RECORD_BIT(RECORD_STEP) | RECORD_BIT(RECORD_CAUGHT) | RECORD_BIT(RECORD_CALIBRATION),
			.unselected = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	ANALYSIS_TABLES(tables),
};
