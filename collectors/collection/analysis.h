/* The interface between a run and its analyses. */
#pragma once

#include "collectors/origins/origins.h"
#include "collectors/stacks/stacks.h"
#include "formats/base/map.h"

/* What the analyses of a run share. Nothing may be written to the tape before `enable`, but notes can be made. */
struct collection {
	const struct run_options *options;
	uint32_t command_pid; /* of COMMAND, which is held before its exec until all is enabled; else 0 */
	struct hooks *hooks;
	struct processes *processes;
	struct origins *origins; /* these three exist from `attach` on */
	struct tape_writer *tape;
	struct stacks *stacks; /* NULL unless an analysis needs it */
	bool needs_stacks;     /* set by `configure` */
	bool satisfied;	       /* set by an analysis to end the run */
	uint64_t settled;      /* when --follow had found the first tiers, if it is best to report from then; else 0 */
	void (*say)(const char *message); /* tells the operator */
	struct map remarks;		  /* notes and losses that are not yet on the tape */
	uint64_t lost;			  /* in all */
};

/*
 * Every analysis has the same life: configure, (load,) attach, enable, then events, polls and ticks, then disable,
 * the last events and a last tick, finish, free. Any call but `configure` may be NULL.
 */
struct analysis {
	/* Sets the hooks' settings and turns on its programs. It may leave `*state` NULL to take no part in the run. */
	int (*configure)(struct collection *collection, void **state, struct error *err);

	/* The hooks are attached, and the processes that were already running are known. */
	int (*attach)(void *state, struct error *err);

	int (*enable)(void *state, struct error *err);

	/* A selected process has begun or, if its `ended` is set, ended. Called from before `attach` on. */
	void (*process)(void *state, const struct process *process);

	/* Any other event, selected or not. It is valid only during the call. */
	void (*event)(void *state, const struct event *event, const struct origin *origin);

	/* After each pass over the ring, at least every 20 ms. Returns when it wants the next call by, or 0. */
	uint64_t (*poll)(void *state, uint64_t now);

	/* About once a second, and before the writer's ids or the volume change: write what is held back. */
	void (*tick)(void *state, uint64_t now);

	/* From now on, sample `factor` times less than was asked for, and record that. */
	void (*thin)(void *state, unsigned factor);

	void (*disable)(void *state);

	/* A failure is reported, and the tape is still closed whole. */
	int (*finish)(void *state, struct error *err);

	void (*free)(void *state);
};

/* By enum analysis_id. */
extern const struct analysis *const analyses[ANALYSES];

extern const struct analysis ei_analysis, ea_analysis, ma_analysis, rc_analysis, pr_analysis;

/* Markers, functions and TLS, which serve the others. It is offered every run, after them. */
extern const struct analysis probes_analysis;

/* Adds `count` to a note for the report, which goes on the tape at the next tick. `analysis` may be "run". */
void collection_note(struct collection *collection, const char *analysis, const char *text, uint64_t count);

/* The same for `count` records that were lost; nothing if that is 0. */
void collection_lose(struct collection *collection, const char *analysis, const char *cause, uint64_t count);

/* Writes the notes and losses made since the last call. */
void collection_write_remarks(struct collection *collection, uint64_t now);

/* Records a number that holds from now on. */
void collection_set(struct collection *collection, const char *name, uint64_t value);

/* The id of the stack in the event's snapshot. */
uint32_t collection_unwind(struct collection *collection, const struct event *event, enum unwind_extent extent);
