/* What a run tells about itself: its answer to every request, and what it leaves on file in case it dies. */
#pragma once

#include "formats/base/error.h"

#include <limits.h>
#include <stdint.h>

/* A request is one byte. These stay the same in every version. */
enum request {
	REQUEST_STATUS = '?',
	REQUEST_SWITCH = 'n',
	REQUEST_STOP = 'q',
	REQUEST_WATCH = 'w', /* write all definitions anew from `ticked_bytes` on, so that a reader can begin there */
};

enum run_condition {
	RUN_COLLECTING,
	RUN_ENDED,
	RUN_FAILED, /* it stopped by itself, for the reason in `error` */
	/* The rest are what a client concludes. */
	RUN_DEAD,
	RUN_SILENT,  /* alive, but it did not answer in time */
	RUN_FOREIGN, /* of a txprof whose state is laid out otherwise: only `id` is known */
};

/* Raise the first number when a field changes its meaning. */
#define RUN_STATE_LAYOUT (1U << 24 | (uint32_t)sizeof(struct run_state))

struct run_state {
	uint32_t layout;
	uint32_t id; /* the collector's pid */
	uint32_t starter;
	uint32_t condition;
	uint64_t started_wall_ns, elapsed_ns;
	uint64_t records, lost;
	uint64_t processes; /* that the selection has matched */
	uint64_t volume, volume_bytes, total_bytes;
	uint64_t ticked_bytes; /* the volume's length after its last tick */
	uint64_t ticked_ns;    /* the time into the run of that tick, up to which the costs go */
	uint64_t collector_cpu_ns, collector_rss;
	uint64_t beginning_cpu_ns; /* the part of the collector's that went on loading the probes */
	uint64_t probes_cpu_ns;	   /* or TAPE_UNKNOWN */
	double budget;		   /* 0 for none */
	char thinned[64];	   /* what the governor has lowered, such as "ei 1/4, rc 1/2" */
	char analyses[32];
	char selection[1024];
	char tape[PATH_MAX];	/* the open volume, from the root */
	char closed[PATH_MAX];	/* the volume that was closed last */
	char volumes[PATH_MAX]; /* all that are kept, as words for a shell */
	uint32_t refused;	/* the request failed, for the reason in `error` */
	struct error error;
};
