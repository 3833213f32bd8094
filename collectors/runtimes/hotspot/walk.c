/*
 * A frame that made a call has a known shape. One that was interrupted may be half built, so each way to its caller
 * that the code allows is tried in turn, and is believed only if it leads to a return address, and from there to more.
 */
#include "collectors/runtimes/hotspot/walk.h"

#include "collectors/runtimes/hotspot/methods.h"
#include "collectors/runtimes/hotspot/places.h"

#define WORD ((uint64_t)sizeof(uint64_t))
/* An interpreted frame, below its frame pointer. */
#define SENDER_SP_BELOW (1 * WORD)
#define METHOD_BELOW (3 * WORD)
#define BYTECODE_BELOW (8 * WORD)

#define SEARCH_WORDS 512 /* a stub may have saved every vector register */
#define LARGEST_FRAME (1 << 20)

/* How many further callers must be found for one to be believed. */
enum proof {
	PROOF_OF_RULE,
	PROOF_OF_CHOICE,
	PROOF_OF_SEARCH = STACK_MAX_FRAMES, /* what returned long ago leaves short chains behind */
};

struct frame {
	uint64_t ip, sp, fp;
};

struct walk {
	struct hotspot *vm;
	struct runtime_stack *stack;
	size_t position;
	const struct registers *registers;
	struct frame frame, caller;
	bool native_may_call, any_native_may_call, lacks_bytes;
};

static uint64_t stack_word(struct walk *walk, uint64_t address)
{
	uint64_t word = 0;

	walk->lacks_bytes |= !snapshot_read(walk->stack->snapshot, address, &word, sizeof word);
	return word;
}

static uint64_t register_value(const struct walk *walk, unsigned number)
{
	return walk->registers->known >> number & 1 ? walk->registers->values[number] : 0;
}

/* The caller of a frame that ends at `top`, having pushed rbp first. */
static struct frame caller_above(struct walk *walk, uint64_t top)
{
	return (struct frame){stack_word(walk, top - WORD), top, stack_word(walk, top - 2 * WORD)};
}

/* The interpreter extends its caller's frame to hold its own variables, and remembers where that frame ended. */
static struct frame interpreted_caller(struct walk *walk, uint64_t fp)
{
	struct frame caller = caller_above(walk, fp + 2 * WORD);

	caller.sp = stack_word(walk, fp - SENDER_SP_BELOW);
	return caller;
}

static bool is_in_library(const struct hotspot *vm, uint64_t address)
{
	return extent_holds(&vm->facts->code, address - vm->target->bias);
}

static bool is_waiting_for_return(struct walk *walk, struct frame frame, unsigned proof)
{
	struct hotspot *vm = walk->vm;

	for (;; proof--) {
		if (!extent_holds(&vm->code, frame.ip))
			return false;
		if (frame.ip == vm->return_barrier)
			return true;
		if (frame.ip == vm->call_stub_return)
			return is_in_library(vm, stack_word(walk, frame.fp + WORD));

		const struct place *place = place_find(vm, frame.ip, true);
		if (!place || !place->follows_call || (!place->blob && frame.fp - frame.sp > LARGEST_FRAME))
			return false;
		if (!proof || (place->blob && !place->blob->frame_bytes))
			return true;
		frame = place->blob ? caller_above(walk, frame.sp + place->blob->frame_bytes)
				    : interpreted_caller(walk, frame.fp);
	}
}

static bool try_caller(struct walk *walk, struct frame caller, enum proof proof)
{
	if (caller.sp < walk->frame.sp || caller.sp - walk->frame.sp > LARGEST_FRAME)
		return false;
	walk->caller = caller;
	if (extent_holds(&walk->vm->code, caller.ip))
		return is_waiting_for_return(walk, caller, proof);
	return proof != PROOF_OF_SEARCH &&
	       (is_in_library(walk->vm, caller.ip) ? walk->native_may_call : walk->any_native_may_call);
}

static bool try_traced(struct walk *walk, struct traced ip, struct traced sp, struct traced fp, int64_t more)
{
	const struct snapshot *snapshot = walk->stack->snapshot;
	struct frame caller;

	if (!traced_value(ip, walk->registers, snapshot, &caller.ip) ||
	    !traced_value(sp, walk->registers, snapshot, &caller.sp) ||
	    !traced_value(fp, walk->registers, snapshot, &caller.fp))
		return false;
	caller.sp += more;
	return try_caller(walk, caller, PROOF_OF_CHOICE);
}

