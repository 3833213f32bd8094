/* The runs themselves: what was selected, for how long, what was lost, and what collecting cost. */
#include "postproc/analyses/calibration.h"
#include "postproc/analyses/tally.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>
#include <string.h>

struct costs {
	uint64_t lost, collector_rss;
	double collector_cpu_ns, probes_cpu_ns;
	struct calibration calibration;
	bool ticked, probes_measured;
};

struct setting {
	struct tally tally; /* counts its records */
	uint64_t changes, first, last, min, max;
};

struct runs {
	const struct scope *scope;
	struct costs *costs; /* by run */
	struct map texts;
	struct map losses;   /* by analysis and cause */
	struct map notes;    /* by analysis and text */
	struct map settings; /* by run and name */
};

static void open_runs(void *state, const struct scope *scope)
{
	struct runs *runs = state;

	runs->scope = scope;
	runs->costs = xcalloc(scope->replay->runs.count, sizeof *runs->costs);
}

static const char *intern(struct runs *runs, const char *text)
{
	return map_key(map_get(&runs->texts, text, strlen(text), 0, NULL));
}

/* A tick that --from or --to cuts through counts in part. */
static void take_tick(const struct scope *scope, struct costs *costs, const struct event *event)
{
	const struct record_tick *tick = &event->record->tick;
	uint64_t begin = event->time - tick->span_ns;
	uint64_t from = begin > scope->from ? begin : scope->from,
		 to = event->time < scope->to ? event->time : scope->to;

	if (from > to)
		return;
	double share = tick->span_ns ? (double)(to - from) / (double)tick->span_ns : 1;
	costs->ticked = true;
	costs->collector_cpu_ns += share * (double)tick->collector_cpu_ns;
	if (tick->probes_cpu_ns != TAPE_UNKNOWN) {
		costs->probes_measured = true;
		costs->probes_cpu_ns += share * (double)tick->probes_cpu_ns;
	}
	if (tick->collector_rss > costs->collector_rss)
		costs->collector_rss = tick->collector_rss;
}

static void take_setting(struct runs *runs, const struct event *event)
{
	uint64_t value = event->record->setting.value;
	struct setting *setting =
		tally_get(&runs->settings, KEY(event->run, intern(runs, event->record->setting.name)), sizeof *setting);

	if (setting->tally.count++ == 0)
		setting->first = setting->min = value;
	else
		setting->changes += value != setting->last;
	setting->last = value;
	setting->min = value < setting->min ? value : setting->min;
	setting->max = value > setting->max ? value : setting->max;
}

static void take_event(void *state, const struct event *event)
{
	struct runs *runs = state;
	const struct record *record = event->record;
	struct costs *costs = &runs->costs[event->run->index];

	if (record->type == RECORD_TICK) {
		take_tick(runs->scope, costs, event);
	} else if (record->type == RECORD_SETTING) {
		take_setting(runs, event);
	} else if (record->type == RECORD_NOTE) {
		tally_add(&runs->notes, KEY(intern(runs, record->note.analysis), intern(runs, record->note.text)),
			  sizeof(struct tally), (struct tally){.count = record->note.count});
	} else if (scope_covers(runs->scope, event->time) && !calibration_take(&costs->calibration, event)) {
		costs->lost += record->loss.count;
		tally_add(&runs->losses, KEY(intern(runs, record->loss.analysis), intern(runs, record->loss.cause)),
			  sizeof(struct tally), (struct tally){.count = record->loss.count});
	}
}

static void close_runs(void *state)
{
	struct runs *runs = state;

	free(runs->costs);
	map_clear(&runs->texts);
	map_clear(&runs->losses);
	map_clear(&runs->notes);
	map_clear(&runs->settings);
}

