/*
 * Follows a function's control flow from its first instruction. Bytes that the flow never reaches may be data, so they
 * count as code only where a switch or an exception could lead to them, and the unwind table agrees.
 */
#include "collectors/probes/exits.h"

#include "collectors/probes/flow_x86_64.h"

#include <string.h>

#define MOST_PARTS 8
#define LONGEST_LEAD_IN 64

static const char UNDECODABLE[] = "it holds bytes that do not decode as instructions";
static const char OVERLAPPING[] = "its instructions overlap";
static const char UNPROBEABLE[] = "the kernel cannot safely probe its first instruction or one of its exits";

enum mark {
	UNSEEN,
	STARTS_INSTRUCTION,
	STARTS_LOCKED, /* the instruction also starts at the next byte, without its prefix */
	INSIDE_INSTRUCTION,
};

struct part {
	uint64_t start, size;
	uint8_t *bytes, *marks;
};

struct walk {
	const struct code *code;
	struct function_code found;
	struct part parts[MOST_PARTS]; /* the first is the body */
	size_t part_count;
	VEC(uint64_t) pending;
	VEC(uint64_t) references;
	bool has_switch, has_call;
	bool inferring; /* the code now being read was not reached from the first instruction */
	bool has_inferred_exit;
};

static struct part *part_at(struct walk *walk, uint64_t address)
{
	for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++)
		if (address - part->start < part->size)
			return part;
	return NULL;
}

/* With room for its bytes, which the caller frees. */
static struct part part_for(struct extent extent)
{
	uint64_t size = extent.end - extent.start;

	return (struct part){.start = extent.start, .size = size, .bytes = xcalloc(size, 1)};
}

static const char *add_part(struct walk *walk, uint64_t address)
{
	struct extent extent;

	if (walk->part_count == MOST_PARTS || !code_extent_at(walk->code, address, &extent))
		return "the file does not say where its code ends";
	struct part *part = &walk->parts[walk->part_count++];

	*part = part_for(extent);
	part->marks = xcalloc(part->size, 1);
	return image_read(walk->code->image, part->start, part->bytes, part->size) == part->size ? NULL : UNDECODABLE;
}

static bool decode_at(const struct part *part, uint64_t address, struct flow *flow)
{
	uint64_t offset = address - part->start;

	return offset < part->size && flow_decode(part->bytes + offset, part->size - offset, address, flow);
}

/* Whether the nameless code at `target` jumps back into the middle of the body, as only a cold part does. */
static bool rejoins(const struct walk *walk, uint64_t target)
{
	const struct part *body = &walk->parts[0];
	struct extent extent;
	struct flow flow;

	if (!code_extent_at(walk->code, target, &extent))
		return false;
	const struct part other = part_for(extent);
	AUTO_FREE uint8_t *bytes = other.bytes;

	image_read(walk->code->image, other.start, bytes, other.size);
	for (uint64_t address = target; decode_at(&other, address, &flow); address += flow.length)
		if (flow.kind == FLOW_JUMP && flow.target > body->start && flow.target < body->start + body->size)
			return true;
	return false;
}

static const char *add_exit(struct walk *walk, uint64_t address, const struct flow *flow)
{
	if (!flow->probeable)
		return UNPROBEABLE;
	if (walk->inferring && !walk->code->is_go && flow->exit.kind != LEAVE_AGAIN &&
	    code_frame_at(walk->code, address) != FRAME_BARE)
		return "no unwind information confirms an exit that only a switch or an exception reaches";
	walk->has_inferred_exit |= walk->inferring;
	*vec_add(&walk->found.exits) = (struct function_exit){address, flow->target, flow->exit};
	return NULL;
}