static bool try_way_out(struct walk *walk, const struct way_out *way)
{
	return way->end != WAY_LOST && try_traced(walk, way->ip, way->sp, way->fp, 0);
}

/* The last resort, for code that has pushed an unknown number of words. */
static bool search_caller(struct walk *walk, uint64_t from)
{
	const bool lacked_bytes = walk->lacks_bytes;

	for (uint64_t top = from + WORD; top <= from + SEARCH_WORDS * WORD; top += WORD) {
		const uint64_t ip = stack_word(walk, top - WORD);

		if (extent_holds(&walk->vm->code, ip) &&
		    ((top > from + WORD && try_caller(walk, caller_above(walk, top), PROOF_OF_SEARCH)) ||
		     try_caller(walk, (struct frame){ip, top, walk->frame.fp}, PROOF_OF_SEARCH)))
			return true;
	}
	walk->lacks_bytes = lacked_bytes;
	return false;
}

static void put_frames(struct walk *walk, const struct place *place)
{
	vec_for_each (frame, &place->frames)
		stack_put(walk->stack, walk->position, *frame);
}

static void put_unknown(struct walk *walk)
{
	stack_put(walk->stack, walk->position, unknown_frame(walk->vm->target));
}

/* A compiled frame that must not be returned to has a handler's address in place of its own, and keeps its own. */
static const struct place *before_deoptimising(struct walk *walk, const struct place *place)
{
	const struct blob *blob = place->blob;

	if (place->address != blob->deopt_handlers[0] && place->address != blob->deopt_handlers[1])
		return place;
	const uint64_t original = stack_word(walk, walk->frame.sp + blob->original_pc);
	return (extent_holds(&blob->code, original) ? place_find(walk->vm, original, true) : NULL) ?: place;
}

static bool walk_compiled(struct walk *walk, const struct place *place)
{
	const uint64_t top = walk->frame.sp + place->blob->frame_bytes;
	const struct way_out way = place->way;
	const bool returned_to = place->returned_to;

	put_frames(walk, returned_to ? before_deoptimising(walk, place) : place);
	if (try_way_out(walk, &way) ||
	    try_caller(walk, caller_above(walk, top), returned_to ? PROOF_OF_RULE : PROOF_OF_CHOICE))
		return true;
	/* A frame that called another method has pushed nothing, so its caller is gone, and a search would skip it. */
	return (!returned_to || !walk->vm->reached_java) &&
	       search_caller(walk, returned_to ? top - WORD : walk->frame.sp);
}

static bool walk_stub(struct walk *walk, const struct place *place)
{
	const struct blob *blob = place->blob;
	const struct frame frame = walk->frame;
	const struct way_out way = place->way;
	const uint32_t frame_bytes = place->returned_to ? blob->frame_bytes : 0;
	const uint64_t r13 = register_value(walk, REGISTER_R13);

	put_frames(walk, place);
	walk->native_may_call = true;
	walk->any_native_may_call = blob->kind == BLOB_UPCALL;
	if (blob->kind == BLOB_UPCALL)
		return try_caller(walk, caller_above(walk, frame.fp + 2 * WORD), PROOF_OF_RULE);
	if (blob->kind == BLOB_ADAPTER && way.end != WAY_LOST && try_traced(walk, way.ip, way.r13, way.fp, 0))
		return true;
	/* While an adapter has HotSpot patch its caller, r13 points at the return address. */
	if (blob->kind == BLOB_ADAPTER && r13 &&
	    try_caller(walk, (struct frame){stack_word(walk, r13), r13 + WORD, frame.fp}, PROOF_OF_CHOICE))
		return true;
	walk->lacks_bytes = false;
	if ((frame_bytes && try_caller(walk, caller_above(walk, frame.sp + frame_bytes), PROOF_OF_CHOICE)) ||
	    try_way_out(walk, &way))
		return true;
	/* rbp may be an interpreted caller's own, and then only a return address below it shows that. */
	walk->native_may_call = false;
	return try_caller(walk, (struct frame){stack_word(walk, frame.sp), frame.sp + WORD, frame.fp},
			  PROOF_OF_CHOICE) ||
	       search_caller(walk, frame.sp);
}