static const struct column run_columns[] = {
	{"baseline", "BASELINE", COLUMN_SPARSE},
	{"run", NULL, 0},
	{"host", "HOST", 0},
	{"kernel", "KERNEL", 0},
	{"cpus", "CPUS", 0},
	{"version", NULL, 0},
	{"started_ns", "STARTED", 0},
	{"analyses", "ANALYSES", 0},
	{"rate", "EI RATE (HZ)", COLUMN_SPARSE},
	{"selection", "COLLECTED", 0},
	{"report_selection", "REPORTED", COLUMN_SPARSE},
	{"from_seconds", "FROM SECOND", COLUMN_SPARSE},
	{"to_seconds", "TO SECOND", COLUMN_SPARSE},
	{"seconds", "SECONDS", 0},
	{"volumes", "VOLUMES", 0},
	{"missing_volumes", "VOLUMES MISSING", COLUMN_SPARSE},
	{"complete", "COMPLETE", 0},
	{"lost", "RECORDS LOST", 0},
	{"collector_cpu_ns", "COLLECTOR CPU", 0},
	{"probes_cpu_ns", "PROBES' CPU", COLUMN_SPARSE},
	{"cost_percent", "COST, % OF A CPU", 0},
	{"macro_probe_ns", NULL, 0},
	{"traced_probe_ns", NULL, 0},
	{"function_probe_ns", NULL, 0},
	{"collector_rss", "COLLECTOR MEMORY", COLUMN_SPARSE},
};

static struct cell cell_limit(const struct scope *scope, uint64_t time)
{
	return time && time != UINT64_MAX ? cell_real((double)scope_offset(scope, time) / 1e9) : cell_null();
}

static void add_run_row(const struct runs *runs, const struct run *run, struct rows *out)
{
	const struct scope *scope = runs->scope;
	const struct costs *costs = &runs->costs[run->index];
	double covered_ns = (double)replay_covered_ns(scope->replay, run, scope->from, scope->to);
	AUTO_FREE char *selection = selection_describe(scope->selection);
	uint64_t volumes = 0, missing = 0;
	bool whole = !replay_has_empty_volume(scope->replay, run);

	vec_for_each (volume, &scope->replay->volumes) {
		if (volume->run == run) {
			volumes++;
			missing += replay_missing_before(scope->replay, volume);
			whole &= volume_is_whole(volume);
		}
	}
	ROW(out, cell_flag(run->baseline), cell_text(run->name), cell_text(run->host), cell_text(run->kernel),
	    cell_nonzero_id(run->cpus), cell_text(run->version), cell_date(run->started), cell_text(run->analyses),
	    cell_nonzero_id(run->rate), cell_text(run->selection), cell_text(*selection ? selection : NULL),
	    cell_limit(scope, scope->from), cell_limit(scope, scope->to), cell_real(covered_ns / 1e9),
	    cell_count(volumes), cell_count(missing), cell_flag(whole && !missing), cell_count(costs->lost),
	    costs->ticked ? cell_signed_ns(costs->collector_cpu_ns) : cell_null(),
	    costs->probes_measured ? cell_signed_ns(costs->probes_cpu_ns) : cell_null(),
	    cell_percent(costs->collector_cpu_ns + costs->probes_cpu_ns, costs->ticked ? covered_ns : 0),
	    cell_signed_ns(calibration_each_ns(&costs->calibration, PROBE_MACRO)),
	    cell_signed_ns(calibration_each_ns(&costs->calibration, PROBE_TRACED_MACRO)),
	    cell_signed_ns(calibration_each_ns(&costs->calibration, PROBE_FUNCTION)),
	    cell_bytes(costs->ticked ? costs->collector_rss : TAPE_UNKNOWN));
}

static void run_rows(void *state, struct rows *out)
{
	const struct runs *runs = state;

	vec_for_each (run, &runs->scope->replay->runs)
		add_run_row(runs, *run, out);
}

static const struct column note_columns[] = {
	{"analysis", NULL, 0},
	{"text", NULL, 0},
	{"count", NULL, 0},
	{"sentence", "NOTE", COLUMN_PROSE},
};

