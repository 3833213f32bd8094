/*
 * The tail analysis's state. It reads the tapes to learn each action's latencies, again to pick its slowest and its
 * median entries (pick.c), and again for the evidence around those. Each pick's story is added to its action's chain.
 * tail.c makes the tables, sentence.c the summary's words, and findings.c the few things to read first.
 */
#pragma once

#include "postproc/analyses/tail/chain.h"

#define TAIL_LEAST_ENTRIES 100 /* with fewer, there is no slowest 1% */
#define TAIL_SLOWEST_LISTED 10

/* A histogram bucket at one end of a band, of whose entries only `share` belong to it. */
struct band_edge {
	uint32_t bucket;
	double share, owed;
};

/* The entries of an action between two ranks of elapsed time. Its sums are weighted. */
struct band {
	struct band_edge low, high;
	double chance; /* that one as long as `least_ns` is picked; a longer one's is greater in proportion */
	double least_ns;
	uint64_t records, picked, failed;
	double weight, elapsed_ns;
	struct map statements,
		failures; /* tallies of its records, by statement and by the status of those that failed */
};

struct slow_entry {
	const struct run *run;
	const struct context *context;
	uint64_t entry, time, flags, elapsed_ns, state_ns[STATES];
	const char *status, *statement;
};

/* Its tally counts the records in `elapsed`, and in the end its weight ranks it. */
struct tail_action {
	struct tally tally;
	const struct cohort *cohort;
	struct histogram elapsed;
	uint64_t left_out, called; /* `called` were sent by something on the tapes */
	double cpu_ns;
	struct map functions; /* tallies of its samples, by the name of their activity or their call site */
	struct map failures;  /* tallies by status */
	struct slow_entry slowest_failure;
	uint64_t failed;
	struct band bands[BANDS];
	struct slow_entry slowest[TAIL_SLOWEST_LISTED];
	size_t slowest_count;
	/* With too few entries for a slowest 1%, the slow band is its longest, and it has no other. */
	struct chain chain;
};

struct pick {
	struct tail_action *action;
	const struct run *run;
	uint64_t entry;
	double weight;
	enum band_kind band;
};

enum tail_pass {
	PASS_MEASURE,
	PASS_PICK,
	PASS_EVIDENCE,
};

struct tail {
	const struct scope *scope;
	enum tail_pass pass;
	struct map actions;
	VEC(struct tail_action *) by_cohort;
	VEC(struct pick) picks;
	struct evidence evidence;
	double cost_ns, ticked_ns; /* of collecting, and the time that took */
};

extern const struct analysis tail_report;

static inline bool tail_can_tell(const struct tail_action *action)
{
	return action->bands[BAND_SLOW].weight > 0 && action->bands[BAND_TYPICAL].weight > 0;
}

/* It has too few entries to compare, but some were long, and its chain explains the whole of those. */
static inline bool is_rare_and_long(const struct tail_action *action)
{
	return action->bands[BAND_SLOW].weight > 0 && action->bands[BAND_TYPICAL].weight == 0;
}

static inline double band_mean(const struct band *band)
{
	return band->elapsed_ns / band->weight;
}

static inline double tail_excess(const struct tail_action *action)
{
	return cause_excess(&action->chain.root);
}

/* These take the selected entries of transactions, each in a pass of its own. */
void tail_measure(struct tail *tail, const struct event *event);
void tail_pick(struct tail *tail, const struct event *event);
void tail_note_caller(struct tail *tail, const struct event *event);

/* Takes a selected sample, in the second pass. */
void tail_note_sample(struct tail *tail, const struct event *event);

/* Sets each action's bands, after the first pass. */
void tail_plan(struct tail *tail);

/* Makes the chains, after the last. */
void tail_settle(struct tail *tail);

/* The action's finding. The caller frees it. */
char *tail_describe_action(const struct tail *tail, const struct tail_action *action);
