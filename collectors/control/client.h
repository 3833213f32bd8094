/* Finds runs, and puts requests to them. */
#pragma once

#include "collectors/control/registry.h"
#include "collectors/control/state.h"

/* Returns a socket whose calls give up after `seconds`, or a negative errno. */
int run_connect(struct run_place place, unsigned seconds);

/*
 * Fills `state` with the answer or else with what is on file, and the reason in its condition. Its texts are
 * terminated, and otherwise not to be trusted. Returns -EACCES for another user's run, and -ENOENT if it has ended.
 */
int run_ask(struct run_place place, enum request request, struct run_state *state);

/* Whether the run is gone, having left its state behind. */
static inline bool run_is_over(const struct run_state *state)
{
	return state->condition == RUN_DEAD || state->condition == RUN_FAILED;
}

/* Finds the run with this id, or if that is 0 the only one. The caller closes the place's folder. */
int run_find(uint32_t id, struct run_place *place, struct error *err);

/* run_ask, for a command that needs the request carried out: all else is an error. It clears a run that is over. */
int run_demand(struct run_place place, enum request request, struct run_state *state, struct error *err);