static void add_note_row(struct rows *out, const char *analysis, const char *text, uint64_t count)
{
	bool needs_no_label = !strcmp(analysis, "run") || !strcmp(analysis, "report") ||
			      !strncasecmp(text, analysis, strlen(analysis));
	AUTO_FREE char *labelled = needs_no_label ? xstrdup(text) : xasprintf("%s: %s", analysis, text);
	AUTO_FREE char *sentence = count ? xasprintf("%s (%" PRIu64 ")", labelled, count) : xstrdup(labelled);

	ROW(out, cell_text(analysis), cell_text(text), cell_count(count ? count : TAPE_UNKNOWN), cell_text(sentence));
}

static void add_report_note(void *out, const char *text)
{
	add_note_row(out, "report", text, 0);
}

static void note_rows(void *state, struct rows *out)
{
	const struct runs *runs = state;
	AUTO_FREE char *emptiness = scope_explain_emptiness(runs->scope);

	if (emptiness)
		add_report_note(out, emptiness);
	replay_describe_faults(runs->scope->replay, add_report_note, out);
	if (runs->scope->orphaned)
		add_note_row(out, "report", "records whose process or stack is not on the tape count as unknown",
			     runs->scope->orphaned);
	map_for_each (struct tally, note, &runs->notes)
		add_note_row(out, tally_part(note, 0), tally_part(note, 1), note->count);
}

static const struct column loss_columns[] = {
	{"analysis", "ANALYSIS", 0},
	{"cause", "CAUSE", 0},
	{"count", "LOST", COLUMN_TOTAL},
};

static void loss_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked(&((const struct runs *)state)->losses);

	ranked_for_each (struct tally, loss, ranked)
		ROW(out, cell_text(tally_part(loss, 0)), cell_text(tally_part(loss, 1)), cell_count(loss->count));
}

static const struct column accuracy_columns[] = {
	{"analysis", "ANALYSIS", 0},
	{"counts", "COUNTS OF", 0},
	{"accuracy", "ACCURACY", 0},
	{"reason", "REASON", COLUMN_WRAPS | COLUMN_SPARSE},
};

static void accuracy_rows(void *state, struct rows *out)
{
	const struct scope *scope = ((const struct runs *)state)->scope;

	for (enum measured measure = 0; measure < MEASURES; measure++) {
		AUTO_FREE char *reason = doubts_explain(&scope->doubts, measure);

		if (replay_collected(scope->replay, measure_analysis(measure)))
			ROW(out, cell_text(measure_analysis(measure)), cell_text(measure_name(measure)),
			    cell_text(accuracy_name(doubts_accuracy(&scope->doubts, measure))), cell_text(reason));
	}
}

static const struct column setting_columns[] = {
	{"run", NULL, 0},	{"host", "HOST", COLUMN_COMMON},
	{"name", "SETTING", 0}, {"changes", "CHANGES", COLUMN_HIDES_ZERO},
	{"first", "FIRST", 0},	{"last", "LAST", 0},
	{"min", "MIN", 0},	{"max", "MAX", 0},
};

static void setting_rows(void *state, struct rows *out)
{
	map_for_each (struct setting, setting, &((const struct runs *)state)->settings) {
		const struct run *run = tally_part(setting, 0);

		ROW(out, cell_text(run->name), cell_text(run->host), cell_text(tally_part(setting, 1)),
		    cell_count(setting->changes), cell_count(setting->first), cell_count(setting->last),
		    cell_count(setting->min), cell_count(setting->max));
	}
}

