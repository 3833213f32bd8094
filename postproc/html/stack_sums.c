/* Adds up samples and waits. */
#include "postproc/html/stack_sums.h"

#include "postproc/analyses/profile.h"

void stack_sums_take(struct map *sums, const struct event *event)
{
	const struct record_wait *wait = event->record->type == RECORD_WAIT ? &event->record->wait : NULL;
	const enum layer layer = !wait ? LAYER_CPU : wait->entry || wait->shared ? LAYER_BLOCKED : LAYER_IDLE;
	const struct tally amount = wait ? wait_tally(wait) : sample_tally(event);
	const char *macro = event->macro ?: wait ? event_text(event, wait->reason) : NULL;
	const bool shared = wait && wait->shared;
	struct stack_sum *sum =
		tally_add(sums, KEY(KEY_NUMBER(layer), event->context->cohort, event->stack, macro, KEY_NUMBER(shared)),
			  sizeof *sum, amount);

	sum->squared_weights += amount.weight * amount.weight;
	sum->layer = layer;
	sum->cohort = event->context->cohort;
	sum->stack = event->stack;
	sum->macro = macro;
	sum->shared = shared;
	sum->estimated |= !wait || amount.count != 1;
}

static int by_layer_and_cohort(const void *a, const void *b)
{
	const struct stack_sum *x = *(void *const *)a, *y = *(void *const *)b;

	return COMPARE(x->layer, y->layer)
		       ?: COMPARE(x->cohort->index, y->cohort->index) ?: COMPARE(x->tally.order, y->tally.order);
}

struct stack_sum **stack_sums_sorted(const struct map *sums)
{
	const size_t count = map_count(sums);
	struct stack_sum **sorted = xrealloc(map_sorted(sums, by_layer_and_cohort), count + 1, sizeof *sorted);

	sorted[count] = NULL;
	return sorted;
}
