/* Finds the header before an instruction, and reads from it where each instruction came from. */
#include "collectors/runtimes/node/code.h"

#include "formats/base/clock.h"

#include <string.h>

#define TRUSTED_NS (100 * NS_PER_MS)
#define UNKNOWN_TRUSTED_NS NS_PER_SECOND
#define HEAP_PAGE_BYTES (256 << 10) /* an object that begins in one ends in it, unless it is very large */
#define HEADER_ALIGNMENT 16
#define WAY_OUT_BYTES (64 << 10) /* more than any builtin has */
#define MOST_MAPS_TRIED 256
#define KIND_MASK 15
#define SHARED_DATA 8
#define WRAPPED_SHARED 8
#define MOST_INLINED 64
#define LAST_PREFIX 1 /* the first two bytecodes scale the operands of the next */
#define ENTRY_BYTES 128

static uint64_t header_of(const struct node *node, const struct code *code)
{
	return code->instructions.start - node->layout->header_bytes + V8_TAG;
}

static void read_stamp(struct node *node, uint64_t header, uint64_t stamp[CODE_STAMP_WORDS])
{
	target_read(node->target, header - V8_TAG, stamp, CODE_STAMP_WORDS * sizeof *stamp);
}

static const struct function *unwrap_function(struct node *node, uint64_t shared)
{
	return function_at(node, shared) ?: function_at(node, heap_field(node, shared, WRAPPED_SHARED));
}

static void read_optimised(struct node *node, struct code *code, uint64_t data, uint64_t table)
{
	const struct v8_layout *layout = node->layout;
	const struct bytes calls = heap_bytes(node, heap_item(node, data, layout->data_inlined), V8_ARRAY_ITEMS);
	const uint64_t literals = heap_item(node, data, layout->data_literals);
	struct {
		uint64_t position;
		int32_t literal, unused; /* negative for the function itself */
	} call;

	code->function = unwrap_function(node, heap_item(node, data, layout->data_shared));
	for (size_t at = 0; at + sizeof call <= calls.count; at += sizeof call) {
		memcpy(&call, calls.items + at, sizeof call);
		*vec_add(&code->inlined) = (struct inlined_call){
			call.literal < 0 ? code->function : function_at(node, heap_item(node, literals, call.literal)),
			point_unpack(0, call.position),
		};
	}
	node->cached_bytes += code->inlined.room * sizeof *code->inlined.items;
	free(calls.items);
	points_read(node, table, &code->points);
}

/* With its prefix; 0 if it is none. */
static size_t bytecode_size(const struct v8_facts *facts, const struct bytes *bytecodes, size_t at)
{
	const size_t scale = bytecodes->items[at] <= LAST_PREFIX ? bytecodes->items[at] + 1 : 0, prefix = scale > 0;

	if (at + prefix >= bytecodes->count || bytecodes->items[at + prefix] >= facts->bytecodes)
		return 0;
	return prefix + facts->bytecode_sizes[scale * facts->bytecodes + bytecodes->items[at + prefix]];
}

/* The table has the length of the prologue's code, and then that of each bytecode's. */
static void read_baseline(struct node *node, struct code *code, uint64_t bytecode, uint64_t table)
{
	if (heap_type(node, bytecode) != node->facts->numbers.bytecode)
		return;
	const struct bytes lengths = heap_bytes(node, table, V8_ARRAY_ITEMS);
	const struct bytes bytecodes = heap_bytes(node, bytecode, node->layout->bytecode_start);
	struct points sources = {0};
	const struct point *last = NULL;
	size_t next = 0, size = 1;
	uint32_t offset = bytes_number(&lengths, &next);

	points_read(node, heap_field(node, bytecode, node->layout->bytecode_positions), &sources);
	for (size_t at = 0; size && at < bytecodes.count && next < lengths.count; at += size) {
		const struct point *source = points_find(&sources, (int64_t)at);

		if (source != last && source)
			*vec_add(&code->points) = (struct point){(int32_t)offset, source->position, NOT_INLINED, NULL};
		last = source;
		offset += bytes_number(&lengths, &next);
		size = bytecode_size(node->facts, &bytecodes, at);
	}
	free(sources.items);
	free(bytecodes.items);
	free(lengths.items);
}

static void empty(struct code *code)
{
	free(code->points.items);
	free(code->inlined.items);
	*code = (struct code){.instructions = {code->instructions.start, code->instructions.start, 0}};
}

static void read_code(struct node *node, struct code *code)
{
	const struct v8_layout *layout = node->layout;
	const uint64_t header = header_of(node, code);
	uint64_t stamp[CODE_STAMP_WORDS];

	empty(code);
	read_stamp(node, header, code->stamp);
	code->first_seen = code->checked_at = monotonic_ns();
	if (heap_type(node, header) != node->facts->numbers.instructions)
		return;
	code->object = layout->header_code ? heap_field(node, header, layout->header_code) : header;

	const uint64_t data = heap_field(node, code->object, layout->code_data);
	const uint64_t table = heap_field(node, code->object, layout->code_positions);
	const int kind = (int)(heap_field(node, code->object, layout->code_flags) & KIND_MASK);

	code->instructions.end += (uint32_t)heap_field(node, code->object, layout->code_size);
	/* The kinds that follow baseline code are the optimising compilers'. */
	code->kind = kind < node->facts->numbers.baseline_kind	  ? CODE_OTHER
		     : kind == node->facts->numbers.baseline_kind ? CODE_BASELINE
								  : CODE_OPTIMISED;
	if (code->kind == CODE_BASELINE)
		read_baseline(node, code, data, table);
	if (code->kind == CODE_OPTIMISED)
		read_optimised(node, code, data, table);
	read_stamp(node, header, stamp);
	if (memcmp(stamp, code->stamp, sizeof stamp) != 0 || heap_field(node, code->object, layout->code_data) != data)
		empty(code);
}

