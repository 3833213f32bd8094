/* Keeps the leading finding of a run's last minute up to date, for `txprof top`. */
#pragma once

#include "collectors/commands/reporter.h"
#include "collectors/control/state.h"

/* It has no finding when zeroed. */
struct top_finding {
	struct reporter reporter;
	uint64_t due;	/* of the next look */
	char *sentence; /* NULL if there is none */
};

/* Takes in the last look if it is done, and begins another if one is due. With `wait`, it waits for that one. */
void top_finding_refresh(struct top_finding *finding, const struct run_state *state, bool wait);

void top_finding_clear(struct top_finding *finding);
