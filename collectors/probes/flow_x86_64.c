/* Sorts x86-64 instructions with Zydis. */
#include "collectors/probes/flow_x86_64.h"

#include <Zydis/Zydis.h>

#define LOCK_PREFIX 0xf0

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* The kernel turns away lock and the prefixes of the four old segments, and an operand size on a branch. */
static bool has_refused_prefix(const ZydisDecodedInstruction *instruction)
{
	for (unsigned i = 0; i < instruction->raw.prefix_count; i++) {
		uint8_t prefix = instruction->raw.prefixes[i].value;

		if (prefix == LOCK_PREFIX || prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e)
			return true;
		if (prefix == 0x66 && instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			return true;
	}
	return false;
}

/*
 * The kernel emulates an instruction by its opcode byte alone, and single-steps the rest. It has taken vector
 * instructions for jumps and `xchg r8, rax` for a nop; a stepped pushf shows the trap flag, and a stepped repeat traps
 * each time round.
 */
static bool is_probeable(const ZydisDecodedInstruction *instruction)
{
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || has_refused_prefix(instruction))
		return false;
	if (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && instruction->opcode == NOP_OPCODE)
		return instruction->length == 1;
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_STRINGOP:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_WIDENOP:
		return false;
	default:
		return instruction->mnemonic != ZYDIS_MNEMONIC_PUSHFQ && instruction->mnemonic != ZYDIS_MNEMONIC_POPFQ;
	}
}

static bool is_trap(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD0 ||
	       mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_UD2;
}

static bool is_foreign(const ZydisDecodedInstruction *instruction)
{
	return (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	       instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       instruction->meta.category == ZYDIS_CATEGORY_IO ||
	       instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       (instruction->meta.category == ZYDIS_CATEGORY_RET && instruction->mnemonic != ZYDIS_MNEMONIC_RET);
}

static uint8_t register_number(ZydisRegister name)
{
	return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? (uint8_t)ZydisRegisterGetId(name) : NO_REGISTER;
}

static void read_operands(const struct decoded *decoded, uint64_t address, struct flow *flow)
{
	for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP)
			flow->reference = address + flow->length + (uint64_t)operand->mem.disp.value;
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			flow->target = address + flow->length + operand->imm.value.u;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == ZYDIS_REGISTER_RSP &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			flow->moves_stack = true;
	}
}

static void read_indirect_jump(const struct decoded *decoded, struct flow *flow)
{
	const ZydisDecodedOperand *operand = &decoded->operands[0];

	flow->kind = decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_NOTRACK ? FLOW_SWITCH : FLOW_INDIRECT;
	if (flow->reference) {
		flow->exit.kind = LEAVE_JUMP;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		flow->exit.kind = LEAVE_JUMP_REGISTER;
		flow->exit.base = register_number(operand->reg.value);
	} else {
		flow->exit.kind = LEAVE_JUMP_MEMORY;
		flow->exit.base = register_number(operand->mem.base);
		flow->exit.index = register_number(operand->mem.index);
		flow->exit.scale = operand->mem.scale;
		flow->exit.displacement = (int32_t)operand->mem.disp.value;
		if (decoded->instruction.address_width != 64 || operand->mem.segment == ZYDIS_REGISTER_FS ||
		    operand->mem.segment == ZYDIS_REGISTER_GS)
			flow->probeable = false;
	}
}

static void read_direct_jump(const ZydisDecodedInstruction *instruction, struct flow *flow)
{
	uint8_t row = instruction->opcode & 0xf0;

	flow->kind = FLOW_JUMP;
	flow->exit.kind = LEAVE_JUMP;
	flow->conditional = instruction->mnemonic != ZYDIS_MNEMONIC_JMP;
	if (!flow->conditional)
		return;
	if (row == (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80))
		flow->exit.condition = instruction->opcode & 0x0f;
	else
		flow->probeable = false; /* loop, jrcxz and xbegin: the flags do not say where they go */
}

bool flow_decode(const uint8_t *bytes, size_t size, uint64_t address, struct flow *flow)
{
	struct decoded decoded;
	const ZydisDecodedInstruction *instruction = &decoded.instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction, decoded.operands)))
		return false;
	*flow = (struct flow){
		.length = instruction->length,
		.locked = bytes[0] == LOCK_PREFIX,
		.probeable = is_probeable(instruction),
		.exit = {.condition = CONDITION_ALWAYS, .base = NO_REGISTER, .index = NO_REGISTER},
	};
	read_operands(&decoded, address, flow);
	if (is_trap(instruction->mnemonic)) {
		flow->kind = FLOW_TRAP;
		flow->probeable = false;
	} else if (is_foreign(instruction)) {
		return false;
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_RET) {
		flow->kind = FLOW_RETURN;
		flow->exit.kind = LEAVE_RETURN;
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_CALL || instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
		flow->kind = FLOW_CALL;
	} else if (flow->target) {
		read_direct_jump(instruction, flow);
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP) {
		read_indirect_jump(&decoded, flow);
	} else if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP) {
		flow->kind = FLOW_PADDING;
	}
	return true;
}
