/* Figures with their uncertainty, and what a difference between two of them shows. */
#pragma once

#include <stddef.h>

struct estimate {
	double value;
	double variance; /* NAN if there is too little to go on */
	double freedom;	 /* the degrees of freedom of that variance */
};

/*
 * The mean sums[i] / weights[i] over batches of consecutive observations. Neighbouring requests are alike, since they
 * share the machine's state, so it is the spread between batches that shows how far the mean can be trusted.
 */
struct estimate estimate_from_batches(const double *sums, const double *weights, size_t count);

enum change_verdict {
	CHANGE_UNKNOWN,
	CHANGE_NONE,
	CHANGE_BETTER,
	CHANGE_WORSE,
};

struct change {
	double old, new;
	double low, high; /* the interval of new less old; NAN with CHANGE_UNKNOWN */
	enum change_verdict verdict;
};

/* Normal quantiles of two-sided intervals. */
#define CONFIDENCE_99 2.576
#define CONFIDENCE_99_9 3.291

/* Welch's interval. It is a change only if the whole interval lies further than `noise` from zero. Less is better. */
struct change change_between(struct estimate old, struct estimate new, double confidence, double noise);

const char *change_verdict_name(enum change_verdict verdict);
