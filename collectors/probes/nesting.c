/* Keeps the open calls of each stack as a chain, and finds an event's place in it from the event's own frames. */
#include "collectors/probes/nesting.h"

#define RETURN_ADDRESS_BYTES 8

struct call {
	uint64_t top, entered;
	uint64_t return_address; /* tells it from a later call with the same top; 0 if unknown */
	uint64_t stack_top;	 /* for the outermost call of a stack that was unwound to its end; else 0 */
	uint64_t address;
	unsigned nest;
	struct call *outer, *inner;
};

static struct call *call_at(const struct nesting *nesting, uint64_t top)
{
	return map_find(&nesting->calls, &top, sizeof top);
}

/* Whether the stack may go on, with calls that enclose the event, above the frames that were unwound. */
static bool goes_on(const struct stack_shape *shape)
{
	return shape->count == 0 || shape->cut == CUT_BYTES || shape->cut == CUT_DEPTH;
}

static uint64_t stack_top_of(const struct stack_shape *shape)
{
	return goes_on(shape) ? 0 : shape->frames[shape->count - 1].top;
}

static struct call *nearest_above(const struct nesting *nesting, uint64_t address)
{
	struct call *nearest = NULL;

	map_for_each (struct call, call, &nesting->calls)
		if (call->top > address && (!nearest || call->top < nearest->top))
			nearest = call;
	return nearest;
}

/* The innermost open call around the event, leaving out the one that the event itself enters or leaves. */
static struct call *enclosing(const struct nesting *nesting, const struct nesting_event *event)
{
	const struct stack_shape *shape = &event->shape;
	uint64_t own = event->kind == NESTING_MACRO ? 0 : event->sp + RETURN_ADDRESS_BYTES;

	for (size_t i = 0; i < shape->count; i++) {
		const struct frame_shape *frame = &shape->frames[i];
		struct call *call = frame->top == own ? NULL : call_at(nesting, frame->top);

		if (call && (!call->return_address || call->return_address == frame->return_address))
			return call;
	}
	if (!goes_on(shape))
		return NULL;
	if (shape->count)
		return nearest_above(nesting, shape->frames[shape->count - 1].top);
	return nearest_above(nesting, own ? own : event->sp);
}

static struct call *outermost_of(const struct nesting *nesting, uint64_t stack_top)
{
	struct call **outermost = map_find(&nesting->stacks, &stack_top, sizeof stack_top);

	return outermost ? *outermost : NULL;
}

static void forget(struct nesting *nesting, struct call *call)
{
	if (call->outer)
		call->outer->inner = NULL;
	if (call->stack_top)
		map_remove(&nesting->stacks, map_find(&nesting->stacks, &call->stack_top, sizeof call->stack_top));
	map_remove(&nesting->calls, call);
}

/* Gives up on `call`, which may be NULL, and on all that it called. */
static void abandon(struct nesting *nesting, struct call *call)
{
	struct call *innermost = call;

	while (innermost && innermost->inner)
		innermost = innermost->inner;
	while (innermost) {
		struct call *next = innermost == call ? NULL : innermost->outer;

		*vec_add(&nesting->abandoned) = (struct abandoned_call){innermost->address, innermost->nest};
		forget(nesting, innermost);
		innermost = next;
	}
}

static void open_call(struct nesting *nesting, const struct nesting_event *event, struct call *outer)
{
	uint64_t top = event->sp + RETURN_ADDRESS_BYTES;
	struct call *call = map_get(&nesting->calls, &top, sizeof top, sizeof *call, NULL);

	*call = (struct call){.top = top, .entered = event->time, .address = event->address, .outer = outer};
	if (event->shape.count && event->shape.frames[0].top == top)
		call->return_address = event->shape.frames[0].return_address;
	if (outer) {
		call->nest = outer->nest + 1;
		outer->inner = call;
		return;
	}
	call->stack_top = stack_top_of(&event->shape);
	if (call->stack_top)
		*(struct call **)map_get(&nesting->stacks, &call->stack_top, sizeof top, sizeof call, NULL) = call;
}

static void place(struct nesting *nesting, const struct nesting_event *event, struct nested *nested)
{
	struct call *own = event->kind == NESTING_MACRO ? NULL : call_at(nesting, event->sp + RETURN_ADDRESS_BYTES);
	struct call *outer;

	if (own && event->kind == NESTING_BACK) {
		abandon(nesting, own->inner);
		nested->nest = own->nest;
		nested->elapsed_ns = event->time - own->entered;
		forget(nesting, own);
		return;
	}
	abandon(nesting, own);
	outer = enclosing(nesting, event);
	abandon(nesting, outer ? outer->inner : outermost_of(nesting, stack_top_of(&event->shape)));
	nested->nest = outer ? outer->nest + 1 : 0;
	if (event->kind == NESTING_ENTER)
		open_call(nesting, event, outer);
}

struct nested nesting_step(struct nesting *nesting, const struct nesting_event *event)
{
	struct nested nested = {.elapsed_ns = TAPE_UNKNOWN};

	nesting->abandoned.count = 0;
	place(nesting, event, &nested);
	nested.abandoned = nesting->abandoned.items;
	nested.abandoned_count = nesting->abandoned.count;
	return nested;
}

void nesting_clear(struct nesting *nesting)
{
	map_clear(&nesting->calls);
	map_clear(&nesting->stacks);
	free(nesting->abandoned.items);
	*nesting = (struct nesting){0};
}
