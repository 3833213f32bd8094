/* Node's row in the table of runtimes: steps through V8's frames, and names them from the kernel side's calls. */
#include "collectors/runtimes/node/code.h"
#include "collectors/runtimes/runtime.h"
#include "collectors/runtimes/symbol_scan.h"

#include <string.h>

#define WORD ((uint64_t)sizeof(uint64_t))
#define MOST_CACHED_BYTES (64 << 20)
#define LARGEST_FRAME (1 << 20)

/* A JavaScript function's frame, below its frame pointer. The last two are the interpreter's. */
#define CONTEXT_BELOW (1 * WORD)
#define FUNCTION_BELOW (2 * WORD)
#define BYTECODE_BELOW (4 * WORD)
#define OFFSET_BELOW (5 * WORD)
#define REGISTER_OFFSET 9
#define REGISTER_BYTECODE 12

static void *recognise(struct runtime_file *file)
{
	const bool is_library = strncmp(file->name, "libnode.so", strlen("libnode.so")) == 0;
	uint64_t address;

	file->is_runtime_code |= is_library || strcmp(file->name, "node") == 0;
	if ((!is_library && !file->is_program) || !runtime_file_exports(file, "v8dbg_SmiTag", &address, NULL))
		return NULL;
	file->is_runtime_code = true;
	return v8_facts_read(file->image);
}

static void forget(void *facts)
{
	free(((struct v8_facts *)facts)->work.items);
	free(facts);
}

static enum attach_result attach(void *known, struct target *target, void **state)
{
	const struct v8_facts *facts = known;
	const struct v8_layout *layout = facts->layout;

	if (!layout) {
		target_note(target,
			    "This build of Node, with V8 %d.%d, is not one that txprof can read (it knows Node %s, "
			    "without pointer compression), so its stacks have native frames only.",
			    facts->major, facts->minor, node_known_versions);
		return ATTACH_NEVER;
	}
	const struct node_settings settings = {layout->function_shared, layout->shared_script, layout->shared_literal,
					       facts->numbers.script, facts->numbers.debug_info};
	struct node *node = *state = xcalloc(1, sizeof *node);

	*node = (struct node){.facts = facts, .layout = layout, .target = target};
	target_configure(target, &settings, sizeof settings);
	return ATTACH_DONE;
}

static void clear_caches(struct node *node)
{
	codes_clear(node);
	functions_clear(node);
	node->cached_bytes = 0;
}

static void detach(void *state)
{
	clear_caches(state);
	free(state);
}

static void begin_stack(struct node *node, const struct runtime_stack *stack)
{
	const __u64 *words = snapshot_words(stack->snapshot);
	const size_t count = stack->snapshot->words;

	if (node->cached_bytes > MOST_CACHED_BYTES)
		clear_caches(node);
	node->time = stack->time;
	node->thread = count ? words[0] : 0;
	node->call = (const struct node_call *)(words + (count > 0));
	node->last_call = node->call + (count ? (count - 1) / NODE_CALL_WORDS : 0);
}

/* V8 may map its builtins a second time, near to the code that it compiles. */
static bool is_builtin(const struct node *node, const struct native_frame *frame)
{
	const uint64_t address = frame->address - node->target->bias;

	return frame->in_runtime &&
	       (extent_holds(&node->facts->builtins, address) || !extent_holds(&node->facts->code, address));
}

static uint64_t stack_word(const struct runtime_stack *stack, uint64_t address)
{
	uint64_t word = 0;

	snapshot_read(stack->snapshot, address, &word, sizeof word);
	return word;
}

static struct point *interpreted_point(struct node *node, const struct runtime_stack *stack, struct function *function)
{
	const struct native_frame *frame = &stack->native[stack->count - 1];
	const __u64 *registers = stack->snapshot->registers;
	const uint64_t bytecode = stack_word(stack, frame->fp - BYTECODE_BELOW);
	const uint64_t saved = stack_word(stack, frame->fp - OFFSET_BELOW);

	if (!function->script || frame->fp - frame->sp < OFFSET_BELOW || (uint32_t)saved)
		return NULL;
	if (!function->bytecode_points.count && heap_type(node, bytecode) == node->facts->numbers.bytecode &&
	    call_is_in_place(node, node->call))
		points_read(node, heap_field(node, bytecode, node->layout->bytecode_positions),
			    &function->bytecode_points);

	/* The frame's own copy of the offset is brought up to date only for a call. Both count from the tagged pointer.
	 */
	const bool in_handler = registers[REGISTER_FP] == frame->fp && registers[REGISTER_BYTECODE] == bytecode &&
				registers[REGISTER_OFFSET] <= INT32_MAX && stack->count <= 2;
	const uint64_t offset = in_handler ? registers[REGISTER_OFFSET] : saved >> V8_SMALL_INTEGER_SHIFT;
	return points_find(&function->bytecode_points, (int64_t)offset + V8_TAG - node->layout->bytecode_start);
}

static bool runs_function(const struct runtime_stack *stack, const struct native_frame *frame)
{
	return frame->fp - frame->sp >= FUNCTION_BELOW && v8_is_object(stack_word(stack, frame->fp - CONTEXT_BELOW)) &&
	       v8_is_object(stack_word(stack, frame->fp - FUNCTION_BELOW));
}

static void put_function(struct node *node, struct runtime_stack *stack, struct code *code)
{
	const size_t place = stack->count - 1;

	while (node->call < node->last_call && node->call->fp < stack->native[place].fp)
		node->call++;
	struct function *function = node->call < node->last_call && node->call->fp == stack->native[place].fp
					    ? function_of_call(node, node->call)
					    : NULL;
	if (!function)
		stack_put(stack, place, unknown_frame(node->target));
	else if (!code || code->kind == CODE_OTHER)
		stack_put(stack, place, function_frame(node, function, interpreted_point(node, stack, function)));
	else if (code_runs(node, code, node->call, function))
		code_put_frames(node, code, stack);
	else
		stack_put(stack, place, function->frame);
}

