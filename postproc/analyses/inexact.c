/* Knows what each table's counts are made from. */
#include "postproc/analyses/inexact.h"

#include "formats/base/clock.h"
#include "postproc/replay/replay.h"

#include <fnmatch.h>
#include <string.h>

/* A loss is recorded at the next tick, and a collector that loses records may be late for that. */
#define LOSS_RECORDED_WITHIN_NS (10 * NS_PER_SECOND)

#define ANY_TOTAL NULL

/* The first row that fits a column holds. Percentages and means are not counts, and stay as they are. */
static const struct {
	const char *tables;
	const char *column; /* or ANY_TOTAL: each that adds up, and the rate */
	enum measured measure;
} counts[] = {
	{"ma.sites", ANY_TOTAL, MEASURE_SITES},	   {"ma.cpus", ANY_TOTAL, MEASURE_SITES},
	{"ma.*", ANY_TOTAL, MEASURE_MACROS},	   {"ei.*", ANY_TOTAL, MEASURE_SAMPLES},
	{"ei.*", "*samples", MEASURE_SAMPLES},	   {"rc.waits", ANY_TOTAL, MEASURE_WAITS},
	{"rc.stacks", ANY_TOTAL, MEASURE_WAITS},   {"rc.ledger", ANY_TOTAL, MEASURE_LEDGERS},
	{"rc.*", ANY_TOTAL, MEASURE_ENTRIES},	   {"rc.*", "errors", MEASURE_ENTRIES},
	{"rc.*", "total_cpu_ns", MEASURE_ENTRIES}, {"ea.*", ANY_TOTAL, MEASURE_STEPS},
	{"ea.*", "entries", MEASURE_STEPS},	   {"pr.*", "hits", MEASURE_HITS},
	{"*hosts*", "samples", MEASURE_SAMPLES},   {"*hosts*", "macros", MEASURE_MACROS},
	{"*", "entries", MEASURE_ENTRIES},
};

static bool divides(const struct event *tick, uint64_t time)
{
	return time > tick->time - tick->record->tick.span_ns && time < tick->time;
}

static bool concerns(const struct scope *scope, const struct event *event)
{
	if (event->record->type == RECORD_LOSS)
		return event->time >= scope->from && event->time - LOSS_RECORDED_WITHIN_NS < scope->to;
	return event->selected || !event->context;
}

void inexact_take(struct scope *scope, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (event->record->type == RECORD_TICK && (divides(event, scope->from) || divides(event, scope->to)))
			doubts_add(&scope->doubts, DOUBT_CUT);
		else if (concerns(scope, event))
			doubts_take(&scope->doubts, event->record);
	}
}

/* MEASURES if the column holds no count. */
static enum measured measure_of(const struct table *table, const struct column *column)
{
	const bool adds_up = (column->hints & COLUMN_TOTAL) || strcmp(column->name, "rate") == 0;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (fnmatch(counts[i].tables, table->name, 0) == 0 &&
		    (counts[i].column ? fnmatch(counts[i].column, column->name, 0) == 0 : adds_up))
			return counts[i].measure;
	return MEASURES;
}

static void mark_row(void *receiver, const struct cell *cells)
{
	struct inexact *inexact = receiver;
	const struct table *table = inexact->format.table;

	for (size_t i = 0; i < table->column_count; i++) {
		struct cell *cell = &inexact->cells.items[i];

		*cell = cells[i];
		if (cell->type == CELL_FLAG && strcmp(table->columns[i].name, "estimated") == 0) {
			cell->number = 1;
		} else if (cell->type != CELL_PERCENT && cell_value(*cell) != 0) {
			cell->estimate |= inexact->columns.items[i] == ACCURACY_ESTIMATE;
			cell->lower_bound = !cell->estimate && inexact->columns.items[i] == ACCURACY_LOWER_BOUND;
		}
	}
	inexact->has_rows = true;
	inexact->format.add(inexact->format.receiver, inexact->cells.items);
}

static void pass_remark(void *receiver, const char *text)
{
	rows_remark(&((struct inexact *)receiver)->format, "%s", text);
}

struct rows *inexact_begin_table(struct inexact *inexact, struct scope *scope, const struct rows *format)
{
	const struct table *table = format->table;

	vec_for_each (volume, &scope->replay->volumes)
		if (volume->condition.lost_blocks)
			doubts_add(&scope->doubts, DOUBT_DAMAGED);
	inexact->doubts = scope->doubts;
	inexact->doubts.measures[DOUBT_SAMPLED] = 0; /* an analysis knows which of its rows have weights */
	inexact->format = *format;
	inexact->marking = (struct rows){table, mark_row, pass_remark, inexact};
	inexact->columns.count = inexact->cells.count = inexact->marked = 0;
	inexact->has_rows = false;
	for (size_t i = 0; i < table->column_count && !table->stream; i++) {
		const enum measured measure = measure_of(table, &table->columns[i]);
		const enum accuracy accuracy =
			measure < MEASURES ? doubts_accuracy(&inexact->doubts, measure) : ACCURACY_EXACT;

		*vec_add(&inexact->columns) = accuracy;
		vec_add(&inexact->cells);
		inexact->marked |= accuracy == ACCURACY_EXACT ? 0 : 1U << measure;
	}
	return inexact->marked ? &inexact->marking : &inexact->format;
}

void inexact_end_table(struct inexact *inexact)
{
	for (enum measured measure = 0; measure < MEASURES && inexact->has_rows; measure++) {
		AUTO_FREE char *reasons = doubts_explain(&inexact->doubts, measure);

		if (inexact->marked & 1U << measure)
			rows_remark(&inexact->format, "Counts of %s are %s: %s.", measure_name(measure),
				    doubts_accuracy(&inexact->doubts, measure) == ACCURACY_ESTIMATE
					    ? "estimates (~)"
					    : "lower bounds (>=)",
				    reasons);
	}
}

void inexact_clear(struct inexact *inexact)
{
	free(inexact->columns.items);
	free(inexact->cells.items);
}
