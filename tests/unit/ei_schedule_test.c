/* EI's schedules cover every phase. */
#include "collectors/analyses/ei_schedule.h"
#include "formats/base/memory.h"
#include "tests/unit/unit.h"

TEST(the_walk_samples_every_microsecond_of_the_window_once)
{
	static const uint64_t windows_us[] = {20000, 50000, 333333, 1000000};

	for (size_t i = 0; i < ARRAY_SIZE(windows_us); i++) {
		AUTO_FREE bool *sampled = xcalloc(windows_us[i], sizeof *sampled);
		uint64_t distinct = 0;

		for (uint64_t window = 12345; window < 12345 + windows_us[i]; window++) {
			uint64_t offset = walk_offset_us(windows_us[i], window);

			distinct += !sampled[offset];
			sampled[offset] = true;
		}
		CU_ASSERT_EQUAL(distinct, windows_us[i]);
	}
}

TEST(a_short_walk_already_spreads_over_common_periods)
{
	static const uint64_t periods_us[] = {1000, 4000, 10000, 25000, 50000};

	for (size_t i = 0; i < ARRAY_SIZE(periods_us); i++) {
		int in_first_fifth = 0;

		for (uint64_t window = 0; window < 200; window++)
			in_first_fifth +=
				(window * 50000 + walk_offset_us(50000, window)) % periods_us[i] < periods_us[i] / 5;
		CU_ASSERT(in_first_fifth >= 34 && in_first_fifth <= 46);
	}
}

TEST(drawn_periods_avoid_the_nominal_one_and_pairs_keep_its_rate)
{
	static const uint32_t randoms[] = {0, 77777777, UINT32_MAX};

	for (size_t i = 0; i < ARRAY_SIZE(randoms); i++) {
		double slow = 1e9 / (double)drawn_period_ns(1000000, 0, randoms[i]);
		double fast = 1e9 / (double)drawn_period_ns(1000000, 1, randoms[i]);

		CU_ASSERT(slow > 899.9 && slow < 980.1);
		CU_ASSERT_DOUBLE_EQUAL((slow + fast) / 2, 1000, 0.01);
	}
}
