/* The spread of every metric over some entries. */
#pragma once

#include "postproc/analyses/histogram.h"
#include "postproc/analyses/metrics.h"

/* Most metrics have the same value entry after entry, so a value goes into its histogram only when another follows. */
struct streak {
	uint64_t value;
	uint64_t since; /* the weight of the entries before it */
};

struct figures {
	uint64_t records;
	uint64_t weight; /* the entries that they stand for */
	uint64_t flags;	 /* of any */
	struct streak streaks[METRIC_COUNT];
	struct histogram spreads[METRIC_COUNT];
	uint64_t elapsed_of_max[METRIC_COUNT];
};

struct figures *figures_new(void);
void figures_add(struct figures *figures, const struct record_entry *entry);

/* Completes the spreads, after the last entry. This and figures_free take NULL. */
void figures_finish(struct figures *figures);

void figures_free(struct figures *figures);
