/* Chooses each frame's rule, and decides where a stack ends and whether it is whole. */
#include "collectors/stacks/unwinder.h"

#include "collectors/stacks/conventions.h"
#include "collectors/stacks/frame_step.h"

#include <string.h>

#define MAX_FRAME_BYTES (8 << 20) /* a frame pointer that leads further is taken for some other value */

struct walk {
	struct unwinder *unwinder;
	const struct snapshot *snapshot;
	site_finder *find;
	void *context;
	struct registers registers;
	bool resumed;
};

static const struct frame_rule *rule_of(struct walk *walk, const struct site *site)
{
	bool is_32bit = walk->snapshot->flags & SNAPSHOT_32BIT;
	struct frame_rule **fallback = &walk->unwinder->frame_pointer[is_32bit];

	if (!site->rule && !*fallback)
		*fallback = conventions_frame_pointer(is_32bit);
	return site->rule ?: *fallback;
}

static struct site *stop(struct walk *walk, enum stack_cut cut)
{
	walk->unwinder->cut = cut;
	return NULL;
}

/* The kernel and makecontext plant return addresses that no call precedes, at the start of a function. */
static struct site *find_caller(struct walk *walk, const struct frame_rule *rule, uint64_t address)
{
	struct site *caller = walk->find(walk->context, address, rule->kind != FRAME_SIGNAL);

	if (!caller || !caller->returned_to || caller->follows_call)
		return caller;

	struct site *planted = walk->find(walk->context, address, false);
	enum frame_kind kind = planted && planted->rule ? planted->rule->kind : FRAME_CALLED;
	if (kind == FRAME_SIGNAL || (kind == FRAME_OUTERMOST && rule->kind == FRAME_CALLED))
		return planted;
	return rule->kind == FRAME_ASSUMED ? NULL : caller;
}

/* A new thread, which has not yet left the code of clone, has nothing on its stack. */
static bool is_newborn(const struct walk *walk, const struct site *site)
{
	return walk->unwinder->count == 1 && site->module->runtime && site->rule && site->rule->kind == FRAME_ASSUMED &&
	       site->follows_macro && walk->snapshot->registers[REGISTER_RESULT] == 0;
}

/* The goroutine's record is of this frame only while it makes its call, and only the innermost such frame's. */
static struct site *resume_goroutine(struct walk *walk, const struct site *site)
{
	uint64_t *values = walk->registers.values;

	if (!site->returned_to || !walk->snapshot->parked_ip || walk->resumed)
		return stop(walk, CUT_BYTES);
	walk->resumed = true;
	values[REGISTER_SP] = walk->snapshot->parked_sp;
	values[REGISTER_IP] = walk->snapshot->parked_ip;
	/* After systemstack, it is the start of a function that stands in for that on the goroutine's stack. */
	struct site *caller = walk->find(walk->context, values[REGISTER_IP], true);
	if (caller && !caller->follows_call)
		caller = walk->find(walk->context, values[REGISTER_IP], false);
	return caller ?: stop(walk, CUT_NO_MAPPING);
}

/* Returns the caller's site, or NULL with the cut set. */
static struct site *step(struct walk *walk, const struct site *site, struct frame_shape *shape)
{
	const struct frame_rule *rule = rule_of(walk, site);
	uint64_t *values = walk->registers.values, sp = values[REGISTER_SP];
	bool assumed = rule->kind == FRAME_ASSUMED;

	if (rule->kind == FRAME_OUTERMOST || is_newborn(walk, site))
		return stop(walk, CUT_NONE);
	if (rule->kind == FRAME_PARKED)
		return resume_goroutine(walk, site);
	if (rule->kind == FRAME_OTHER_STACK)
		return stop(walk, CUT_BYTES);
	if (!site->rule && values[REGISTER_FP] - sp > MAX_FRAME_BYTES)
		return stop(walk, CUT_NO_RULE);

	enum step_result result = frame_step(rule, walk->snapshot, &walk->registers);
	if (result != STEP_DONE)
		return stop(walk, result == STEP_NO_BYTES ? CUT_BYTES : CUT_NO_RULE);
	/* Only a signal, or code caught in the act of switching stacks, leads down. */
	if (values[REGISTER_SP] <= sp && rule->kind != FRAME_SIGNAL && rule->kind != FRAME_SWITCHED &&
	    site->returned_to && !site->follows_macro)
		return stop(walk, CUT_NO_RULE);
	if (!values[REGISTER_IP])
		return stop(walk, rule->kind == FRAME_CALLED ? CUT_NONE : CUT_NO_RULE);

	struct site *caller = find_caller(walk, rule, values[REGISTER_IP]);
	if (!caller)
		return stop(walk, assumed ? CUT_NO_RULE : CUT_NO_MAPPING);
	*shape = (struct frame_shape){values[REGISTER_CFA], values[REGISTER_IP]};
	return caller;
}

