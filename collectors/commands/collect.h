/* What `run`, `start` and `why` share: a run from its options to its closed tape. */
#pragma once

#include "collectors/session/targets.h"

#define DEFAULT_TAPE "txprof.rta"

/* What a run in the background does once it is collecting. */
struct background {
	void (*detach)(void *context);
	void *context;
};

/*
 * Collects until something ends the run, and prints how it went. Returns the exit status.
 * `settled_ns` may be NULL, and gets the session's.
 */
int collect(const struct run_options *options, struct targets *targets, const struct background *background,
	    uint64_t *settled_ns);

/* Says if COMMAND is still running. Returns the exit status: `failure` if that is not 0, else COMMAND's. */
int finish_command(struct targets *targets, int failure);

/* The help of a command that takes a run's options. */
void print_run_help(const char *usage, const char *examples);
