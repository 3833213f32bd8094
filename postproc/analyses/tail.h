/*
 * The tail analysis's state, shared by its three steps. It reads the tapes three times: to learn each action's
 * latencies, to pick its slowest and its median entries (tail_pick.c), and to find what those waited for
 * (tail_blame.c). tail.c makes the tables, and tail_words.c their sentences.
 */
#pragma once

#include "postproc/analyses/analysis.h"
#include "postproc/analyses/histogram.h"
#include "postproc/analyses/spans.h"
#include "postproc/analyses/tally.h"

#define TAIL_LEAST_ENTRIES 100 /* with fewer, there is no slowest 1% */
#define TAIL_SLOWEST_LISTED 10
#define NEIGHBOUR_CACHE_BITS 13

#define NOTABLE_SHARE 0.02     /* of the excess, for the default report to show a cause */
#define SECOND_CAUSE_SHARE 0.2 /* for the sentence to name it too */

/* The parts of an entry's elapsed time. */
enum tail_state {
	STATE_QUEUED,
	STATE_CPU,
	STATE_READY,
	STATE_BLOCKED,
	STATE_ASIDE,
	STATES,
};

enum band_kind {
	BAND_SLOW,
	BAND_TYPICAL,
	BANDS,
};

/* A histogram bucket at one end of a band, of whose entries only `share` belong to it. */
struct band_edge {
	uint32_t bucket;
	double share, owed;
};

/* The entries of an action between two ranks of elapsed time. Its sums are weighted, and of the picked entries. */
struct band {
	struct band_edge low, high;
	double chance; /* that an entry of the band is picked; under 1 only where memory demands it */
	uint64_t picked, samples;
	double weight, elapsed_ns, state_ns[STATES];
};

struct slow_entry {
	const struct run *run;
	const struct context *context;
	uint64_t entry, time, flags, elapsed_ns, state_ns[STATES];
};

/* Its tally counts the records in `elapsed`, and in the end its weight ranks it. */
struct tail_action {
	struct tally tally;
	const struct cohort *cohort;
	struct histogram elapsed;
	uint64_t left_out;
	double excess_ns;
	struct band bands[BANDS];
	struct slow_entry slowest[TAIL_SLOWEST_LISTED];
	size_t slowest_count;
};

/* How a part of some state's time was explained. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_OWN,	    /* the entry's own samples or waits */
	EVIDENCE_NEIGHBOUR, /* another entry held its thread */
	EVIDENCE_THREAD,    /* its thread was in a wait that belongs to no one entry */
	EVIDENCES,
};

/* Keyed first by its action. Its tally counts the slow entries' samples, and in the end weighs the excess. */
struct cause {
	struct tally tally;
	struct tail_action *action;
	enum tail_state state;
	enum evidence evidence;
	const char *macro, *behind;
	const struct stack *stack; /* the one that weighs most; NULL if it has none */
	double ns[BANDS];	   /* summed as the bands are; in the end, means per entry */
	double scale[BANDS];	   /* from those sums to those means */
};

/* A cause's time in one stack. Keyed by both. */
struct cause_stack {
	struct tally tally;
	double ns[BANDS];
};

/* An entry of a band. Keyed by run and id. */
struct pick {
	struct tail_action *action;
	enum band_kind band;
	double weight;
	uint64_t entry, begin, end; /* from its read to its reply */
};

struct pick_key {
	const struct run *run;
	uint64_t entry;
};

/* Keyed by run and tid. Each span is a time when a pick waited for the thread, tagged with its state. */
struct thread_waiters {
	struct tally tally;
	struct spans spans;
};

enum tail_pass {
	PASS_MEASURE,
	PASS_PICK,
	PASS_BLAME,
};

struct tail {
	const struct scope *scope;
	enum tail_pass pass;
	struct map actions, picks, threads, causes, stacks;
	VEC(struct tail_action *) by_cohort;

	/* The thread last looked up, which the next record is likely to share. */
	struct {
		const struct run *run;
		uint64_t tid;
		struct thread_waiters *waiters;
	} recent;
	/* Most charges are to a neighbour, and most of those find their cause here. */
	struct cause *neighbour_causes[1 << NEIGHBOUR_CACHE_BITS];
};

static inline bool tail_can_tell(const struct tail_action *action)
{
	return action->bands[BAND_SLOW].weight > 0 && action->bands[BAND_TYPICAL].weight > 0;
}

/* A request's time with something that no record of it follows: an upstream, a timer or a pool. */
static inline bool is_handed_on(const struct cause *cause)
{
	return cause->state == STATE_ASIDE && cause->evidence == EVIDENCE_NONE &&
	       cause->action->cohort->kind == ENTRY_REQUEST;
}

/* Of its action's excess. */
static inline double cause_share(const struct cause *cause)
{
	return cause->action->excess_ns > 0 ? cause->tally.weight / cause->action->excess_ns : 0;
}

static inline double band_mean(const struct band *band)
{
	return band->elapsed_ns / band->weight;
}

/* The first two passes take the selected entries of transactions. */
void tail_measure(struct tail *tail, const struct event *event);
void tail_pick(struct tail *tail, const struct event *event);

/* Sets each action's bands, between those passes. Returns whether any action has enough entries. */
bool tail_plan(struct tail *tail);

/* The third pass takes entries, waits and samples, selected or not. */
void tail_blame(struct tail *tail, const struct event *event);

/* Fits the causes to the times that the entries measured, and works out the excess of each. */
void tail_settle(struct tail *tail);

/* Words that can follow "the excess is". The caller frees them. */
char *tail_describe_cause(const struct tail *tail, const struct cause *cause);

/* The same for the action's finding. `causes` are its own, largest first, and then others' or NULL. */
char *tail_describe_action(const struct tail *tail, const struct tail_action *action, struct cause *const *causes);