/* Until an interpreted frame is complete, rbx has the method and r13 the caller's stack pointer. */
static bool walk_method_entry(struct walk *walk, bool has_frame_pointer)
{
	struct method *method = method_find(walk->vm, register_value(walk, REGISTER_RBX), false);
	const struct frame frame = walk->frame;
	const uint64_t sender_sp = register_value(walk, REGISTER_R13);

	if (method)
		stack_put(walk->stack, walk->position, method->frame);
	if (has_frame_pointer) {
		struct frame caller = interpreted_caller(walk, frame.fp);

		caller.sp = frame.sp < frame.fp ? caller.sp : sender_sp;
		return try_caller(walk, caller, PROOF_OF_CHOICE);
	}
	/* The return address is in rax while the method's variables are pushed. */
	const uint64_t addresses[] = {stack_word(walk, frame.sp), register_value(walk, REGISTER_RESULT),
				      stack_word(walk, frame.sp + WORD)};
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		if (try_caller(walk, (struct frame){addresses[i], sender_sp, frame.fp}, PROOF_OF_CHOICE))
			return true;
	return search_caller(walk, frame.sp);
}

static void put_interpreted(struct walk *walk)
{
	struct method *method = method_find(walk->vm, stack_word(walk, walk->frame.fp - METHOD_BELOW), false);
	uint64_t bytecode = register_value(walk, REGISTER_R13);

	if (!method) {
		put_unknown(walk);
		return;
	}
	/* The frame's own copy is brought up to date only for a call. */
	if (!extent_holds(&method->bytecodes, bytecode))
		bytecode = stack_word(walk, walk->frame.fp - BYTECODE_BELOW);
	bytecode = extent_holds(&method->bytecodes, bytecode) ? bytecode - method->bytecodes.start : NO_BYTECODE;
	stack_put(walk->stack, walk->position, method_frame(walk->vm, method, bytecode));
}

static bool walk_interpreted(struct walk *walk, const struct place *place)
{
	const struct frame frame = walk->frame;

	if (!place->returned_to) {
		const struct extent *entry = extents_find(&walk->vm->method_entries, frame.ip);
		const bool has_frame_pointer = entry && entry->value && frame.ip >= entry->value;
		const struct way_out way = place->way;

		/* The frame is gone already, and a register has the return address. */
		if (way.end == WAY_JUMPS_TO_VALUE && way.fp.base == REGISTER_FP && !way.fp.loaded &&
		    try_traced(walk, way.jump_target, way.sp, way.fp, -(int64_t)WORD))
			return true;
		if (entry && (!has_frame_pointer || frame.fp - frame.sp < BYTECODE_BELOW))
			return walk_method_entry(walk, has_frame_pointer);
	}
	if (frame.fp - frame.sp > LARGEST_FRAME)
		return false;
	put_interpreted(walk);
	return try_caller(walk, interpreted_caller(walk, frame.fp), PROOF_OF_RULE);
}

static bool find_caller(struct walk *walk, bool returned_to)
{
	struct hotspot *vm = walk->vm;

	if (returned_to && walk->frame.ip == vm->call_stub_return) {
		walk->native_may_call = true;
		return try_caller(walk, caller_above(walk, walk->frame.fp + 2 * WORD), PROOF_OF_RULE);
	}
	/* A virtual thread that has been parked gets its outer frames back from the heap only as it returns to them. */
	if (returned_to && walk->frame.ip == vm->return_barrier) {
		walk->lacks_bytes = true;
		return false;
	}

	const struct place *place = place_find(vm, walk->frame.ip, returned_to);
	if (!place) {
		put_unknown(walk);
		return false;
	}
	if (place->blob && place->blob->kind != BLOB_METHOD)
		return walk_stub(walk, place);

	const bool found = place->blob ? walk_compiled(walk, place) : walk_interpreted(walk, place);
	vm->reached_java = true;
	return found;
}

bool hotspot_walk_frame(struct hotspot *vm, struct runtime_stack *stack, size_t position, struct registers *registers,
			bool returned_to)
{
	uint64_t *values = registers->values;
	struct walk walk = {vm, stack, position, registers,
			    .frame = {values[REGISTER_IP], values[REGISTER_SP], values[REGISTER_FP]}};

	if (!find_caller(&walk, returned_to) || (returned_to && walk.caller.sp == walk.frame.sp)) {
		stack->cut = walk.lacks_bytes ? CUT_BYTES : CUT_NO_RULE;
		return false;
	}
	values[REGISTER_IP] = walk.caller.ip;
	values[REGISTER_SP] = walk.caller.sp;
	values[REGISTER_FP] = walk.caller.fp;
	registers->known = 1 << REGISTER_IP | 1 << REGISTER_SP | 1 << REGISTER_FP;
	return true;
}
