/* When the collector takes fewer connections, and when it takes them all again. */
#include "collectors/session/overload.h"
#include "formats/base/clock.h"
#include "tests/unit/unit.h"

#define PASS_NS (20 * NS_PER_MS)

/* Passes over a ring that `load` would fill to that share each time, were every connection taken. */
static void run(struct overload *overload, uint64_t *now, double load, unsigned seconds)
{
	for (const uint64_t end = *now + seconds * NS_PER_SECOND; *now < end; *now += PASS_NS) {
		const double share = load / (1 << overload->halvings);

		overload_step(overload, (struct ring_pass){*now, *now + PASS_NS, share < 1 ? share : 1, share > 0.5});
	}
}

TEST(a_load_that_lasts_is_thinned_until_it_fits_and_restored_when_it_goes)
{
	struct overload overload = {0};
	uint64_t now = NS_PER_SECOND;

	run(&overload, &now, 0.4, 10);
	CU_ASSERT_EQUAL(overload.halvings, 0);
	run(&overload, &now, 3, 1);
	CU_ASSERT_EQUAL(overload.halvings, 3);
	run(&overload, &now, 3, 60);
	CU_ASSERT_EQUAL(overload.halvings, 3);
	run(&overload, &now, 0.1, 16);
	CU_ASSERT_EQUAL(overload.halvings, 0);
}

TEST(one_stall_of_the_collector_changes_nothing)
{
	struct overload overload = {0};

	CU_ASSERT_FALSE(overload_step(&overload, (struct ring_pass){NS_PER_SECOND, 2 * NS_PER_SECOND, 1, true}));
	CU_ASSERT_FALSE(overload_step(&overload, (struct ring_pass){2 * NS_PER_SECOND, 3 * NS_PER_SECOND, 0.1, false}));
	CU_ASSERT_FALSE(overload_step(&overload, (struct ring_pass){3 * NS_PER_SECOND, 4 * NS_PER_SECOND, 1, true}));
}
