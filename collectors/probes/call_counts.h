/* MA's enter and back rows: exact counts of traced calls, in all and by function. */
#pragma once

#include "collectors/collection/analysis.h"
#include "collectors/probes/catalog.h"

/* Empty when zeroed. */
struct call_counts {
	struct map sums; /* by context and macro */
};

/* Takes the calls out of a tally. MA itself takes the system calls. */
void call_counts_add(struct call_counts *counts, const struct tally *tally, uint32_t context, uint64_t time);

/* Writes the sums, and empties them. */
void call_counts_write(struct call_counts *counts, struct collection *collection, struct catalog *catalog);

void call_counts_clear(struct call_counts *counts);
