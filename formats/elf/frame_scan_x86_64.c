/* Runs through the branches of a function, keeping count of what each instruction does to rsp and rbp. */
#include "formats/elf/frame_scan.h"

#include <Zydis/Zydis.h>

#define MAX_INSTRUCTIONS 2000
#define MAX_PATHS 256
#define MAX_DEPTH (1 << 24)
#define UNKNOWN INT64_MIN
#define UNTOUCHED (INT64_MIN + 1)
#define CALL_ALIGNMENT 16

/* Places on the stack count from rsp at the first instruction. */
struct path {
	uint64_t address;
	int64_t sp, fp;	     /* what they hold; rbp may also be UNTOUCHED */
	int64_t sp_at_call;  /* of the first call on the path, or UNKNOWN */
	int64_t fp_saved_at; /* where the caller's rbp was popped from, or UNKNOWN */
	bool fp_pushed;
};

struct scan {
	const struct image *image;
	ZydisDecoder decoder;
	struct path paths[MAX_PATHS];
	size_t path_count;
	unsigned instructions;
	uint64_t window_start;
	size_t window_size;
	unsigned char window[512];
};

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

enum outcome {
	GOES_ON,
	DEAD_END,
	RETURNS,
	USES_FRAME_POINTER,
};

static bool decode(struct scan *scan, uint64_t address, struct decoded *code)
{
	uint64_t at = address - scan->window_start;

	if (at > scan->window_size || scan->window_size - at < ZYDIS_MAX_INSTRUCTION_LENGTH) {
		scan->window_start = address;
		scan->window_size = image_read(scan->image, address, scan->window, sizeof scan->window);
		at = 0;
	}
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&scan->decoder, scan->window + at, scan->window_size - at,
						   &code->instruction, code->operands));
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == name;
}

static int64_t moved(int64_t place, int64_t by)
{
	return place <= UNTOUCHED ? place : llabs(place) + llabs(by) > MAX_DEPTH ? UNKNOWN : place + by;
}

/* What an instruction leaves in its first operand, which held `old`. */
static int64_t result_of(const struct path *path, const struct decoded *code, int64_t old)
{
	const ZydisDecodedOperand *source = &code->operands[1];
	ZydisMnemonic mnemonic = code->instruction.mnemonic;
	ZydisRegister base = ZYDIS_REGISTER_NONE;
	int64_t offset = 0;

	if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return old == UNTOUCHED ? UNKNOWN
					: moved(old, mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s
										    : -source->imm.value.s);
	if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		base = source->reg.value;
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE) {
		base = source->mem.base;
		offset = source->mem.disp.value;
	}
	return moved(base == ZYDIS_REGISTER_RSP ? path->sp : base == ZYDIS_REGISTER_RBP ? path->fp : UNKNOWN, offset);
}

static void pop(struct path *path, bool into_fp)
{
	if (into_fp) {
		path->fp_saved_at = path->fp_pushed ? UNKNOWN : path->sp;
		path->fp = UNKNOWN;
	}
	path->sp = moved(path->sp, 8);
}

static void track_registers(struct path *path, const struct decoded *code)
{
	const ZydisDecodedOperand *first = &code->operands[0];
	bool written = code->instruction.operand_count_visible && (first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);

	if (code->instruction.meta.category == ZYDIS_CATEGORY_PUSH) {
		path->fp_pushed |=
			is_register(first, ZYDIS_REGISTER_RBP) && path->fp == UNTOUCHED && path->sp_at_call == UNKNOWN;
		path->sp = moved(path->sp, -8);
	} else if (code->instruction.meta.category == ZYDIS_CATEGORY_POP) {
		pop(path, is_register(first, ZYDIS_REGISTER_RBP));
	} else if (code->instruction.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		path->sp = path->fp;
		pop(path, true);
	} else if (written && is_register(first, ZYDIS_REGISTER_RSP)) {
		path->sp = result_of(path, code, path->sp);
	} else if (written && is_register(first, ZYDIS_REGISTER_RBP)) {
		path->fp = result_of(path, code, path->fp);
	}
}

