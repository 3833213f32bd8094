/* Decides how far to thin each analysis's sampling, and how long the hooks may work, to stay within a budget of CPU. */
#pragma once

#include <stdbool.h>

#define GOVERNED_MAX 8

/* Costs are fractions of one CPU. Ready when its first three are set, and the rest is zero. */
struct governor {
	double budget;
	bool may_rest; /* the hooks on macros can work in shifts */
	double duty;   /* the share of the time that they are to be attached: 1 at first */
	struct governed {
		double rate, cost; /* of its sampled records in the last second; the caller sets these three */
		bool hooked;	   /* they come from those hooks */
		unsigned halvings; /* it is to take one sample in 2 to this power */
	} analyses[GOVERNED_MAX];
	double fixed;		/* the cost that is not in those records, smoothed */
	double full_duty_cost;	/* what the hooks and their records would cost with no rests */
	unsigned seconds, calm; /* in all, and in a row with room to spare */
};

/* A second's costs. */
struct governor_reading {
	double total;
	double hooks;	 /* the part that is the hooks on macros, and their records that no analysis samples */
	double attached; /* the share of the second that they were */
};

/* Call it each second. Returns false if the budget is exceeded, and neither thinning nor rests can help. */
bool governor_step(struct governor *governor, struct governor_reading reading);
