/* Samples and waits, added up by cohort and stack. The flame graphs and the code listings are made from these. */
#pragma once

#include "postproc/analyses/tally.h"
#include "postproc/replay/model.h"

enum layer {
	LAYER_CPU,
	LAYER_BLOCKED,
	LAYER_IDLE,
};

struct stack_sum {
	struct tally tally; /* of samples or waits, and their nanoseconds */
	double squared_weights;
	enum layer layer;
	const struct cohort *cohort;
	const struct stack *stack;
	const char *macro; /* of a wait; for one that made none, its reason */
	bool shared, estimated;
};

/* Takes a sample or a wait into a map that began empty. */
void stack_sums_take(struct map *sums, const struct event *event);

/* By layer and cohort, and then NULL. The caller frees the array. */
struct stack_sum **stack_sums_sorted(const struct map *sums);