static const char *follow_jump(struct walk *walk, uint64_t address, struct flow *flow)
{
	const struct symbol *symbol;

	if (part_at(walk, flow->target)) {
		*vec_add(&walk->pending) = flow->target;
		if (flow->target < walk->parts[0].start || flow->target > walk->found.enter)
			return NULL;
		flow->exit.kind = LEAVE_AGAIN;
		return add_exit(walk, address, flow);
	}
	symbol = symbols_at(walk->code->symbols, SYMBOL_FUNCTION, flow->target);
	if (code_frame_at(walk->code, address) == FRAME_BUILT) {
		/* A case that cannot happen may be given the address where the function ends. */
		if (flow->target == walk->parts[0].start + walk->parts[0].size &&
		    code_frame_at(walk->code, flow->target) != FRAME_BUILT)
			return NULL;
		if (symbol && !is_cold_part(symbol->name))
			return "it shares code with another function";
	} else if (symbol ? !is_cold_part(symbol->name) : !rejoins(walk, flow->target)) {
		return add_exit(walk, address, flow);
	}
	*vec_add(&walk->pending) = flow->target;
	return add_part(walk, flow->target);
}

static const char *take_instruction(struct walk *walk, uint64_t address, struct flow *flow)
{
	if (flow->reference)
		*vec_add(&walk->references) = flow->reference;
	switch (flow->kind) {
	case FLOW_CALL:
		walk->has_call = true;
		return flow->target != walk->parts[0].start && part_at(walk, flow->target)
			       ? "it calls into its own middle"
			       : NULL;
	case FLOW_RETURN:
		return add_exit(walk, address, flow);
	case FLOW_JUMP:
		return follow_jump(walk, address, flow);
	case FLOW_INDIRECT:
		walk->has_switch |= flow->exit.kind != LEAVE_JUMP;
		return code_frame_at(walk->code, address) == FRAME_BUILT ? NULL : add_exit(walk, address, flow);
	case FLOW_SWITCH:
		walk->has_switch = true;
		return NULL;
	default:
		return NULL;
	}
}

static bool claim(struct part *part, uint64_t address, const struct flow *flow)
{
	uint8_t *marks = part->marks + (address - part->start);

	marks[0] = flow->locked ? STARTS_LOCKED : STARTS_INSTRUCTION;
	for (unsigned i = 1; i < flow->length; i++) {
		if (marks[i] != UNSEEN && !(flow->locked && marks[1] == STARTS_INSTRUCTION))
			return false;
		marks[i] = INSIDE_INSTRUCTION;
	}
	return true;
}

static bool falls_through(const struct flow *flow)
{
	return flow->kind == FLOW_NEXT || flow->kind == FLOW_PADDING || flow->kind == FLOW_CALL || flow->conditional;
}

/* Reads on from `address` until the flow leaves, or meets what has been read. */
static const char *read_run(struct walk *walk, uint64_t address)
{
	struct part *part = part_at(walk, address);
	bool may_end = true; /* only padding has followed a call, which need not return */
	struct flow flow;

	for (; address < part->start + part->size; address += flow.length) {
		const uint8_t *mark = part->marks + (address - part->start);
		const char *doubt;

		if (*mark != UNSEEN)
			return *mark != INSIDE_INSTRUCTION || mark[-1] == STARTS_LOCKED ? NULL : OVERLAPPING;
		if (!decode_at(part, address, &flow))
			return UNDECODABLE;
		if (!claim(part, address, &flow))
			return OVERLAPPING;
		doubt = take_instruction(walk, address, &flow);
		if (doubt || !falls_through(&flow))
			return doubt;
		if (flow.kind != FLOW_PADDING)
			may_end = flow.kind == FLOW_CALL;
	}
	return may_end ? NULL : "it runs on into the code after it";
}

static const char *read_from(struct walk *walk, uint64_t address)
{
	const char *doubt = read_run(walk, address);

	while (!doubt && walk->pending.count)
		doubt = read_run(walk, walk->pending.items[--walk->pending.count]);
	return doubt;
}

