/* Decides how far to thin each analysis's sampling, so that collecting stays within a budget of CPU. */
#pragma once

#include <stdbool.h>

#define GOVERNED_MAX 8

/* Costs are fractions of one CPU. Ready when `budget` is set, and the rest is zero. */
struct governor {
	double budget;
	struct governed {
		double rate, cost; /* of its sampled records in the last second; the caller sets both */
		unsigned halvings; /* it is to take one sample in 2 to this power */
	} analyses[GOVERNED_MAX];
	double rest;		/* the cost that is not in those records, smoothed */
	unsigned seconds, calm; /* in all, and in a row with room to spare */
};

/* Call it each second with that second's whole cost. Returns false if the budget is exceeded, and thinning cannot help.
 */
bool governor_step(struct governor *governor, double total);
