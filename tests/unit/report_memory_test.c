/* A tape's stacks take memory only in a report that looks into them. */
#include "postproc/replay/replay.h"
#include "tests/unit/report_fixture.h"

static void ignore_events(void *taker, struct event *events, size_t count)
{
	(void)taker, (void)events, (void)count;
}

REPORT_TEST(stacks_are_made_only_for_events_that_are_looked_into)
{
	const uint64_t samples = RECORD_BIT(RECORD_SAMPLE);
	struct replay replay = {0};
	struct error err;

	script_begin((struct plot){.analyses = "ei"});
	script_samples(2, START, REQUEST("GET /"), "main serve parse", 1000);
	script_samples(2, START, REQUEST("GET /"), "main serve reply", 1000);
	script_stack("main never sampled");
	script_end();
	CU_ASSERT_EQUAL(replay_add(&replay, "t.rta", false, &err) ?: replay_prepare(&replay, &err), 0);

	const size_t unknowns = replay.catalog.stacks.count;
	CU_ASSERT_EQUAL(replay_pass(&replay, &(struct player){samples, ignore_events, NULL, samples}, &err), 0);
	CU_ASSERT_EQUAL(replay.catalog.stacks.count, unknowns);
	CU_ASSERT_EQUAL(replay_pass(&replay, &(struct player){samples, ignore_events, NULL, 0}, &err), 0);
	CU_ASSERT_EQUAL(replay.catalog.stacks.count, unknowns + 4);
	replay_clear(&replay);
}