static struct native_frame describe(const struct site *site, uint64_t address, const struct attachment *attachment)
{
	return (struct native_frame){
		.address = address,
		.returned_to = site->returned_to,
		.generated = site->module->kind == MODULE_JIT,
		.in_runtime = attachment && site->module == attachment->module,
		.has_rule = site->rule,
	};
}

/* As step, but the runtime has the first say. */
static struct site *step_attached(struct walk *walk, const struct attachment *attachment, const struct site *site,
				  struct frame_shape *shape)
{
	const struct runtime *runtime = attachment->module->language;
	struct runtime_stack *stack = &walk->unwinder->stack;
	uint64_t *values = walk->registers.values;
	struct native_frame *frame = &stack->native[stack->count - 1];

	frame->sp = values[REGISTER_SP];
	frame->fp = values[REGISTER_FP];
	switch (runtime->step ? runtime->step(attachment->state, stack, &walk->registers) : RUNTIME_STEP_DECLINED) {
	case RUNTIME_STEP_DECLINED:
		return step(walk, site, shape);
	case RUNTIME_STEP_END:
		return stop(walk, stack->cut);
	case RUNTIME_STEP_DONE:
		break;
	}
	struct site *caller = walk->find(walk->context, values[REGISTER_IP], true);
	if (caller)
		*shape = (struct frame_shape){values[REGISTER_SP], values[REGISTER_IP]};
	return caller ?: stop(walk, CUT_NO_MAPPING);
}

static void begin(struct unwinder *unwinder, const struct snapshot *snapshot)
{
	struct runtime_stack *stack = &unwinder->stack;

	stack->snapshot = snapshot;
	stack->count = stack->placed.count = unwinder->count = 0;
	stack->cut = CUT_NONE;
}

void unwinder_walk_attached(struct unwinder *unwinder, const struct snapshot *snapshot, struct site *first,
			    enum unwind_extent extent, const struct attachment *attachment, site_finder *find,
			    void *context)
{
	struct walk walk = {unwinder, snapshot, find, context, .registers.known = (1 << REGISTER_COUNT) - 1};
	struct runtime_stack *stack = &unwinder->stack;
	bool call_site_likely = false;

	/* A native library that a script has called is not the end: the script's own frames lie further out. */
	if (attachment && !attachment->module->language->is_native)
		extent = UNWIND_WHOLE;
	memcpy(walk.registers.values, snapshot->registers, sizeof snapshot->registers);
	begin(unwinder, snapshot);
	for (struct site *site = first; site;) {
		struct frame_shape *shape = &unwinder->shapes[unwinder->count];

		*shape = (struct frame_shape){0};
		unwinder->sites[unwinder->count++] = site;
		call_site_likely |= site->owner != OWNER_RUNTIME;
		if (attachment)
			stack->native[stack->count++] = describe(site, walk.registers.values[REGISTER_IP], attachment);
		if (extent == UNWIND_TO_CALL_SITE && site->owner == OWNER_APPLICATION)
			site = stop(&walk, CUT_CALL_SITE);
		else
			site = attachment ? step_attached(&walk, attachment, site, shape) : step(&walk, site, shape);
		if (attachment)
			stack->native[stack->count - 1].top = shape->top;
		if (site && unwinder->count == STACK_MAX_FRAMES)
			site = stop(&walk, CUT_DEPTH);
	}
	/* Until a frame's name says whose it is the walk goes on past it, and no more than that was asked for. */
	if (extent == UNWIND_TO_CALL_SITE && call_site_likely && unwinder->cut != CUT_NONE)
		unwinder->cut = CUT_CALL_SITE;
	stack->cut = stack->cut ?: unwinder->cut;
}

void unwinder_walk(struct unwinder *unwinder, const struct snapshot *snapshot, struct site *first,
		   enum unwind_extent extent, site_finder *find, void *context)
{
	unwinder_walk_attached(unwinder, snapshot, first, extent, NULL, find, context);
}

void unwinder_list(struct unwinder *unwinder, const uint64_t *addresses, size_t count, enum stack_cut cut,
		   const struct attachment *attachment, site_finder *find, void *context)
{
	struct runtime_stack *stack = &unwinder->stack;
	size_t i = 0;

	begin(unwinder, NULL);
	for (; i < count && i < STACK_MAX_FRAMES && (unwinder->sites[i] = find(context, addresses[i], true)); i++) {
		unwinder->shapes[i] = (struct frame_shape){0};
		stack->native[i] = describe(unwinder->sites[i], addresses[i], attachment);
	}
	stack->count = unwinder->count = i;
	stack->cut = unwinder->cut = i == count ? cut : i == STACK_MAX_FRAMES ? CUT_DEPTH : CUT_NO_MAPPING;
}

void unwinder_clear(struct unwinder *unwinder)
{
	free(TAKE(unwinder->stack.placed.items));
	for (size_t i = 0; i < ARRAY_SIZE(unwinder->frame_pointer); i++)
		frame_rule_free(TAKE(unwinder->frame_pointer[i]));
}
