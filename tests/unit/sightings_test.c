/* Which place a wait is given, from where tasks were found. */
#include "collectors/requests/sightings.h"
#include "tests/unit/unit.h"

#define PROCESS 2
#define EVERY 20 /* searches are this far apart */

static void sight(struct sightings *all, uint64_t task, uint32_t place, uint64_t first, uint64_t last)
{
	for (uint64_t time = first; time <= last; time += EVERY)
		sightings_add(all, PROCESS, (struct search_times){time - EVERY, time}, task,
			      &(struct await_stack){.depth = place});
}

static uint32_t just_left(const struct sightings *all, uint64_t from, uint64_t now)
{
	const struct await_stack *stack =
		sightings_just_left(all, PROCESS, (struct search_times){now - EVERY, now}, from);

	return stack ? stack->depth : 0;
}

TEST(a_wait_gets_the_one_place_that_began_and_ended_with_it)
{
	struct sightings all = {0};

	sight(&all, 1, 1, 20, 980);   /* began earlier */
	sight(&all, 2, 2, 100, 1000); /* goes on */
	sight(&all, 3, 3, 120, 980);  /* began later */
	sight(&all, 4, 4, 100, 960);  /* ended earlier */
	CU_ASSERT_EQUAL(just_left(&all, 90, 1000), 0);
	sight(&all, 5, 5, 100, 980);
	sight(&all, 5, 9, 1000, 1000);
	CU_ASSERT_EQUAL(just_left(&all, 90, 1000), 5);
	sight(&all, 6, 6, 100, 980);
	CU_ASSERT_EQUAL(just_left(&all, 90, 1000), 0);
	sightings_clear(&all);
}

TEST(a_long_await_does_not_push_out_the_one_before_it)
{
	struct sightings all = {0};

	sight(&all, 1, 1, 20, 40);
	sight(&all, 1, 2, 60, 6000);

	const struct sighting_list early = sightings_between(&all, PROCESS, 1, 10, 50);
	CU_ASSERT_EQUAL_FATAL(early.count, 2);
	CU_ASSERT_EQUAL(early.items[1].stack->depth, 1);
	CU_ASSERT_EQUAL(sightings_between(&all, PROCESS, 1, 6000, 7000).count, 0);
	sightings_clear(&all);
}
