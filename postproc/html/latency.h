/* The page's heat maps: each action's entries, counted by when they began and how long they took. */
#pragma once

#include "formats/base/map.h"
#include "postproc/analyses/analysis.h"
#include "postproc/analyses/tally.h"

/* Its tally weighs its entries. */
struct heat_cell {
	struct tally tally;
	unsigned column, bucket;
};

/* Empty when zeroed. It takes the entries twice: first to size its grid, and then to fill it. */
struct latency {
	struct map groups;
	uint64_t earliest, latest; /* in nanoseconds from the scope's origin */
	uint64_t width;		   /* of a column; 0 in the first pass */
	struct map cells;
};

/* Returns the entry's cell; NULL in the first pass, and for an entry that is left out. */
const struct heat_cell *latency_take(struct latency *latency, const struct scope *scope, const struct event *event);

/* Returns whether it needs another pass. */
bool latency_end_pass(struct latency *latency);

/* Writes a JSON object. */
void latency_write(const struct latency *latency, FILE *out);

void latency_clear(struct latency *latency);
