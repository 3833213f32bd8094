/* PR's kernel side, as the collector drives it. Everything that it finds comes through one handler, in order. */
#pragma once

#include "collectors/analyses/pr/regions.h"
#include "formats/base/error.h"

struct bpf_object;
struct pr_walker;

struct pr_walker_options {
	const struct bpf_object *hooks; /* loaded; it knows which threads are selected */
	struct pr_plan first_plan;
	bool wants_modules; /* what is watched depends on the libraries loaded */
	bool watchpoints;
	void (*handle)(void *receiver, const struct pr_event *event); /* must not call the walker */
	void *receiver;
};

/* Loads the programs, and finds where the kernel keeps page tables. */
int pr_walker_open(const struct pr_walker_options *options, struct pr_walker **out, struct error *err);

/* From here on, each selected process that forks or execs is followed. */
int pr_walker_attach(struct pr_walker *walker, struct error *err);

/* Follows a selected process that is running already, unless it is followed already or has gone. */
void pr_walker_adopt(struct pr_walker *walker, uint32_t pid);

/* Hands over the events that are waiting. */
void pr_walker_drain(struct pr_walker *walker);

/* Hands over every table of the request's span. Returns an enum pr_outcome, or a negative errno. */
int pr_walker_look(struct pr_walker *walker, struct pr_request *request);

/* Sets the plan of a space, or with NULL forgets it. Returns false if there is no room. */
bool pr_walker_plan(struct pr_walker *walker, uint64_t serial, const struct pr_plan *plan);

/* The program for watchpoints to run. */
int pr_walker_hit_program(const struct pr_walker *walker);

struct pr_losses {
	uint64_t spaces, hits;
	uint64_t skipped; /* times that a hook was not run, as another task was preempted inside it */
};

/* Since the last call. */
struct pr_losses pr_walker_take_losses(struct pr_walker *walker);

void pr_walker_free(struct pr_walker *walker);
DEFINE_AUTO(pr_walker)
