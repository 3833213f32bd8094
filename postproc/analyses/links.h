/*
 * Joins each outbound call to the request that it became, on this host or another. A listener that sets `needs_links`
 * finds the result in its scope, complete after the second pass. Selection does not narrow it.
 */
#pragma once

#include "postproc/analyses/analysis.h"

/* A request that a call was joined to. Its times are by the clock of its own run. */
struct callee {
	const struct run *run; /* NULL if the tapes do not hold it */
	const struct context *context;
	const char *statement;
	uint64_t entry, tid, time, elapsed_ns;
};

/* A call, as in record_call. */
struct link {
	const struct run *run;
	const struct context *context;
	const char *address;
	uint64_t key; /* the record's `link` */
	uint64_t entry, time, elapsed_ns;
	uint32_t tid;
	bool inferred;
	struct callee callee;
};

/* The worker whose state is the `struct links`. It has no table. */
extern const struct analysis links_analysis;

/* The link for a call's event; NULL only if the tape has grown since the first pass. */
const struct link *links_of_call(const struct links *links, const struct event *call);

/* The call that sent an entry's event, or NULL. Its `run` and `entry` are the parent's; an `entry` of 0 is none. */
const struct link *links_parent(const struct links *links, const struct event *entry);

/* The program that the joined calls to that call's address reached, if they all reached one; else NULL. */
const char *links_server(const struct links *links, const struct link *link);

/* How far a run's clock is ahead of those of the runs that it was joined to. Subtract it to compare their times. */
int64_t links_clock_ahead(const struct links *links, const struct run *run);

/* What to add to a joined callee's times, so that they lie within the call by the caller's clock. */
int64_t links_callee_shift(const struct links *links, const struct link *link);