/* With no function in its frame to go by, code is named only if it was known before the stack was taken. */
static void put_code(struct node *node, struct runtime_stack *stack, struct code *code)
{
	const struct script_name expression = {.function = "[regular expression]", .library = true};

	if (code->kind == CODE_OTHER)
		stack_put(stack, stack->count - 1, script_frame(node->target->frames, expression));
	else if (code->function && code->first_seen <= node->time)
		code_put_frames(node, code, stack);
}

/* A value on the stack points into the heap, whose bytes may look like a call too. */
static bool is_return_address(struct node *node, const struct native_frame *frame, uint64_t address)
{
	const struct native_frame caller = {.address = address, .returned_to = true, .generated = true};
	const uint64_t reach = node->facts->builtins.end - node->facts->builtins.start;

	/* The interpreter's handlers all return to one address, so the last answer saves most reads. */
	if (address && address == node->return_address)
		return true;
	if (!target_follows_call(node->target, address))
		return false;
	if (!extent_holds(&node->facts->builtins, address - node->target->bias) &&
	    (frame->generated || address - frame->address + reach > 2 * reach) && !v8_place_find(node, &caller)->code)
		return false;
	node->return_address = address;
	return true;
}

/* False if the code is known to be in a frame that rbp points at, or nothing is known. */
static bool leave_without_frame(struct node *node, const struct runtime_stack *stack, const struct way_out *way,
				struct registers *registers)
{
	uint64_t ip, sp, fp;

	if (way->end == WAY_LOST || way->ip.base == REGISTER_FP ||
	    !traced_value(way->ip, registers, stack->snapshot, &ip) ||
	    !traced_value(way->fp, registers, stack->snapshot, &fp) || !way->ip.loaded)
		return false;
	/* A jump through a table looks like one to other code, but then a value is where the return address would be.
	 */
	if (way->end != WAY_RETURNS && way->end != WAY_CALLS &&
	    !is_return_address(node, &stack->native[stack->count - 1], ip))
		return false;
	sp = registers->values[way->ip.base] + way->ip.offset + WORD;
	/* Baseline code calls a builtin to make its frame, which does not exist yet. */
	if (way->fp.base == REGISTER_SP && !way->fp.loaded) {
		sp = fp + 2 * WORD;
		ip = stack_word(stack, fp + WORD);
		fp = registers->values[REGISTER_FP];
	}
	registers->values[REGISTER_IP] = ip;
	registers->values[REGISTER_SP] = sp;
	registers->values[REGISTER_FP] = fp;
	return true;
}

static bool leave_frame(struct runtime_stack *stack, struct registers *registers)
{
	uint64_t *values = registers->values, saved[2];

	if (values[REGISTER_FP] - values[REGISTER_SP] > LARGEST_FRAME)
		stack->cut = CUT_NO_RULE;
	else if (!snapshot_read(stack->snapshot, values[REGISTER_FP], saved, sizeof saved))
		stack->cut = CUT_BYTES;
	if (stack->cut)
		return false;
	values[REGISTER_SP] = values[REGISTER_FP] + sizeof saved;
	values[REGISTER_FP] = saved[0];
	values[REGISTER_IP] = saved[1];
	return true;
}

static enum runtime_step step(void *state, struct runtime_stack *stack, struct registers *registers)
{
	struct node *node = state;
	struct native_frame *frame = &stack->native[stack->count - 1];

	if (stack->count == 1)
		begin_stack(node, stack);
	if (!frame->generated && !is_builtin(node, frame))
		return RUNTIME_STEP_DECLINED;

	const struct v8_place *place = frame->generated || !frame->returned_to ? v8_place_find(node, frame) : NULL;
	struct code *code = place ? place->code : NULL;
	const bool frameless = place && !frame->returned_to && leave_without_frame(node, stack, &place->way, registers);
	const bool has_function = !frameless && runs_function(stack, frame);

	if (has_function)
		put_function(node, stack, code);
	else if (code)
		put_code(node, stack, code);
	/* What is left is WebAssembly, or another compiler's code, which a perf map may name. */
	frame->hidden = has_function || code || !frame->generated;
	registers->known = 1 << REGISTER_IP | 1 << REGISTER_SP | 1 << REGISTER_FP;
	if (frameless || leave_frame(stack, registers))
		return RUNTIME_STEP_DONE;
	frame->hidden = has_function;
	return RUNTIME_STEP_END;
}

/* The work is that of the outermost function which shows any, among those that the innermost JavaScript called. */
static void merge(void *state, struct runtime_stack *stack)
{
	const struct node *node = state;
	const struct extent *work = NULL;
	size_t place = 0;

	for (size_t i = 0; i < stack->count && !stack->native[i].hidden; i++) {
		const struct native_frame *frame = &stack->native[i];
		const struct extent *found =
			frame->in_runtime ? extents_find(&node->facts->work,
							 frame->address - frame->returned_to - node->target->bias)
					  : NULL;

		/* Compiling may run out of memory, and then it is collecting. */
		if (found && (!work || work->value != ACTIVITY_GARBAGE_COLLECTION || found->value == work->value)) {
			work = found;
			place = i + 1;
		}
	}
	if (work)
		stack_put_innermost(stack, place, activity_frame(work->value));
}

const struct runtime node_runtime = {
	.id = RUNTIME_NODE,
	.module = "[node]",
	.recognise = recognise,
	.forget = forget,
	.attach = attach,
	.detach = detach,
	.step = step,
	.merge = merge,
};
