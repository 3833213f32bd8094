/* Decides whether a count that is made from a tape's records is exact. Every report and `top` ask here. */
#pragma once

#include "formats/tape/records.h"

/* What a count is made from. */
enum measured {
	MEASURE_SAMPLES,
	MEASURE_MACROS,
	MEASURE_SITES,
	MEASURE_ENTRIES,
	MEASURE_WAITS,
	MEASURE_LEDGERS,
	MEASURE_STEPS,
	MEASURE_HITS,
	MEASURES,
};

/* Why it may not be exact. */
enum doubt {
	DOUBT_LOST,    /* the collector lost records */
	DOUBT_DAMAGED, /* the tape did */
	DOUBT_RESTED,  /* the hooks were off for part of the time */
	DOUBT_SAMPLED, /* some records stand for others that were not kept */
	DOUBT_CUT,     /* a limit of time falls within a record that sums up a second */
	DOUBTS,
};

enum accuracy {
	ACCURACY_EXACT,
	ACCURACY_LOWER_BOUND,
	ACCURACY_ESTIMATE,
};

/* Free of doubt when zeroed. */
struct doubts {
	unsigned measures[DOUBTS]; /* a bit for each that the doubt touches */
};

/* Looks for a reason for doubt in a record of any type. */
void doubts_take(struct doubts *doubts, const struct record *record);

/* For what no record shows: DOUBT_DAMAGED and DOUBT_CUT. */
void doubts_add(struct doubts *doubts, enum doubt doubt);

enum accuracy doubts_accuracy(const struct doubts *doubts, enum measured measure);

/* The reasons, in a clause that the caller frees; NULL if there is none. */
char *doubts_explain(const struct doubts *doubts, enum measured measure);

/* In the plural, such as "call sites". */
const char *measure_name(enum measured measure);

/* The analysis that collects it, such as "ma". */
const char *measure_analysis(enum measured measure);

const char *accuracy_name(enum accuracy accuracy);

/* What people see before such a figure: nothing, ">=" or "~". */
const char *accuracy_mark(enum accuracy accuracy);
