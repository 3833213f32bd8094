/*
 * When the hooks' shifts fall. Time is cut into stretches, and each stretch into equal slots. One slot, drawn at
 * random, is the shift, and their number is its weight: so every moment is as likely to be seen as its weight makes up
 * for.
 */
#pragma once

#include "formats/base/clock.h"

#include <stdbool.h>

/* The hooks are attached this long before a shift, to learn what each thread and connection is in the middle of. */
#define SHIFT_LEAD_NS (5 * NS_PER_MS)

struct shift_plan {
	uint64_t begins, ends;
	uint64_t stands_from, stands_until; /* its stretch */
	uint64_t first_stretch;		    /* when the first of them began */
	uint32_t weight;
};

/*
 * The shift that follows `last`, whose hooks were detached at `now`, if they are to be attached for `duty` of the time.
 * At a duty of 1 or more it is endless.
 */
struct shift_plan shift_plan_next(const struct shift_plan *last, double duty, uint64_t now, uint32_t random);

/* Moves a shift whose hooks were attached only at `now`, if that is too late for it. */
void shift_plan_delay(struct shift_plan *plan, uint64_t now);

static inline bool shift_is_endless(const struct shift_plan *plan)
{
	return plan->ends == UINT64_MAX;
}
