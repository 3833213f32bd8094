/* Shifts' weights make up for the time between them. */
#include "collectors/session/shift_plan.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>

#define START NS_PER_SECOND
#define HOUR (3600 * NS_PER_SECOND)

struct hour {
	double attached, represented; /* as shares of it */
	double busy;		      /* the estimated share of a load that runs for 100 ms of each second */
	uint64_t longest_early_stretch;
};

static struct hour plan_an_hour(double duty, uint64_t overtime_ns)
{
	struct shift_plan plan = {.ends = START, .stands_until = START, .first_stretch = START, .weight = 1};
	unsigned short seed[3] = {1, 2, 3};
	struct hour hour = {0};

	while (plan.stands_until < START + HOUR) {
		const uint64_t now = plan.ends + overtime_ns;

		plan = shift_plan_next(&plan, duty, now, (uint32_t)nrand48(seed));
		shift_plan_delay(&plan, now);
		hour.attached += (double)(SHIFT_LEAD_NS + plan.ends - plan.begins + overtime_ns) / HOUR;
		hour.represented += (double)(plan.ends - plan.begins) * plan.weight / HOUR;
		for (uint64_t time = plan.begins; time < plan.ends; time += NS_PER_MS)
			hour.busy +=
				time % NS_PER_SECOND < 100 * NS_PER_MS ? (double)NS_PER_MS * plan.weight / HOUR : 0;
		if (now < START + 8 * NS_PER_SECOND)
			hour.longest_early_stretch = plan.stands_until - plan.stands_from;
	}
	return hour;
}

TEST(shifts_keep_to_their_duty_and_stand_for_all_the_time)
{
	static const uint64_t overtimes[] = {2 * NS_PER_MS, 100 * NS_PER_MS};

	for (size_t i = 0; i < sizeof overtimes / sizeof *overtimes; i++) {
		const struct hour hour = plan_an_hour(0.03, overtimes[i]);

		CU_ASSERT(hour.attached > 0.025 && hour.attached < 0.035);
		CU_ASSERT(fabs(hour.represented - 1) < 0.01);
	}
}

TEST(shifts_do_not_keep_step_with_a_load_that_comes_each_second)
{
	CU_ASSERT(fabs(plan_an_hour(0.05, 5 * NS_PER_MS).busy - 0.1) < 0.015);
}

TEST(a_short_run_has_short_stretches)
{
	CU_ASSERT(plan_an_hour(0.01, 2 * NS_PER_MS).longest_early_stretch <= 1100 * NS_PER_MS);
}

TEST(a_shift_that_comes_late_stands_for_all_that_was_missed)
{
	const struct shift_plan last = {.ends = START, .stands_until = START, .first_stretch = START, .weight = 1};
	struct shift_plan plan = shift_plan_next(&last, 0.05, START, 0);

	shift_plan_delay(&plan, START + 60 * NS_PER_SECOND);
	CU_ASSERT(plan.begins > START + 60 * NS_PER_SECOND);
	CU_ASSERT(fabs((double)((plan.ends - plan.begins) * plan.weight) / NS_PER_SECOND - 60) < 0.1);
}

TEST(at_full_duty_the_hooks_stay_from_the_end_of_the_last_stretch)
{
	const struct shift_plan plan = shift_plan_next(
		&(struct shift_plan){.ends = START, .stands_until = 2 * START, .weight = 9}, 1, START, 7);

	CU_ASSERT(shift_is_endless(&plan) && plan.begins == 2 * START && plan.weight == 1);
}
