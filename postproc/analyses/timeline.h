/* Bins over time. They widen as the span grows, so their number is bounded without knowing the span in advance. */
#pragma once

#include "postproc/analyses/analysis.h"

struct bin_type {
	size_t size;
	void (*absorb)(void *into, void *from); /* adds `from` to `into`, and frees what `from` holds */
};

/* Empty when zeroed. Its owner frees `bins`. */
struct timeline {
	uint64_t width; /* in nanoseconds */
	uint64_t first; /* the first bin begins `first` widths after the scope's origin */
	size_t count;
	void *bins;
};

/* The bin for `time`, which is zeroed if new, and valid until the next call. */
void *timeline_bin(struct timeline *timeline, const struct bin_type *type, const struct scope *scope, uint64_t time);

/* Widens the bins to those of another timeline of the same scope. */
void timeline_widen(struct timeline *timeline, const struct bin_type *type, uint64_t width);

/* How long the tapes were collecting during a bin. */
double timeline_covered_seconds(const struct timeline *timeline, const struct scope *scope, size_t bin);

/* clang-format off */
#define INTERVAL_COLUMNS \
	{"seconds", "SECONDS", 0}, \
	{"interval_ns", "INTERVAL", COLUMN_COMMON}
#define INTERVAL_CELLS(timeline, bin) \
	cell_real((double)((timeline)->first + (bin)) * (double)(timeline)->width / 1e9), \
	cell_ns((timeline)->width)
/* clang-format on */
