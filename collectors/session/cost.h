/* What collecting costs: measures it for the tape, and holds it to --budget. */
#pragma once

#include "collectors/analyses/analysis.h"
#include "collectors/session/governor.h"
#include "collectors/session/probe_cost.h"

/* Empty when zeroed. */
struct cost {
	struct probe_meter *meter;
	uint64_t ticked, memory;
	uint64_t beginning_ns;		  /* the collector's CPU time when the probes went live */
	uint64_t collector_ns, probes_ns; /* in all, at the last tick; the second may be TAPE_UNKNOWN */

	struct governor governor; /* its analyses are by enum analysis_id */
	struct {
		uint64_t time, collector_ns, probes_ns;
	} governed; /* the same, at the governor's last step */
	struct {
		uint64_t count, ns;
	} sampled[ANALYSES]; /* events since then, of the kinds that thinning makes fewer */
};

/* Call it when every probe is live. */
void cost_begin(struct cost *cost, struct collection *collection, uint64_t started);

/* Around the handling of each event, to learn what thinning would save. The second takes what the first returned. */
uint64_t cost_event_begins(const struct cost *cost, const struct event *event);
void cost_event_ends(struct cost *cost, const struct event *event, uint64_t began);

/* The tick that covers the time since the last. */
struct record_tick cost_tick(struct cost *cost, uint64_t now);

/* After a tick: returns the analyses whose cost_thinning has changed, as bits by enum analysis_id. */
unsigned cost_govern(struct cost *cost, struct collection *collection);

/* How many times less than was asked for the analysis is to sample. */
static inline unsigned cost_thinning(const struct cost *cost, enum analysis_id id)
{
	return 1U << cost->governor.analyses[id].halvings;
}