static void branch(struct scan *scan, struct path path, const struct decoded *code)
{
	path.address += (uint64_t)code->operands[0].imm.value.s;
	for (size_t i = 0; i < scan->path_count; i++)
		if (scan->paths[i].address == path.address)
			return;
	if (scan->path_count < MAX_PATHS)
		scan->paths[scan->path_count++] = path;
}

static enum outcome advance(struct scan *scan, struct path *path)
{
	struct decoded code;
	const ZydisDecodedOperand *target = &code.operands[0];

	if (scan->instructions++ >= MAX_INSTRUCTIONS || !decode(scan, path->address, &code))
		return DEAD_END;
	path->address += code.instruction.length;
	switch (code.instruction.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return RETURNS;
	case ZYDIS_CATEGORY_CALL:
		path->sp_at_call = path->sp_at_call == UNKNOWN ? path->sp : path->sp_at_call;
		return GOES_ON;
	case ZYDIS_CATEGORY_COND_BR:
		branch(scan, *path, &code);
		return GOES_ON;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			branch(scan, *path, &code);
		/* A jump through a slot is a tail call; one through a register may be a switch. */
		return target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP ? RETURNS
													   : DEAD_END;
	default:
		break;
	}
	ZydisMnemonic mnemonic = code.instruction.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_INT3)
		return DEAD_END;
	track_registers(path, &code);
	return path->sp == UNTOUCHED ? USES_FRAME_POINTER : GOES_ON;
}

/* A path that runs on past a call that never returns, into the next function, comes out a word off the alignment. */
static struct frame_rule *rule_at_return(const struct path *path)
{
	if (path->sp < 0 || (path->sp_at_call != UNKNOWN && (path->sp + 8 - path->sp_at_call) % CALL_ALIGNMENT))
		return NULL;

	const struct frame_value values[] = {
		{.target = REGISTER_CFA, .base = REGISTER_SP, .offset = (int32_t)path->sp + 8},
		{.target = REGISTER_IP, .base = REGISTER_CFA, .offset = -8, .load = true},
		{.target = REGISTER_FP, .base = REGISTER_SP, .offset = (int32_t)path->fp_saved_at, .load = true},
	};
	return frame_rule_new(FRAME_ASSUMED, values, ARRAY_SIZE(values) - (path->fp_saved_at < 0));
}

/*
 * gcc's realigned frames keep a frame pointer, but above it lies only a copy of the return address: the real one shows
 * in "lea rsp, [r10-8]" just before the return. Their rule leads nowhere, which is better than to stale frames.
 */
static struct frame_rule *rule_if_realigned(struct scan *scan, uint64_t address)
{
	struct decoded code;
	const ZydisDecodedOperand *source = &code.operands[1];

	for (int i = 0;
	     i < REGISTER_COUNT && decode(scan, address, &code) && code.instruction.meta.category == ZYDIS_CATEGORY_POP;
	     i++)
		address += code.instruction.length;
	if (!decode(scan, address, &code) || code.instruction.mnemonic != ZYDIS_MNEMONIC_LEA ||
	    !is_register(&code.operands[0], ZYDIS_REGISTER_RSP) || source->mem.base == ZYDIS_REGISTER_RSP ||
	    source->mem.disp.value != -8)
		return NULL;
	return frame_rule_new(FRAME_ASSUMED, &(struct frame_value){.target = REGISTER_CFA, .base = REGISTER_NONE}, 1);
}

struct frame_rule *frame_scan(const struct image *image, uint64_t address, bool after_call)
{
	AUTO_FREE struct scan *scan = xcalloc(1, sizeof *scan);
	struct frame_rule *rule = NULL;

	if (image_is_32bit(image))
		return NULL;
	scan->image = image;
	ZydisDecoderInit(&scan->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	scan->paths[scan->path_count++] = (struct path){
		.address = address, .fp = UNTOUCHED, .sp_at_call = after_call ? 0 : UNKNOWN, .fp_saved_at = UNKNOWN};
	for (size_t i = 0; i < scan->path_count && !rule; i++) {
		struct path path = scan->paths[i];
		enum outcome outcome;

		while ((outcome = advance(scan, &path)) == GOES_ON)
			continue;
		if (outcome == USES_FRAME_POINTER)
			return rule_if_realigned(scan, path.address);
		rule = outcome == RETURNS ? rule_at_return(&path) : NULL;
	}
	return rule;
}
