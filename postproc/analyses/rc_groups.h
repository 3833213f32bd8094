/* Like entries, added up. rc_groups.c gathers them, and rc_detail.c makes tables of them. */
#pragma once

#include "postproc/analyses/calibration.h"
#include "postproc/analyses/figures.h"
#include "postproc/analyses/tally.h"
#include "postproc/analyses/timeline.h"

struct period {
	struct histogram elapsed;
	double cpu_ns;
};

/* Like entries. Its tally weighs their CPU time. Marked ones are kept apart, and shown only if there are no others. */
struct group {
	struct tally tally;
	const struct cohort *cohort;
	const char *statement;
	struct figures *plain, *marked;
	struct timeline timeline; /* of an action's plain transactions */
	double inferred_ns;
	uint64_t errors;
	bool shows_errors; /* a failure would have been seen */
};

/* A program's CPU time, by the ledger. Its tally weighs the part that was followed. */
struct program_cpu {
	struct tally tally;
	double between_ns;
	uint64_t transactions;
};

struct detail {
	const struct scope *scope;
	struct map groups, statements;
	VEC(struct group *) by_cohort;
	struct map programs; /* by cgroup and program */
	struct calibration calibration;
};

#define DETAIL_RECORDS (RECORD_BIT(RECORD_ENTRY) | RECORD_BIT(RECORD_CALIBRATION) | RECORD_BIT(RECORD_LEDGER))

/* An analysis's `open`, `event`, `end_pass` and `close`. */
void detail_open(void *state, const struct scope *scope);
void detail_take(void *state, const struct event *event);
bool detail_end_pass(void *state);
void detail_close(void *state);
