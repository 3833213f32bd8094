/* The arithmetic of EI's schedules. */
#include "collectors/analyses/ei_schedule.h"

/* Of all strides, this share of the window spreads any number of successive samples most evenly. */
#define GOLDEN_SECTION 0.6180339887
#define LEAST_SKEW 0.02
#define MOST_SKEW 0.10

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

uint64_t walk_stride_us(uint64_t window_us)
{
	uint64_t stride = (uint64_t)((double)window_us * GOLDEN_SECTION);

	while (common_divisor(stride, window_us) != 1)
		stride++;
	return stride;
}

uint64_t walk_offset_us(uint64_t window_us, uint64_t window)
{
	return window % window_us * walk_stride_us(window_us) % window_us;
}

uint64_t drawn_period_ns(uint64_t nominal_ns, uint64_t turn, uint32_t random)
{
	double skew = LEAST_SKEW + (MOST_SKEW - LEAST_SKEW) * random / UINT32_MAX;

	return (uint64_t)((double)nominal_ns / (turn % 2 ? 1 + skew : 1 - skew));
}
