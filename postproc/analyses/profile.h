/* EI's samples, added up by stack. A tally's count is samples, and its weight the nanoseconds that they stand for. */
#pragma once

#include "postproc/analyses/analysis.h"
#include "postproc/analyses/tally.h"

struct stack_share {
	const struct stack *stack;
	struct tally tally;
};

/* Empty when zeroed. */
struct profile {
	VEC(struct stack_share) shares; /* in the order of their first samples */
	VEC(uint32_t) places;		/* by stack: its place in `shares`, from 1 */
	struct tally total;
	double squared_weights;
};

static inline struct tally sample_tally(const struct event *event)
{
	return (struct tally){.count = 1, .weight = 1000 * (double)event->record->sample.weight_us};
}

/* The like for RC's waits: how many it stands for, and the nanoseconds that they blocked. */
static inline struct tally wait_tally(const struct record_wait *wait)
{
	const uint64_t count = wait->weight * (wait->entry_weight ?: 1);

	return (struct tally){.count = count, .weight = (double)wait->blocked_ns * (double)count};
}

static inline bool in_kernel(const struct stack *stack)
{
	return stack->frame->module->kind == MODULE_KERNEL;
}

/* An analysis's `event` and `close`, for a state that is a profile. */
void profile_take(void *state, const struct event *event);
void profile_clear(void *state);

struct range {
	double low, high;
};

/* The 95% interval of the share that `weight` has of the profile, as fractions. */
struct range profile_interval(const struct profile *profile, double weight);

/* clang-format off */
#define SHARE_COLUMNS \
	{"samples", "SAMPLES", COLUMN_TOTAL}, \
	{"percent", "PCT", COLUMN_TOTAL}, \
	{"cumulative", "CUM", 0}
/* `so_far` is a variable that adds up the rows' weights. */
#define SHARE_CELLS(tally, total, so_far) \
	cell_count((tally).count), \
	cell_percent((tally).weight, (total).weight), \
	cell_percent((so_far) += (tally).weight, (total).weight)
/* clang-format on */

static inline struct cell cell_sampled_cpu(struct tally tally)
{
	return cell_estimate(cell_signed_ns(tally.weight), true);
}
