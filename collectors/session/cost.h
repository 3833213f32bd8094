/* What collecting costs: measures it for the tape, and tells the governor. */
#pragma once

#include "collectors/collection/analysis.h"
#include "collectors/session/calibration.h"
#include "collectors/session/governor.h"
#include "collectors/session/probe_cost.h"

/* Totals since the start, in nanoseconds. */
struct spending {
	uint64_t time;
	uint64_t collector_ns, probes_ns;
	uint64_t hooks_ns;    /* the part of the probes' that is the hooks on macros */
	uint64_t attached_ns; /* how long those were attached */
};

/* Empty when zeroed. */
struct cost {
	struct calibration calibration;
	struct probe_meter *meter; /* without one, `probes_ns` is only what the hooks on macros cost the targets */
	uint64_t memory;
	uint64_t beginning_ns;		  /* the collector's CPU time when the probes went live */
	struct spending ticked, governed; /* at the last tick, and at the governor's last step */
	uint64_t timed_macros, timed_ns;  /* the hooks' own counts, at the last tick */

	struct governor governor; /* its analyses are by enum analysis_id */
	/* Events since its last step: by the analysis that can thin them, and then the tallies. */
	struct {
		uint64_t count, ns;
	} handled[ANALYSES + 1];
};

/* Call it when every probe is live. */
void cost_begin(struct cost *cost, struct collection *collection, uint64_t started);

/* Around the handling of an event, to learn what thinning would save. Call the second unless the first returns 0. */
uint64_t cost_event_begins(const struct event *event);
void cost_event_ends(struct cost *cost, const struct event *event, uint64_t began);

/* The tick that covers the time since the last. */
struct record_tick cost_tick(struct cost *cost, const struct collection *collection, uint64_t now);

/* After a tick: returns the analyses whose cost_thinning has changed, as bits by enum analysis_id. */
unsigned cost_govern(struct cost *cost, struct collection *collection);

/* How many times less than was asked for the analysis is to sample. */
static inline unsigned cost_thinning(const struct cost *cost, enum analysis_id id)
{
	return 1U << cost->governor.analyses[id].halvings;
}
