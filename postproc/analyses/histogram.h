/* Logarithmic histograms. Their memory follows the range of the values, and not their number. */
#pragma once

#include <stdint.h>

/* Each doubling has 64 buckets, so values below 128 are exact, and a percentile is within 0.8% of the true one. */
#define HISTOGRAM_BITS 6

/* Empty when zeroed. */
struct histogram {
	uint64_t total; /* of the weights */
	uint64_t min, max;
	double sum;
	uint64_t zeros; /* kept apart from the buckets, or one zero would stretch them down to it */
	uint32_t first, count;
	uint64_t *buckets; /* `count` of them, from number `first` on */
};

static inline uint32_t histogram_bucket(uint64_t value)
{
	unsigned shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	return (shift << HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

void histogram_stretch(struct histogram *histogram, uint32_t bucket);

static inline void histogram_add(struct histogram *histogram, uint64_t value, uint64_t weight)
{
	if (value < histogram->min || !histogram->total)
		histogram->min = value;
	histogram->total += weight;
	if (value == 0) {
		histogram->zeros += weight;
		return;
	}

	uint32_t bucket = histogram_bucket(value);
	if (bucket - histogram->first >= histogram->count)
		histogram_stretch(histogram, bucket);
	histogram->buckets[bucket - histogram->first] += weight;
	histogram->sum += (double)value * (double)weight;
	if (value > histogram->max)
		histogram->max = value;
}

void histogram_merge(struct histogram *into, const struct histogram *from);

/* The weight in a bucket, and in all those below it. */
uint64_t histogram_weight_in(const struct histogram *histogram, uint32_t bucket);
uint64_t histogram_weight_below(const struct histogram *histogram, uint32_t bucket);

/* The bucket that holds the value of that rank, counted from 1. */
uint32_t histogram_bucket_of_rank(const struct histogram *histogram, uint64_t rank);

/* The least value that `percent` of the weight is at or under; TAPE_UNKNOWN for an empty histogram. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

void histogram_clear(struct histogram *histogram);
