/* How long a steady stream of events is left in the ring. */
#include "collectors/session/pace.h"
#include "tests/unit/unit.h"

TEST(the_pause_is_the_time_in_which_an_eighth_of_the_ring_fills_within_its_limits)
{
	CU_ASSERT_EQUAL(pause_after(0.0625, 20 * NS_PER_MS), 40 * NS_PER_MS);
	CU_ASSERT_EQUAL(pause_after(0.25, 60 * NS_PER_MS), 30 * NS_PER_MS);
	CU_ASSERT_EQUAL(pause_after(0.001, 20 * NS_PER_MS), 100 * NS_PER_MS);
	CU_ASSERT_EQUAL(pause_after(0, 20 * NS_PER_MS), 100 * NS_PER_MS);
	CU_ASSERT_EQUAL(pause_after(0.9, 20 * NS_PER_MS), 20 * NS_PER_MS);
	CU_ASSERT_EQUAL(pause_after(0.01, 0), 20 * NS_PER_MS);
}
