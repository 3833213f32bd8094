/* Runs the instructions on symbols in place of numbers. It never takes a conditional branch. */
#include "collectors/runtimes/way_out.h"

#include <Zydis/Zydis.h>

#define MOST_IN_METHOD 40 /* more than any prologue or epilogue has */
#define MOST_IN_STUB 400
#define MOST_STORES 64
#define LARGEST_OFFSET (1 << 24)
#define WORD 8

static const struct traced unknown = {.base = REGISTER_NONE};

struct machine {
	struct traced registers[REGISTER_NONE + 1];
	struct {
		struct traced address, value;
	} stores[MOST_STORES];
	size_t store_count;
};

static unsigned number_of(ZydisRegister name)
{
	static const uint8_t dwarf[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	const unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;

	return index < ARRAY_SIZE(dwarf) ? dwarf[index] : REGISTER_NONE;
}

static struct traced plus(struct traced value, int64_t more)
{
	if (value.loaded || more < -LARGEST_OFFSET || more > LARGEST_OFFSET || abs(value.offset) > LARGEST_OFFSET)
		return unknown;
	value.offset += (int32_t)more;
	return value;
}

static struct traced load(const struct machine *machine, struct traced address)
{
	if (address.loaded || address.base == REGISTER_NONE)
		return unknown;
	for (size_t i = machine->store_count; i--;)
		if (machine->stores[i].address.base == address.base &&
		    machine->stores[i].address.offset == address.offset)
			return machine->stores[i].value;
	address.loaded = true;
	return address;
}

static void store(struct machine *machine, struct traced address, struct traced value)
{
	if (address.loaded || address.base == REGISTER_NONE || machine->store_count == MOST_STORES)
		return;
	machine->stores[machine->store_count].address = address;
	machine->stores[machine->store_count++].value = value;
}

static struct traced address_of(const struct machine *machine, const ZydisDecodedOperand *operand)
{
	return operand->mem.index ? unknown
				  : plus(machine->registers[number_of(operand->mem.base)], operand->mem.disp.value);
}

static struct traced get(const struct machine *machine, const ZydisDecodedOperand *operand)
{
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return machine->registers[number_of(operand->reg.value)];
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(machine, address_of(machine, operand));
	return unknown;
}

static void set(struct machine *machine, const ZydisDecodedOperand *operand, struct traced value)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
		store(machine, address_of(machine, operand), value);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) != REGISTER_NONE)
		machine->registers[number_of(operand->reg.value)] = operand->size == 64 ? value : unknown;
}

static void push(struct machine *machine, struct traced value)
{
	machine->registers[REGISTER_SP] = plus(machine->registers[REGISTER_SP], -WORD);
	store(machine, machine->registers[REGISTER_SP], value);
}

static struct traced pop(struct machine *machine)
{
	const struct traced top = machine->registers[REGISTER_SP];

	machine->registers[REGISTER_SP] = plus(top, WORD);
	return load(machine, top);
}

static void execute(struct machine *machine, const ZydisDecodedInstruction *code, const ZydisDecodedOperand *operands)
{
	const ZydisMnemonic name = code->mnemonic;

	if (name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_PUSHFQ) {
		push(machine, name == ZYDIS_MNEMONIC_PUSH ? get(machine, operands) : unknown);
	} else if (name == ZYDIS_MNEMONIC_POP) {
		set(machine, operands, pop(machine));
	} else if (name == ZYDIS_MNEMONIC_POPFQ) {
		pop(machine);
	} else if (name == ZYDIS_MNEMONIC_LEAVE) {
		machine->registers[REGISTER_SP] = machine->registers[REGISTER_FP];
		machine->registers[REGISTER_FP] = pop(machine);
	} else if (name == ZYDIS_MNEMONIC_MOV) {
		set(machine, operands, get(machine, &operands[1]));
	} else if (name == ZYDIS_MNEMONIC_LEA) {
		set(machine, operands, address_of(machine, &operands[1]));
	} else if ((name == ZYDIS_MNEMONIC_ADD || name == ZYDIS_MNEMONIC_SUB) &&
		   operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		const int64_t amount = (int32_t)operands[1].imm.value.s;
		set(machine, operands, plus(get(machine, operands), name == ZYDIS_MNEMONIC_ADD ? amount : -amount));
	} else if (name != ZYDIS_MNEMONIC_CALL) {
		for (unsigned i = 0; i < code->operand_count; i++)
			if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			    (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
				set(machine, &operands[i], unknown);
	}
}

static struct way_out leave(struct machine *machine, enum way_end end, struct traced jump_target)
{
	const struct traced ip = pop(machine);

	return (struct way_out){end,
				machine->registers[REGISTER_SP],
				ip,
				machine->registers[REGISTER_FP],
				machine->registers[REGISTER_R13],
				jump_target};
}

struct way_out way_out_find(struct target *target, uint64_t address, const struct extent *code, uint32_t frame_bytes)
{
	struct machine machine = {0};
	struct extent window = {0};
	unsigned char bytes[256];
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	for (unsigned i = 0; i <= REGISTER_NONE; i++)
		machine.registers[i].base = i;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (unsigned left = frame_bytes ? MOST_IN_METHOD : MOST_IN_STUB; left-- && address < code->end;) {
		if (address < window.start || address + ZYDIS_MAX_INSTRUCTION_LENGTH > window.end) {
			window.start = address;
			window.end = code->end - address < sizeof bytes ? code->end : address + sizeof bytes;
			if (!target_read(target, address, bytes, window.end - address))
				break;
		}
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes + (address - window.start),
							 window.end - address, &instruction, operands)) ||
		    instruction.mnemonic == ZYDIS_MNEMONIC_HLT || instruction.mnemonic == ZYDIS_MNEMONIC_INT3)
			break;
		address += instruction.length;
		if (instruction.mnemonic == ZYDIS_MNEMONIC_RET)
			return leave(&machine, WAY_RETURNS, unknown);
		if (instruction.mnemonic == ZYDIS_MNEMONIC_CALL && frame_bytes)
			left = 0;
		if (instruction.mnemonic != ZYDIS_MNEMONIC_JMP) {
			execute(&machine, &instruction, operands);
		} else if (operands->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			return leave(&machine, WAY_JUMPS_TO_VALUE, get(&machine, operands));
		} else {
			address += operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operands->imm.value.u : -address;
			if (address < code->start || address >= code->end)
				return leave(&machine, WAY_JUMPS, unknown);
		}
	}
	if (!frame_bytes)
		return (struct way_out){WAY_LOST, unknown, unknown, unknown, unknown, unknown};
	machine.registers[REGISTER_SP] =
		frame_bytes == FRAME_ON_POINTER ? machine.registers[REGISTER_FP]
						: plus(machine.registers[REGISTER_SP], (int64_t)frame_bytes - 2 * WORD);
	machine.registers[REGISTER_FP] = pop(&machine);
	return leave(&machine, WAY_CALLS, unknown);
}

bool traced_value(struct traced traced, const struct registers *registers, const struct snapshot *snapshot,
		  uint64_t *value)
{
	if (traced.base >= REGISTER_COUNT || !(registers->known >> traced.base & 1))
		return false;
	*value = registers->values[traced.base] + traced.offset;
	return !traced.loaded || snapshot_read(snapshot, *value, value, sizeof *value);
}
