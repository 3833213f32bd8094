/* Reads the copied stack, and evaluates rules and the DWARF expressions in them. */
#include "collectors/stacks/frame_step.h"

#include <dwarf.h>
#include <string.h>

#define MAX_OPERANDS 32
#define MAX_STEPS 1000
#define BIT(n) (UINT32_C(1) << (n))

_Static_assert(SNAPSHOT_REGISTERS == REGISTER_COUNT, "snapshots hold the registers that rules refer to");

struct machine {
	const struct snapshot *snapshot;
	const struct registers *registers;
	bool is_32bit;
	enum step_result failure;
};

static uint64_t load(struct machine *machine, uint64_t address)
{
	uint64_t word = 0;

	if (!snapshot_read(machine->snapshot, address, &word, machine->is_32bit ? 4 : 8))
		machine->failure = machine->failure ?: STEP_NO_BYTES;
	return word;
}

static uint64_t register_value(struct machine *machine, unsigned number)
{
	if (!(machine->registers->known & BIT(number)))
		machine->failure = machine->failure ?: STEP_NO_RULE;
	return machine->registers->values[number];
}

/* The operations that take nothing from the stack of operands. */
static bool produce(struct machine *machine, const Dwarf_Op *operation, uint64_t *result)
{
	unsigned atom = operation->atom;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		*result = atom - DW_OP_lit0;
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		*result = operation->number;
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		*result = register_value(machine, register_from_dwarf(atom - DW_OP_breg0, machine->is_32bit)) +
			  operation->number;
	else if (atom == DW_OP_bregx)
		*result = register_value(machine, register_from_dwarf(operation->number, machine->is_32bit)) +
			  operation->number2;
	else if (atom == DW_OP_call_frame_cfa)
		*result = register_value(machine, REGISTER_CFA);
	else
		return false;
	return true;
}

static bool transform(struct machine *machine, const Dwarf_Op *operation, uint64_t *top)
{
	switch (operation->atom) {
	case DW_OP_deref:
		*top = load(machine, *top);
		return true;
	case DW_OP_plus_uconst:
		*top += operation->number;
		return true;
	case DW_OP_neg:
		*top = -*top;
		return true;
	case DW_OP_not:
		*top = ~*top;
		return true;
	default:
		return false;
	}
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	int order = COMPARE((int64_t)*left, (int64_t)right);

	/* clang-format off */
	switch (atom) {
	case DW_OP_plus: *left += right; return true;
	case DW_OP_minus: *left -= right; return true;
	case DW_OP_mul: *left *= right; return true;
	case DW_OP_and: *left &= right; return true;
	case DW_OP_or: *left |= right; return true;
	case DW_OP_xor: *left ^= right; return true;
	case DW_OP_shl: *left = right < 64 ? *left << right : 0; return true;
	case DW_OP_shr: *left = right < 64 ? *left >> right : 0; return true;
	case DW_OP_eq: *left = order == 0; return true;
	case DW_OP_ne: *left = order != 0; return true;
	case DW_OP_lt: *left = order < 0; return true;
	case DW_OP_le: *left = order <= 0; return true;
	case DW_OP_gt: *left = order > 0; return true;
	case DW_OP_ge: *left = order >= 0; return true;
	default: return false;
	}
	/* clang-format on */
}

/* Carries out one operation that is not a branch. There is room for one more operand. */
static bool operate(struct machine *machine, const Dwarf_Op *operation, uint64_t *operands, size_t *count)
{
	uint64_t *next = operands + *count;
	unsigned atom = operation->atom;

	if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick) {
		uint64_t depth = atom == DW_OP_pick ? operation->number : atom == DW_OP_over;
		if (depth >= *count)
			return false;
		*next = operands[(*count)++ - 1 - depth];
	} else if (produce(machine, operation, next)) {
		++*count;
	} else if (*count >= 2 && atom == DW_OP_swap) {
		*next = next[-1], next[-1] = next[-2], next[-2] = *next;
	} else if ((*count >= 1 && atom == DW_OP_drop) || (*count >= 2 && combine(atom, next - 2, next[-1]))) {
		--*count;
	} else {
		return atom == DW_OP_nop || (*count >= 1 && transform(machine, operation, next - 1));
	}
	return true;
}

/* A branch counts bytes from its own end. One past the last operation ends the expression. */
static size_t branch_target(const struct frame_expression *expression, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + 3 + (uint64_t)(int64_t)(int16_t)branch->number;
	size_t index = 0;

	while (index < expression->count && expression->operations[index].offset != offset)
		index++;
	return index;
}

static uint64_t evaluate(struct machine *machine, const struct frame_expression *expression)
{
	uint64_t operands[MAX_OPERANDS] = {0};
	size_t count = 0, at = 0;

	for (int steps = 0; steps < MAX_STEPS && count < MAX_OPERANDS; steps++) {
		if (at == expression->count && count)
			return operands[count - 1];
		if (at == expression->count)
			break;
		const Dwarf_Op *operation = &expression->operations[at++];
		if (operation->atom == DW_OP_skip || (operation->atom == DW_OP_bra && count)) {
			if (operation->atom == DW_OP_skip || operands[--count])
				at = branch_target(expression, operation);
		} else if (!operate(machine, operation, operands, &count)) {
			break;
		}
	}
	machine->failure = machine->failure ?: STEP_NO_RULE;
	return 0;
}

static uint64_t value_of(struct machine *machine, const struct frame_value *value)
{
	uint64_t result = value->expression ? evaluate(machine, value->expression)
					    : register_value(machine, value->base) + (uint64_t)(int64_t)value->offset;

	if (machine->is_32bit)
		result = (uint32_t)result;
	if (!value->load || machine->failure)
		return result;
	uint64_t word = load(machine, result);
	if (!machine->failure || result >= machine->registers->values[REGISTER_SP] || value->target >= REGISTER_IP)
		return word;
	/* In an epilogue, CFI still names the slot of a register that has been popped, and so holds the value. */
	machine->failure = STEP_DONE;
	return register_value(machine, value->target);
}

enum step_result frame_step(const struct frame_rule *rule, const struct snapshot *snapshot, struct registers *registers)
{
	struct machine machine = {snapshot, registers, .is_32bit = snapshot->flags & SNAPSHOT_32BIT};
	uint64_t values[REGISTER_COUNT + 1];
	uint32_t lost = 0;

	registers->known &= ~BIT(REGISTER_CFA);
	registers->values[REGISTER_CFA] = value_of(&machine, &rule->values[0]);
	registers->known |= BIT(REGISTER_CFA);
	if (machine.failure)
		return machine.failure;

	for (unsigned i = 1; i < rule->count; i++) {
		unsigned target = rule->values[i].target;
		values[i] = value_of(&machine, &rule->values[i]);
		if (!machine.failure)
			continue;
		if (target == REGISTER_IP || target == REGISTER_SP)
			return machine.failure;
		lost |= BIT(target);
		machine.failure = STEP_DONE;
	}
	registers->values[REGISTER_SP] = registers->values[REGISTER_CFA];
	for (unsigned i = 1; i < rule->count; i++) {
		registers->values[rule->values[i].target] = values[i];
		registers->known |= BIT(rule->values[i].target);
	}
	registers->known &= ~lost;
	return STEP_DONE;
}
