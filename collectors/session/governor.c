/* The governor's policy: thin the costliest analysis at once, and restore slowly. */
#include "collectors/session/governor.h"

#include <stddef.h>

#define MOST_HALVINGS 16

/* A first second is costly, with every stack new, so one step goes no further than this. */
#define MOST_HALVINGS_A_STEP 3

/* Fewer records a second than this cost next to nothing, and halving them would only spoil the report. */
#define LEAST_RATE 20

/* Hooks cost something for every event, sampled or not. If that takes the whole budget, sampling still gets this share.
 */
#define LEAST_SHARE 0.1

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

bool governor_step(struct governor *governor, double total)
{
	const double sampling = sampling_cost(governor), rest = total > sampling ? total - sampling : 0;
	unsigned steps[GOVERNED_MAX] = {0};
	bool thinned = false;

	/* The probes' part is measured in a short window, so one second's figure is rough. */
	governor->rest = governor->seconds++ ? (governor->rest + rest) / 2 : rest;

	const double left = governor->budget - governor->rest, least = LEAST_SHARE * governor->budget;
	const double allowed = left > least ? left : least;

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