static const struct column volume_columns[] = {
	{"path", "FILE", COLUMN_PATH},
	{"run", "RUN", COLUMN_COMMON},
	{"host", "HOST", COLUMN_COMMON},
	{"format", "FORMAT", COLUMN_COMMON},
	{"volume", "VOLUME", 0},
	{"from_seconds", "FROM", 0},
	{"to_seconds", "TO", 0},
	{"events", "EVENTS", COLUMN_TOTAL},
	{"good_blocks", "BLOCKS", COLUMN_TOTAL},
	{"lost_blocks", "LOST BLOCKS", COLUMN_TOTAL | COLUMN_SPARSE},
	{"damaged_bytes", "BAD BYTES", COLUMN_TOTAL | COLUMN_SPARSE},
	{"unknown_records", "UNKNOWN", COLUMN_TOTAL | COLUMN_SPARSE},
	{"ending", "ENDING", 0},
	{"verdict", "VERDICT", 0},
};

static void volume_rows(void *state, struct rows *out)
{
	static const char *const endings[] = {[TAPE_UNFINISHED] = NULL, [TAPE_EOV] = "EOV", [TAPE_EOF] = "EOF"};
	const struct scope *scope = ((const struct runs *)state)->scope;

	vec_for_each (volume, &scope->replay->volumes) {
		const struct tape_condition *condition = &volume->condition;
		const char *fault = volume_is_damaged(volume) ? "damaged" : "unfinished";

		ROW(out, cell_text(volume->path), cell_text(volume->run->name), cell_text(volume->run->host),
		    cell_id(condition->version), cell_nonzero_id(condition->volume), cell_limit(scope, volume->begin),
		    cell_limit(scope, volume->end), cell_count(volume->events), cell_count(condition->good_blocks),
		    cell_count(condition->lost_blocks), cell_count(condition->damaged_bytes),
		    cell_count(condition->unknown_records), cell_text(endings[condition->ending]),
		    cell_text(volume_is_whole(volume) ? "whole" : fault));
	}
	vec_for_each (empty, &scope->replay->empty)
		ROW(out, cell_text(empty->path), cell_null(), cell_null(), cell_null(), cell_null(), cell_null(),
		    cell_null(), cell_count(0), cell_count(0), cell_null(), cell_null(), cell_null(), cell_null(),
		    cell_text("empty"));
}

static const struct table tables[] = {
	{
		.name = "run",
		.title = "TXPROF RUN SUMMARY",
		TABLE_COLUMNS(run_columns),
		.brief_rows = 3,
		.upright = true,
		.rows = run_rows,
	},
	{.name = "run.notes", .title = "NOTES", TABLE_COLUMNS(note_columns), .brief_rows = 30, .rows = note_rows},
	{
		.name = "run.losses",
		.title = "RECORDS LOST",
		.legend = "The collector could not keep these records, so the tables below count too few.",
		TABLE_COLUMNS(loss_columns),
		.brief_rows = 20,
		.rows = loss_rows,
	},
	{.name = "run.accuracy",
	 .title = "WHICH COUNTS ARE EXACT",
	 TABLE_COLUMNS(accuracy_columns),
	 .rows = accuracy_rows},
	{
		.name = "run.settings",
		.title = "SETTINGS",
		TABLE_COLUMNS(setting_columns),
		.brief_rows = 10,
		.rows = setting_rows,
	},
	{
		.name = "run.volumes",
		.title = "VOLUMES",
		TABLE_COLUMNS(volume_columns),
		.brief_rows = 8,
		.brief_least = 2,
		.rows = volume_rows,
	},
};

const struct analysis run_report = {
	.sides = SIDES_EITHER,
	.state_size = sizeof(struct runs),
	.open = open_runs,
	.close = close_runs,
	.listener =
		{
			.records = RECORD_BIT(RECORD_TICK) | RECORD_BIT(RECORD_LOSS) | RECORD_BIT(RECORD_NOTE) |
				   RECORD_BIT(RECORD_SETTING) | RECORD_BIT(RECORD_CALIBRATION),
			.unselected = true,
			.event = take_event,
		},
	ANALYSIS_TABLES(tables),
};
