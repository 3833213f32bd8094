/* Carries events from the ring, through the assembly of requests, to a run's analyses. */
#pragma once

#include "collectors/databases/recall.h"
#include "collectors/requests/assembly.h"
#include "collectors/session/cost.h"
#include "collectors/session/idle_priority.h"
#include "collectors/session/overload.h"
#include "collectors/session/pace.h"

#define MOST_MEMBERS (ANALYSES + 2) /* with the probes and --follow */

struct member {
	const struct analysis *analysis;
	void *state;
};

/* Set its first three, which it does not own, and call pump_open once the hooks are loaded. */
struct pump {
	struct collection *collection;
	struct cost *cost;
	struct idle_priority *idle_priority;
	struct assembly *assembly;
	struct overload overload;
	struct recall recall;
	uint64_t transfer_bytes, all_bytes;	 /* since the last pass */
	uint64_t lost_transfers;		 /* as of the last pass */
	struct map limits_met;			 /* counts, by the address of a static sentence */
	struct member members[MOST_MEMBERS + 1]; /* they end at the first with no analysis */
	struct hook_counts counts;		 /* as of the last pump_catch_up */
	uint64_t drained;			 /* every event before this time has been handled */
	uint64_t routine_events;		 /* in the last pass, since its last news of a process */
	uint64_t last_pass;			 /* when it ended */
	uint64_t pause_ns;			 /* how long the ring can be left after it */
	bool matched_work;			 /* a request, function or marker has met the selection */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define for_each_member(member, pump) for (const struct member *member = (pump)->members; member->analysis; member++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Calls `call` in each member that has it. */
#define TELL_MEMBERS(pump, call, ...)                                                                                  \
	for_each_member (member, pump)                                                                                 \
		if (member->analysis->call)                                                                            \
	member->analysis->call(member->state, ##__VA_ARGS__)

void pump_open(struct pump *pump);

/* One pass over the ring, which may give way to other threads until `spare_until`. Returns whether it emptied it. */
bool pump_drain(struct pump *pump, uint64_t spare_until);

void pump_drain_all(struct pump *pump);

/* Brings the tape up to date with all that happened before `now`. */
void pump_catch_up(struct pump *pump, uint64_t now);
