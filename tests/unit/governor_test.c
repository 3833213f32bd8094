/* The governor against a model in which halving a rate halves its cost. */
#include "collectors/session/governor.h"
#include "tests/unit/unit.h"

#define BUDGET 0.02

struct load {
	double fixed;
	double rates[2], costs[2]; /* with no thinning */
};

struct outcome {
	double total;	  /* in the last second */
	unsigned changes; /* seconds in which a rate changed */
	bool attainable;
};

static struct outcome run_for(struct governor *governor, struct load load, int seconds)
{
	struct outcome outcome = {0};

	while (seconds--) {
		struct governed *analyses = governor->analyses;
		unsigned before[2] = {analyses[0].halvings, analyses[1].halvings};

		outcome.total = load.fixed;
		for (int i = 0; i < 2; i++) {
			analyses[i].rate = load.rates[i] / (1 << before[i]);
			outcome.total += analyses[i].cost = load.costs[i] / (1 << before[i]);
		}
		outcome.attainable = governor_step(governor, outcome.total);
		outcome.changes += before[0] != analyses[0].halvings || before[1] != analyses[1].halvings;
	}
	return outcome;
}

TEST(a_run_within_its_budget_is_left_alone)
{
	struct outcome outcome =
		run_for(&(struct governor){.budget = BUDGET}, (struct load){0.005, {1e3, 1e3}, {0.01, 0.004}}, 30);

	CU_ASSERT(outcome.changes == 0 && outcome.attainable);
}

TEST(the_costly_analysis_is_thinned_within_seconds_and_then_holds_steady)
{
	const struct load load = {0.005, {1e5, 100}, {0.4, 0.001}};
	struct governor governor = {.budget = BUDGET};
	struct outcome outcome = run_for(&governor, load, 3);

	CU_ASSERT(outcome.total <= BUDGET && outcome.total > BUDGET / 2);
	CU_ASSERT_EQUAL(governor.analyses[1].halvings, 0);
	CU_ASSERT_EQUAL(run_for(&governor, load, 100).changes, 0);
}

TEST(rates_come_back_when_the_load_goes)
{
	struct governor governor = {.budget = BUDGET};

	run_for(&governor, (struct load){0.005, {1e5, 1e5}, {0.4, 0.2}}, 10);
	CU_ASSERT(governor.analyses[0].halvings > 0 && governor.analyses[1].halvings > 0);
	run_for(&governor, (struct load){0.005, {100, 100}, {0.001, 0.001}}, 60);
	CU_ASSERT(governor.analyses[0].halvings == 0 && governor.analyses[1].halvings == 0);
}

TEST(a_cost_that_no_rate_saves_is_told_and_does_not_starve_sampling)
{
	struct governor governor = {.budget = BUDGET};
	struct outcome outcome = run_for(&governor, (struct load){0.07, {1e5, 0}, {0.05, 0}}, 60);

	CU_ASSERT_FALSE(outcome.attainable);
	CU_ASSERT(governor.analyses[0].rate > 1000 && outcome.total < 0.07 + BUDGET / 5);
}

TEST(a_low_rate_is_not_lowered_further)
{
	struct governor governor = {.budget = 1e-9};

	run_for(&governor, (struct load){0, {1000, 5}, {0.01, 0.01}}, 60);
	CU_ASSERT(governor.analyses[0].rate >= 10 && governor.analyses[1].halvings == 0);
}
