/* Adds the weight of every path into a table, by its hash. Paths that collide only seem heavier, and are kept. */
#include "postproc/analyses/heavy_paths.h"

#define HASH_BITS 18

typedef VEC(const struct stack *) stack_list;

static uint64_t extended(uint64_t hash, const struct function *function, bool inlined)
{
	return (hash ^ hash >> 29 ^ (2 * (uint64_t)function->index + inlined + 1)) * UINT64_C(0x9e3779b97f4a7c15);
}

static size_t place_of(uint64_t hash)
{
	return hash >> (64 - HASH_BITS);
}

/* Adds `weight` along the stack's path, from the root, and returns the first frame's stack that is lighter than
 * `least`. */
static const struct stack *follow(double *weights, stack_list *frames, const struct stack *stack, double weight,
				  double least)
{
	uint64_t hash = stack->cut != CUT_NONE ? UINT64_MAX : 0;

	frames->count = 0;
	for (const struct stack *at = stack; at; at = at->caller)
		*vec_add(frames) = at;
	for (size_t depth = frames->count; depth-- > 0;) {
		const struct frame *frame = frames->items[depth]->frame;

		weights[place_of(hash = extended(hash, frame->real.function, false))] += weight;
		for (size_t i = frame->inlined_count; i-- > 0;)
			weights[place_of(hash = extended(hash, frame->inlined[i].function, true))] += weight;
		if (weights[place_of(hash)] < least)
			return frames->items[depth];
	}
	return stack;
}

const struct stack **heavy_paths_shorten(const struct profile *profile, double least)
{
	const struct stack **shortened = xcalloc(profile->shares.count, sizeof *shortened);
	AUTO_FREE double *weights = xcalloc((size_t)1 << HASH_BITS, sizeof *weights);
	stack_list frames = {0};

	vec_for_each (share, &profile->shares)
		follow(weights, &frames, share->stack, share->tally.weight, 0);
	for (size_t i = 0; i < profile->shares.count; i++)
		shortened[i] = follow(weights, &frames, profile->shares.items[i].stack, 0, least);
	free(frames.items);
	return shortened;
}
