/* Has the hooks on macros work in shifts, when the governor finds that they cost too much to leave attached. */
#pragma once

#include "collectors/collection/analysis.h"
#include "collectors/session/shift_plan.h"

/* Zeroed, it leaves the hooks attached. */
struct shifts {
	enum {
		SHIFTS_NONE,
		SHIFTS_AT_WORK,
		SHIFTS_AT_REST,
	} phase;
	struct shift_plan plan; /* of the shift that is on, or next */
	unsigned weight;	/* of the latest shift that a rest went with, or 0 */
	uint64_t due;
};

/* Whether a run with these settings can do without the macros in a rest. */
bool shifts_are_possible(const struct collection *collection);

/*
 * Begins and ends shifts, so that the hooks are attached for about `duty` of the time; at 1 or more they stay. Call it
 * again by `shifts->due`, if that is not 0.
 */
int shifts_poll(struct shifts *shifts, struct collection *collection, double duty, struct error *err);
