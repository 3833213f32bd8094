/* Which records cast doubt on which counts. A loss that this build does not know touches all that it could. */
#include "formats/tape/accuracy.h"

#include "formats/base/memory.h"

#include <stdbool.h>
#include <string.h>

#define BIT(measure) (1U << (measure))
#define ALL_MEASURES (BIT(MEASURES) - 1)
#define SUMS_OF_A_SECOND (BIT(MEASURE_MACROS) | BIT(MEASURE_SITES) | BIT(MEASURE_LEDGERS))
#define SEEN_BY_MA (BIT(MEASURE_MACROS) | BIT(MEASURE_SITES))

/* A run that ends in its first rest has only this note to show that the hooks were off. */
#define SHIFTS_NOTE "To hold --budget, the hooks on macros worked in short shifts"
/* Version 0.1.0 saw requests through those hooks too, and its note says so. */
#define SHIFTS_OF_REQUESTS "Counts of macros and requests"

static const struct {
	const char *name, *analysis;
} measures[MEASURES] = {
	[MEASURE_SAMPLES] = {"samples", "ei"},	   [MEASURE_MACROS] = {"macros", "ma"},
	[MEASURE_SITES] = {"call sites", "ma"},	   [MEASURE_ENTRIES] = {"entries", "rc"},
	[MEASURE_WAITS] = {"waits", "rc"},	   [MEASURE_LEDGERS] = {"CPU ledgers", "rc"},
	[MEASURE_STEPS] = {"traced macros", "ea"}, [MEASURE_HITS] = {"hits of watchpoints", "pr"},
};

/* Losses that touch less than their whole analysis, by how their cause begins. */
static const struct {
	const char *cause;
	unsigned measures;
} narrow_losses[] = {
	{"mappings:", 0},
	{"call sites:", BIT(MEASURE_SITES)},
	{"counted macros:", BIT(MEASURE_MACROS)},
	{"stacks of waits:", BIT(MEASURE_WAITS)},
	{"CPU ledgers:", BIT(MEASURE_LEDGERS)},
};

static bool begins_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static unsigned measures_lost(const struct record_loss *loss)
{
	unsigned touched = 0;

	for (size_t i = 0; i < ARRAY_SIZE(narrow_losses); i++)
		if (begins_with(loss->cause, narrow_losses[i].cause))
			return narrow_losses[i].measures;
	for (enum measured measure = 0; measure < MEASURES; measure++)
		touched |= strcmp(loss->analysis, measures[measure].analysis) == 0 ? BIT(measure) : 0;
	return touched ?: ALL_MEASURES;
}

void doubts_take(struct doubts *doubts, const struct record *record)
{
	switch (record->type) {
	case RECORD_LOSS:
		doubts->measures[DOUBT_LOST] |= record->loss.count ? measures_lost(&record->loss) : 0;
		break;
	case RECORD_NOTE:
		if (begins_with(record->note.text, SHIFTS_NOTE))
			doubts->measures[DOUBT_RESTED] |= SEEN_BY_MA;
		if (strstr(record->note.text, SHIFTS_OF_REQUESTS))
			doubts->measures[DOUBT_RESTED] |= BIT(MEASURE_ENTRIES) | BIT(MEASURE_WAITS);
		break;
	case RECORD_SETTING:
		if (strcmp(record->setting.name, "shifts.weight") == 0 && record->setting.value != 1)
			doubts->measures[DOUBT_RESTED] |= SEEN_BY_MA;
		if (strcmp(record->setting.name, "connections.weight") == 0 && record->setting.value != 1)
			doubts->measures[DOUBT_SAMPLED] |= BIT(MEASURE_ENTRIES) | BIT(MEASURE_WAITS);
		break;
	case RECORD_TALLY:
		doubts->measures[DOUBT_RESTED] |= record->tally.estimated ? BIT(MEASURE_MACROS) : 0;
		break;
	case RECORD_SITE:
		doubts->measures[DOUBT_SAMPLED] |=
			record->site.weight > (record->site.samples ?: 1) ? BIT(MEASURE_SITES) : 0;
		break;
	case RECORD_ENTRY:
		doubts->measures[DOUBT_SAMPLED] |= record->entry.weight > 1 ? BIT(MEASURE_ENTRIES) : 0;
		break;
	case RECORD_WAIT:
		if (record->wait.weight > 1 || record->wait.entry_weight > 1)
			doubts->measures[DOUBT_SAMPLED] |= BIT(MEASURE_WAITS);
		break;
	default:
		break;
	}
}

void doubts_add(struct doubts *doubts, enum doubt doubt)
{
	doubts->measures[doubt] |= doubt == DOUBT_CUT ? SUMS_OF_A_SECOND : ALL_MEASURES;
}

enum accuracy doubts_accuracy(const struct doubts *doubts, enum measured measure)
{
	const unsigned *touched = doubts->measures;

	if ((touched[DOUBT_RESTED] | touched[DOUBT_SAMPLED] | touched[DOUBT_CUT]) & BIT(measure))
		return ACCURACY_ESTIMATE;
	return (touched[DOUBT_LOST] | touched[DOUBT_DAMAGED]) & BIT(measure) ? ACCURACY_LOWER_BOUND : ACCURACY_EXACT;
}

char *doubts_explain(const struct doubts *doubts, enum measured measure)
{
	static const char *const reasons[DOUBTS] = {
		[DOUBT_LOST] = "the collector lost records",
		[DOUBT_DAMAGED] = "blocks of the tape are damaged",
		[DOUBT_RESTED] = "the hooks rested to hold --budget, and what happened only then is missing",
		[DOUBT_SAMPLED] = "some records stand for others that were not kept",
		[DOUBT_CUT] = "they are summed by the second, and --from or --to divides one",
	};
	char *clause = NULL;

	for (enum doubt doubt = 0; doubt < DOUBTS; doubt++) {
		if (doubts->measures[doubt] & BIT(measure)) {
			AUTO_FREE char *earlier = clause;

			clause = xasprintf("%s%s%s", earlier ?: "", earlier ? "; " : "", reasons[doubt]);
		}
	}
	return clause;
}

const char *measure_name(enum measured measure)
{
	return measures[measure].name;
}

const char *measure_analysis(enum measured measure)
{
	return measures[measure].analysis;
}

const char *accuracy_name(enum accuracy accuracy)
{
	static const char *const names[] = {"exact", "lower bound", "estimate"};

	return names[accuracy];
}

const char *accuracy_mark(enum accuracy accuracy)
{
	static const char *const marks[] = {"", ">=", "~"};

	return marks[accuracy];
}
