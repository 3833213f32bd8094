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
		outcome.attainable = governor_step(governor, (struct governor_reading){outcome.total, 0, 1});
		outcome.changes += before[0] != analyses[0].halvings || before[1] != analyses[1].halvings;
	}
	return outcome;
}

TEST(a_run_within_its_budget_is_left_alone)
{
	struct outcome outcome = run_for(&(struct governor){.budget = BUDGET, .duty = 1},
					 (struct load){0.005, {1e3, 1e3}, {0.01, 0.004}}, 30);

	CU_ASSERT(outcome.changes == 0 && outcome.attainable);
}

TEST(the_costly_analysis_is_thinned_within_seconds_and_then_holds_steady)
{
	const struct load load = {0.005, {1e5, 100}, {0.4, 0.001}};
	struct governor governor = {.budget = BUDGET, .duty = 1};
	struct outcome outcome = run_for(&governor, load, 3);

	CU_ASSERT(outcome.total <= BUDGET && outcome.total > BUDGET / 2);
	CU_ASSERT_EQUAL(governor.analyses[1].halvings, 0);
	CU_ASSERT_EQUAL(run_for(&governor, load, 100).changes, 0);
}

TEST(rates_come_back_when_the_load_goes)
{
	struct governor governor = {.budget = BUDGET, .duty = 1};

	run_for(&governor, (struct load){0.005, {1e5, 1e5}, {0.4, 0.2}}, 10);
	CU_ASSERT(governor.analyses[0].halvings > 0 && governor.analyses[1].halvings > 0);
	run_for(&governor, (struct load){0.005, {100, 100}, {0.001, 0.001}}, 60);
	CU_ASSERT(governor.analyses[0].halvings == 0 && governor.analyses[1].halvings == 0);
}

TEST(a_cost_that_no_rate_saves_is_told_and_does_not_starve_sampling)
{
	struct governor governor = {.budget = BUDGET, .duty = 1};
	struct outcome outcome = run_for(&governor, (struct load){0.07, {1e5, 0}, {0.05, 0}}, 60);

	CU_ASSERT_FALSE(outcome.attainable);
	CU_ASSERT(governor.analyses[0].rate > 1000 && outcome.total < 0.07 + BUDGET / 5);
}

TEST(a_low_rate_is_not_lowered_further)
{
	struct governor governor = {.budget = 1e-9, .duty = 1};

	run_for(&governor, (struct load){0, {1000, 5}, {0.01, 0.01}}, 60);
	CU_ASSERT(governor.analyses[0].rate >= 10 && governor.analyses[1].halvings == 0);
}

/* Seconds in which the hooks would cost `hooks` without rests, their records as much again, and all else 0.5%. */
static double run_hooks_for(struct governor *governor, double hooks, int seconds)
{
	double total = 0;

	while (seconds--) {
		const double duty = governor->duty, records = hooks * duty / (1 << governor->analyses[0].halvings);

		governor->analyses[0] = (struct governed){records * 1e6, records, true, governor->analyses[0].halvings};
		total = 0.005 + hooks * duty + records;
		governor_step(governor, (struct governor_reading){total, hooks * duty, duty});
	}
	return total;
}

TEST(hooks_that_cost_more_than_the_budget_rest_until_the_load_goes)
{
	struct governor governor = {.budget = BUDGET, .may_rest = true, .duty = 1};
	const double total = run_hooks_for(&governor, 0.1, 2);

	CU_ASSERT(total <= BUDGET && total > BUDGET / 2);
	CU_ASSERT_EQUAL(governor.analyses[0].halvings, 0);
	run_hooks_for(&governor, 0.001, 1);
	CU_ASSERT_EQUAL(governor.duty, 1);
}

TEST(hooks_do_not_rest_where_thinning_is_enough_or_they_cannot)
{
	struct governor governor = {.budget = BUDGET, .may_rest = true, .duty = 1};
	struct governor restless = {.budget = BUDGET, .duty = 1};

	CU_ASSERT(run_hooks_for(&governor, 0.012, 10) <= BUDGET && governor.duty == 1);
	CU_ASSERT(run_hooks_for(&restless, 0.1, 10) > 0.1 && restless.duty == 1);
}
