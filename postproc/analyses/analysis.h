/* An analysis turns events into tables. It knows no output format. A new one is a file here and a row in list.c. */
#pragma once

#include "formats/tape/accuracy.h"
#include "formats/text/selection.h"
#include "postproc/replay/model.h"
#include "postproc/table.h"

struct links;
struct replay;

/* What one report covers. Times are as in struct event. */
struct scope {
	const struct replay *replay;
	const struct selection *selection;
	const struct links *links; /* NULL unless a listener needs them */
	uint64_t origin;	   /* when the earliest run began: tables count their seconds from here */
	uint64_t from, to;	   /* 0 and UINT64_MAX unless the report is cut by time */
	uint64_t interval;	   /* of timelines; 0 lets them choose */
	double fail_over;	   /* the fraction given with --fail-over, or 0 */
	const char *request;	   /* the ID given with --request, or NULL */
	const char *tapes;	   /* as they would be typed, for the commands that findings suggest */

	/* Events that have a context, counted in the first pass. */
	uint64_t events, matched;
	uint64_t orphaned; /* of `events`: those whose context or stack is not on the tape */

	struct doubts doubts; /* of which counts are exact; known after the first pass */
};

/* All that a selection looks at. */
struct subject context_subject(const struct context *context);

/* Says why nothing matched, in a sentence with no full stop that the caller frees; NULL if something did. */
char *scope_explain_emptiness(const struct scope *scope);

static inline bool scope_covers(const struct scope *scope, uint64_t time)
{
	return time >= scope->from && time < scope->to;
}

/* Nanoseconds since the origin, or 0 for a time before it. */
static inline uint64_t scope_offset(const struct scope *scope, uint64_t time)
{
	return time > scope->origin ? time - scope->origin : 0;
}

/* How long the tapes were collecting within the scope, overlaps counted once. Known after the first pass. */
double scope_seconds(const struct scope *scope);

/* Takes events from passes over the tapes. Runs come one after another, each with its volumes in order. */
struct listener {
	uint64_t records;				       /* RECORD_BIT of each type that it takes */
	bool unselected;				       /* it takes events outside the selection too */
	bool needs_links;				       /* see links.h */
	void (*event)(void *state, const struct event *event); /* NULL if only streamed tables need events */
	/* Called after each pass; true asks for another. May be NULL. */
	bool (*end_pass)(void *state);
};

/* Whether an analysis belongs in a report with --baseline, where it takes the events of both sides. */
enum sides {
	SIDES_ONE,
	SIDES_TWO,
	SIDES_EITHER,
};

enum outcome {
	OUTCOME_FINE,
	OUTCOME_UNDECIDED, /* there was too little to compare */
	OUTCOME_WORSE,
};

struct analysis {
	const char *collected_by; /* the collector's analysis that it needs, such as "ei"; NULL for none */
	enum sides sides;
	const struct analysis *state_of; /* if set, it has only tables, which are given that analysis's state */
	/* Its state begins as this many zero bytes, and `open` (may be NULL) prepares it. `scope` outlives it. */
	size_t state_size;
	void (*open)(void *state, const struct scope *scope);
	void (*close)(void *state); /* frees what the state holds; may be NULL */
	struct listener listener;
	enum outcome (*judge)(void *state); /* for --fail-over; may be NULL */
	/* Says why its tables cannot be made, after its last pass. May be NULL. */
	int (*check)(void *state, struct error *err);
	const struct table *tables; /* in the order of the report */
	size_t table_count;
};

#define ANALYSIS_TABLES(array) .tables = (array), .table_count = ARRAY_SIZE(array)

/* Every analysis, in the order of the report; NULL ends it. */
extern const struct analysis *const report_analyses[];
