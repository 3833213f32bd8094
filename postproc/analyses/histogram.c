/* Grows, merges and reads histograms. */
#include "postproc/analyses/histogram.h"

#include "formats/base/memory.h"
#include "formats/tape/records.h"

#include <math.h>
#include <string.h>

#define STRETCH_STEP 16

void histogram_stretch(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket - bucket % STRETCH_STEP, end = first + STRETCH_STEP;

	if (histogram->count) {
		first = first < histogram->first ? first : histogram->first;
		end = end > histogram->first + histogram->count ? end : histogram->first + histogram->count;
	}

	uint64_t *buckets = xcalloc(end - first, sizeof *buckets);
	if (histogram->count)
		memcpy(buckets + (histogram->first - first), histogram->buckets, histogram->count * sizeof *buckets);
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->count = end - first;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->total)
		return;
	into->min = into->total && into->min < from->min ? into->min : from->min;
	into->max = into->max > from->max ? into->max : from->max;
	into->total += from->total;
	into->zeros += from->zeros;
	into->sum += from->sum;
	if (!from->count)
		return;
	histogram_stretch(into, from->first);
	histogram_stretch(into, from->first + from->count - 1);
	for (uint32_t i = 0; i < from->count; i++)
		into->buckets[from->first - into->first + i] += from->buckets[i];
}

uint64_t histogram_weight_in(const struct histogram *histogram, uint32_t bucket)
{
	if (bucket == 0)
		return histogram->zeros;
	return bucket - histogram->first < histogram->count ? histogram->buckets[bucket - histogram->first] : 0;
}

uint64_t histogram_weight_below(const struct histogram *histogram, uint32_t bucket)
{
	uint64_t weight = bucket ? histogram->zeros : 0;

	for (uint32_t i = 0; i < histogram->count && histogram->first + i < bucket; i++)
		weight += histogram->buckets[i];
	return weight;
}

uint32_t histogram_bucket_of_rank(const struct histogram *histogram, uint64_t rank)
{
	uint64_t weight = histogram->zeros;
	uint32_t bucket = 0;

	for (uint32_t i = 0; i < histogram->count && weight < rank; i++) {
		weight += histogram->buckets[i];
		bucket = histogram->first + i;
	}
	return bucket;
}

static uint64_t middle_of(uint32_t bucket)
{
	unsigned shift = bucket >> HISTOGRAM_BITS ? (bucket >> HISTOGRAM_BITS) - 1 : 0;

	return ((uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	double rank = ceil((double)histogram->total * percent / 100);

	if (!histogram->total)
		return TAPE_UNKNOWN;
	if (rank >= (double)histogram->total)
		return histogram->max;
	if (rank <= 1)
		return histogram->min;

	uint64_t value = middle_of(histogram_bucket_of_rank(histogram, (uint64_t)rank));
	return value < histogram->min ? histogram->min : value > histogram->max ? histogram->max : value;
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){0};
}
