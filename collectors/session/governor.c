/* The governor's policy: thin the costliest analysis at once, and restore slowly. */
#include "collectors/session/governor.h"

#include <math.h>
#include <stddef.h>

#define MOST_HALVINGS 16

/* A first second is costly, with every stack new, so one step goes no further than this. */
#define MOST_HALVINGS_A_STEP 3

/* Fewer records a second than this cost next to nothing, and halving them would only spoil the report. */
#define LEAST_RATE 20

/* If what cannot be lowered takes the whole budget, sampling still gets this share of it, and so do the shifts. */
#define LEAST_SHARE 0.1

/* The shifts' share of what can be lowered. The rest is for EI. */
#define SHIFTS_SHARE 0.75
#define LEAST_DUTY 0.01
/* A second with less of a shift in it than this says little of what the hooks cost. */
#define LEAST_ATTACHED 0.015

#define CALM_SECONDS 5

/* Restoring doubles the cost of sampling, here and in the kernel, and that must then still fit. */
#define ROOM_TO_RESTORE 0.3

static double sampling_cost(const struct governor *governor)
{
	double cost = 0;

	for (size_t i = 0; i < GOVERNED_MAX; i++)
		cost += governor->analyses[i].cost;
	return cost;
}

static bool halve_costliest(struct governor *governor, unsigned steps[GOVERNED_MAX])
{
	struct governed *costliest = NULL;

	for (size_t i = 0; i < GOVERNED_MAX; i++) {
		struct governed *analysis = &governor->analyses[i];

		if (analysis->rate >= LEAST_RATE && analysis->halvings < MOST_HALVINGS &&
		    (!costliest || analysis->cost > costliest->cost))
			costliest = analysis;
	}
	if (!costliest || steps[costliest - governor->analyses]++ == MOST_HALVINGS_A_STEP)
		return false;
	costliest->halvings++;
	costliest->rate /= 2;
	costliest->cost /= 2;
	return true;
}

/* Returns false if the budget is exceeded, and thinning cannot help. */
static bool thin(struct governor *governor, double total)
{
	const double sampling = sampling_cost(governor), fixed = fmax(0, total - sampling);
	unsigned steps[GOVERNED_MAX] = {0};
	bool thinned = false;

	/* The probes' part is measured in a short window, so one second's figure is rough. */
	governor->fixed = governor->seconds++ ? (governor->fixed + fixed) / 2 : fixed;

	const double left = governor->budget - governor->fixed, allowed = fmax(left, LEAST_SHARE * governor->budget);

	while (sampling_cost(governor) > allowed && halve_costliest(governor, steps))
		thinned = true;
	governor->calm = sampling < ROOM_TO_RESTORE * allowed ? governor->calm + 1 : 0;
	if (governor->calm == CALM_SECONDS) {
		governor->calm = 0;
		for (size_t i = 0; i < GOVERNED_MAX; i++)
			governor->analyses[i].halvings -= governor->analyses[i].halvings > 0;
	}
	return thinned || total <= governor->budget || sampling <= left;
}

/* Rests make estimates of exact counts, so they are for when no thinning could be enough, and they would save much. */
static bool needs_rests(const struct governor *governor, struct governor_reading reading)
{
	return governor->may_rest && reading.total - sampling_cost(governor) > governor->budget &&
	       reading.hooks > governor->budget / 2;
}

/* Takes over the hooked analyses, since what a shift has paid to follow may as well be kept. Returns the new total. */
static double plan_rests(struct governor *governor, struct governor_reading reading)
{
	const double unhooked = fmax(0, reading.total - reading.hooks - sampling_cost(governor));
	const double allowed = fmax(SHIFTS_SHARE * (governor->budget - unhooked), LEAST_SHARE * governor->budget);
	double hooked = reading.hooks;

	for (struct governed *analysis = governor->analyses; analysis < governor->analyses + GOVERNED_MAX; analysis++) {
		if (analysis->hooked) {
			hooked += ldexp(analysis->cost, (int)analysis->halvings);
			*analysis = (struct governed){.hooked = true};
		}
	}
	if (reading.attached >= LEAST_ATTACHED)
		governor->full_duty_cost = hooked / reading.attached;
	if (governor->duty == 1)
		governor->seconds = 0;
	governor->duty = governor->full_duty_cost > allowed ? fmax(allowed / governor->full_duty_cost, LEAST_DUTY) : 1;
	return unhooked + sampling_cost(governor) + governor->full_duty_cost * governor->duty;
}

bool governor_step(struct governor *governor, struct governor_reading reading)
{
	const bool rests = governor->duty < 1 || needs_rests(governor, reading);

	return thin(governor, rests ? plan_rests(governor, reading) : reading.total);
}
