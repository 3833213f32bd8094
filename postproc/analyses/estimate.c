/* Batch means and Welch's interval. */
#include "postproc/analyses/estimate.h"

#include <math.h>

struct estimate estimate_from_batches(const double *sums, const double *weights, size_t count)
{
	double sum = 0, weight = 0, squares = 0, batches = (double)count;

	for (size_t i = 0; i < count; i++) {
		sum += sums[i];
		weight += weights[i];
	}
	if (weight <= 0)
		return (struct estimate){NAN, NAN, 0};

	double mean = sum / weight;
	for (size_t i = 0; i < count; i++)
		squares += pow(sums[i] - mean * weights[i], 2);
	return (struct estimate){mean, count > 1 ? squares * batches / (batches - 1) / (weight * weight) : NAN,
				 batches - 1};
}

/* Student's quantile from the normal one, by the first terms of Fisher's expansion. */
static double student(double z, double freedom)
{
	return z + (pow(z, 3) + z) / (4 * freedom) + (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * pow(freedom, 2));
}

struct change change_between(struct estimate old, struct estimate new, double confidence, double noise)
{
	double variance = old.variance + new.variance, difference = new.value - old.value, margin = 0;

	if (isnan(variance) || isnan(difference))
		return (struct change){old.value, new.value, NAN, NAN, CHANGE_UNKNOWN};
	if (variance > 0) {
		double freedom =
			pow(variance, 2) / (pow(old.variance, 2) / old.freedom + pow(new.variance, 2) / new.freedom);

		margin = student(confidence, freedom) * sqrt(variance);
	}

	struct change change = {old.value, new.value, difference - margin, difference + margin, CHANGE_NONE};
	if (change.low > noise)
		change.verdict = CHANGE_WORSE;
	else if (change.high < -noise)
		change.verdict = CHANGE_BETTER;
	return change;
}

const char *change_verdict_name(enum change_verdict verdict)
{
	static const char *const names[] = {"too few to tell", "no change", "better", "worse"};

	return names[verdict];
}