/* A jump table may be all that leads to a cold part. A name that two files' static functions share settles nothing. */
static const char *add_named_cold_part(struct walk *walk)
{
	const struct symbol *function = symbols_at(walk->code->symbols, SYMBOL_FUNCTION, walk->parts[0].start);
	size_t count, length = function ? strlen(function->name) : 0, namesakes = 0;
	const struct symbol *symbols = symbols_list(walk->code->symbols, SYMBOL_FUNCTION, &count), *cold = NULL;

	for (const struct symbol *symbol = symbols; function && symbol < symbols + count; symbol++) {
		if (strncmp(symbol->name, function->name, length) != 0)
			continue;
		namesakes += symbol->name[length] == '\0';
		if (!strcmp(symbol->name + length, ".cold"))
			cold = symbol;
	}
	return cold && namesakes == 1 && !part_at(walk, cold->address) ? add_part(walk, cold->address) : NULL;
}

static const char *read_unreached(struct walk *walk)
{
	const char *doubt = walk->has_switch ? add_named_cold_part(walk) : NULL;

	walk->inferring = true;
	for (size_t i = 0; i < walk->part_count; i++)
		for (uint64_t offset = 0; !doubt && offset < walk->parts[i].size; offset++)
			if (walk->parts[i].marks[offset] == UNSEEN)
				doubt = read_from(walk, walk->parts[i].start + offset);
	vec_for_each (reference, &walk->references)
		if (!doubt && walk->has_inferred_exit && *reference != walk->parts[0].start &&
		    part_at(walk, *reference))
			doubt = "it may hold data among its instructions";
	return doubt;
}

static const char *find_enter(struct walk *walk)
{
	const struct part *body = &walk->parts[0];
	struct flow flow;

	for (uint64_t address = body->start; address < body->start + LONGEST_LEAD_IN; address += flow.length) {
		if (!decode_at(body, address, &flow))
			return UNDECODABLE;
		walk->found.enter = address;
		if (flow.probeable)
			return NULL;
		if (flow.moves_stack || (flow.kind != FLOW_NEXT && flow.kind != FLOW_PADDING))
			break;
	}
	return UNPROBEABLE;
}

/* Tells each indirect jump where the function's code lies, so that the kernel side can tell a switch from a call. */
static const char *describe_parts(struct walk *walk)
{
	vec_for_each (found, &walk->found.exits) {
		if (found->exit.kind != LEAVE_JUMP_REGISTER && found->exit.kind != LEAVE_JUMP_MEMORY)
			continue;
		if (walk->part_count > PROBE_PARTS)
			return "it has an indirect jump and several cold parts";
		for (size_t i = 0; i < walk->part_count; i++) {
			found->exit.parts[i].start = (int32_t)(walk->parts[i].start - found->address);
			found->exit.parts[i].size = (uint32_t)walk->parts[i].size;
		}
	}
	return NULL;
}

static const char *walk_function(struct walk *walk, uint64_t address)
{
	const char *doubt = add_part(walk, address);

	if (!doubt && walk->parts[0].start != address)
		doubt = "it begins inside another function";
	if (!doubt)
		doubt = find_enter(walk);
	if (!doubt)
		doubt = read_from(walk, address);
	if (!doubt && (walk->has_switch || (walk->has_call && walk->code->has_landing_pads)))
		doubt = read_unreached(walk);
	return doubt ? doubt : describe_parts(walk);
}

const char *exits_find(const struct code *code, uint64_t address, struct function_code *out)
{
	struct walk walk = {.code = code};
	const char *doubt = image_is_32bit(code->image) ? "it is 32-bit code" : walk_function(&walk, address);

	for (size_t i = 0; i < walk.part_count; i++) {
		free(walk.parts[i].bytes);
		free(walk.parts[i].marks);
	}
	free(walk.pending.items);
	free(walk.references.items);
	if (doubt)
		free(walk.found.exits.items);
	else
		*out = walk.found;
	return doubt;
}