static void check_code(struct node *node, struct code *code)
{
	uint64_t stamp[CODE_STAMP_WORDS];

	read_stamp(node, header_of(node, code), stamp);
	/* Nothing can be read once the process has exited, which leaves its last stacks to what was read before. */
	if (stamp[0] && (code->kind == CODE_GONE || memcmp(stamp, code->stamp, sizeof stamp) != 0))
		read_code(node, code);
	else if (stamp[0])
		code->checked_at = monotonic_ns();
}

/* Nothing leads from an instruction to its object but the map that the object begins with. */
static uint64_t find_header(struct node *node, uint64_t address)
{
	uint64_t words[TARGET_PAGE_BYTES / sizeof(uint64_t)];
	unsigned tried = 0;

	for (uint64_t at = address & -(uint64_t)HEADER_ALIGNMENT, page = 0; at % HEAP_PAGE_BYTES;
	     at -= HEADER_ALIGNMENT) {
		if (page != at - at % TARGET_PAGE_BYTES) {
			page = at - at % TARGET_PAGE_BYTES;
			if (!target_read(node->target, page, words, sizeof words))
				break;
		}
		if (v8_is_object(words[(at - page) / sizeof *words]) && tried++ < MOST_MAPS_TRIED &&
		    heap_type(node, at + V8_TAG) == node->facts->numbers.instructions)
			return at;
	}
	return 0;
}

static bool holds(const struct code *code, uint64_t address)
{
	return code->kind != CODE_GONE && address >= code->instructions.start && address < code->instructions.end;
}

static struct code *find_code(struct node *node, uint64_t address)
{
	const uint64_t header = find_header(node, address);
	bool added;

	if (!header)
		return NULL;
	struct code *code = map_get(&node->codes, &header, sizeof header, sizeof *code, &added);
	node->cached_bytes += added * sizeof *code;
	code->instructions.start = header + node->layout->header_bytes;
	check_code(node, code);
	return holds(code, address) ? code : NULL;
}

static bool is_current(struct node *node, const struct v8_place *place, const struct native_frame *frame)
{
	if (!frame->generated)
		return true;
	if (!place->code)
		return node->time < place->studied_at + UNKNOWN_TRUSTED_NS;
	if (node->time > place->code->checked_at + TRUSTED_NS)
		check_code(node, place->code);
	return place->code->kind != CODE_GONE && place->code->first_seen <= place->studied_at;
}

struct v8_place *v8_place_find(struct node *node, const struct native_frame *frame)
{
	const uint64_t key = frame->address << 1 | frame->returned_to;
	bool added;
	struct v8_place *place = map_get(&node->places, &key, sizeof key, sizeof *place, &added);

	if (!added && is_current(node, place, frame))
		return place;
	node->cached_bytes += added * ENTRY_BYTES;
	*place = (struct v8_place){.code = frame->generated ? find_code(node, frame->address - frame->returned_to)
							    : NULL};
	if (!frame->returned_to) {
		const struct extent nearby = {frame->address - WAY_OUT_BYTES, frame->address + WAY_OUT_BYTES, 0};

		place->way = way_out_find(node->target, frame->address,
					  place->code ? &place->code->instructions : &nearby, FRAME_ON_POINTER);
	}
	place->studied_at = monotonic_ns();
	return place;
}

bool code_runs(struct node *node, struct code *code, const struct node_call *call, const struct function *function)
{
	if (code->function && code->function != function && node->time > code->checked_at)
		check_code(node, code);
	if (code->kind == CODE_BASELINE && !code->function &&
	    heap_field(node, call->shared, SHARED_DATA) == code->object && call_is_in_place(node, call))
		code->function = function;
	return code->function == function;
}

void code_put_frames(struct node *node, struct code *code, struct runtime_stack *stack)
{
	const size_t place = stack->count - 1;
	const struct native_frame *frame = &stack->native[place];
	struct point *point =
		points_find(&code->points, (int64_t)(frame->address - frame->returned_to - code->instructions.start));

	for (unsigned depth = 0; point && point->inlined != NOT_INLINED; depth++) {
		if ((size_t)point->inlined >= code->inlined.count || depth == MOST_INLINED) {
			point = NULL;
			break;
		}
		struct inlined_call *inlined = &code->inlined.items[point->inlined];

		stack_put(stack, place,
			  inlined->function ? function_frame(node, inlined->function, point)
					    : unknown_frame(node->target));
		point = &inlined->call;
	}
	stack_put(stack, place, function_frame(node, code->function, point));
}

void codes_clear(struct node *node)
{
	map_for_each (struct code, code, &node->codes)
		empty(code);
	map_clear(&node->codes);
	map_clear(&node->places);
}
