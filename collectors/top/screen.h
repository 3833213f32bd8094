/* Lays out one screen of `txprof top`. */
#pragma once

#include "collectors/control/state.h"
#include "collectors/top/live.h"

struct screen_size {
	unsigned columns, lines;
};

/*
 * Returns lines of text that fit `size`, each ended by a newline; the caller frees them. `summary` is NULL before the
 * first stretch is in, and `finding` is NULL if there is none.
 */
char *screen_compose(const struct run_state *state, const struct live_summary *summary, const char *finding,
		     struct screen_size size);
