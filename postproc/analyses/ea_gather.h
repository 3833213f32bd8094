/* The entries that EA caught, with the macros that each one issued. */
#pragma once

#include "formats/base/map.h"
#include "postproc/analyses/calibration.h"

struct macro_use {
	const char *macro;
	uint64_t count, errors, elapsed_ns;
};

struct trace {
	const struct run *run;
	const struct volume *first_volume;
	const struct context *context;
	uint64_t entry, time, flags, steps, lost;
	uint64_t elapsed_ns, cpu_ns; /* TAPE_UNKNOWN if the tape ends first */
	bool selected;
	VEC(struct macro_use) uses;
};

struct trace_key {
	const struct run *run;
	uint64_t entry;
};

struct traces {
	const struct scope *scope;
	struct map open;   /* those with no end so far */
	struct map caught; /* those that ended, and are selected */
	const struct volume *volume;
	struct trace_key last_stepped; /* in that volume */
	struct calibration calibration;
};

/* The life of a `struct traces`, as struct analysis has it. */
void ea_gather_open(void *state, const struct scope *scope);
void ea_gather_take(void *state, const struct event *event);
bool ea_gather_end_pass(void *state);
void ea_gather_close(void *state);
