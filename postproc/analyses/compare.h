/* The state of a comparison with a baseline. compare_gather.c fills it, and compare.c judges it. */
#pragma once

#include "postproc/analyses/analysis.h"
#include "postproc/analyses/estimate.h"
#include "postproc/analyses/histogram.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tally.h"

#define MOST_BATCHES 20
#define LEAST_ENTRIES_COMPARED 10
#define LEAST_RUNS_FOR_SPREAD 3

/* The first metrics are compared, and after them these counts. */
enum {
	COMPARED_CALLS = METRIC_getfcs + 1,
	COMPARED_STATEMENTS,
	COMPARED_ERRORS,
	COMPARED_METRICS,
};

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDES,
};

/* Consecutive things in batches of equal size, which merge in pairs when they run out. */
struct batches {
	uint64_t things, size;
	double weights[MOST_BATCHES], sums[COMPARED_METRICS][MOST_BATCHES];
};

/* One action on one side. */
struct series {
	uint64_t records;
	struct batches of_entries, of_runs;
	const struct run *last_run;
	struct histogram elapsed;
	struct map stacks; /* its samples, by stack */
	struct tally sampled;
	struct map callees; /* its calls, by name (a statement, an action or an address) and statement */
	bool shows_errors;
};

/* Its tally weighs the CPU time of both sides. */
struct pair {
	struct tally tally;
	const struct cohort *cohort;
	struct series sides[SIDES];
};

struct comparison {
	const struct scope *scope;
	struct map pairs;
	VEC(struct pair *) by_cohort;
	uint64_t left_out;
	unsigned passes;
	bool has_calls;
	bool shows_calls[SIDES], shows_statements[SIDES]; /* a side's tapes would hold any that were made */
	struct map open_entries;			  /* the calls of entries whose own records are still to come */
};

/* An analysis's `event`, `end_pass` and `close`. After the pass, only the pairs to be compared are left. */
void comparison_take(void *state, const struct event *event);
bool comparison_end_pass(void *state);
void comparison_clear(void *state);

struct estimate series_mean(const struct series *series, unsigned metric);
struct estimate series_percentile(const struct series *series, double percent);

/* What is called more or less often than it was, by the most for each entry; NULL if nothing is. */
const char *pair_changed_callee(const struct pair *pair, bool more, bool statements_only);

/* A function's samples on each side of a pair. Builds differ, so functions are matched by name. */
struct function_pair {
	struct tally tally;
	const char *name; /* NULL for all the code of a module that has no symbols */
	const struct module *module;
	struct tally self[SIDES], total[SIDES];
	struct tally
		blamed[SIDES]; /* as `self`, but a script's function also has its libraries' and its runtime's time */
	const void *counted;   /* the last stack in `total` */
};

/* Fills a map, which the caller clears, with a function_pair for each function in the pair's samples. */
void pair_functions(const struct pair *pair, struct map *functions);

/* The CPU time of an entry that falls to `part` of its side's samples. */
struct estimate series_share_of_cpu(const struct series *series, struct tally part);
