/* Lists what a short function reads, with Zydis. */
#include "collectors/runtimes/ruby/accessors.h"

#include "formats/elf/extents.h"

#include <Zydis/Zydis.h>

#define MOST_CODE_BYTES 512
#define MOST_STEPS 32

enum step_kind {
	TAKES_ADDRESS, /* in the file */
	LOADS_GLOBAL,
	LOADS_THREAD_LOCAL, /* an offset from the thread pointer */
	LOADS_FIELD,	    /* an offset from any other register but those of the stack */
	SHIFTS,
	CALLS,
	LEAVES_FOR, /* the address of a jump out of the function */
};

struct step {
	enum step_kind kind;
	uint64_t value;
};

struct steps {
	struct step items[MOST_STEPS];
	size_t count;
};

static bool describe_access(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operand,
			    uint64_t next, struct step *step)
{
	const bool takes_address = instruction->mnemonic == ZYDIS_MNEMONIC_LEA;
	const uint64_t offset = (uint64_t)operand->mem.disp.value;

	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		*step = (struct step){takes_address ? TAKES_ADDRESS : LOADS_GLOBAL, next + offset};
	else if (operand->mem.segment == ZYDIS_REGISTER_FS)
		*step = (struct step){LOADS_THREAD_LOCAL, offset};
	else
		*step = (struct step){LOADS_FIELD, offset};
	/* The stack protector's word lies above the thread pointer, and variables below it. */
	return step->kind == LOADS_THREAD_LOCAL ? (int64_t)offset < 0
	       : step->kind == LOADS_FIELD	? operand->mem.segment != ZYDIS_REGISTER_SS && !takes_address
						: true;
}

static bool describe(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands, uint64_t next,
		     struct code_range function, struct step *step)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		*step = (struct step){CALLS, 0};
		return true;
	case ZYDIS_MNEMONIC_JMP:
		*step = (struct step){LEAVES_FOR, next + operands[0].imm.value.u};
		return operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		       step->value - function.start >= function.size;
	case ZYDIS_MNEMONIC_SHR:
		*step = (struct step){SHIFTS, operands[1].imm.value.u};
		return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	case ZYDIS_MNEMONIC_NOP:
		return false;
	default:
		for (unsigned i = 0; i < instruction->operand_count_visible; i++)
			if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
				return describe_access(instruction, &operands[i], next, step);
		return false;
	}
}

/* In the order of the code. */
static struct steps steps_of(const struct runtime_file *file, const char *name)
{
	const struct code_range function = exported_function(file, name);
	unsigned char code[MOST_CODE_BYTES];
	const size_t size = image_read(file->image, function.start, code,
				       function.size < sizeof code ? function.size : sizeof code);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	struct steps steps = {0};

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0;
	     at < size && steps.count < MOST_STEPS &&
	     ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &instruction, operands));) {
		at += instruction.length;
		steps.count +=
			describe(&instruction, operands, function.start + at, function, &steps.items[steps.count]);
	}
	return steps;
}

bool ruby_find_context(const struct runtime_file *file, struct ruby_settings *settings)
{
	const struct steps steps = steps_of(file, "rb_thread_current");
	const struct step *step = steps.items;

	if (steps.count >= 3 && step[0].kind == TAKES_ADDRESS && step[1].kind == CALLS && step[2].kind == LOADS_FIELD) {
		settings->tls_index = step[0].value;
		settings->tls_offset = step[2].value;
		return true;
	}
	/* In a program, the linker may leave the offset in the load that follows the thread pointer's. */
	settings->tls_offset = step[0].value;
	return steps.count &&
	       (step[0].kind == LOADS_THREAD_LOCAL || (step[0].kind == LOADS_FIELD && (int64_t)step[0].value < 0));
}

/* rb_during_gc goes from the variable, whose address may be in the GOT, through two fields, to one bit. */
void ruby_find_collector(const struct runtime_file *file, struct ruby_settings *settings)
{
	const struct steps steps = steps_of(file, "rb_during_gc"), holding = steps_of(file, "ruby_thread_has_gvl_p");

	if (steps.count < 4 || steps.count > 5 || steps.items[0].kind > LOADS_GLOBAL || !holding.count)
		return;

	const struct step *last = steps.items + steps.count - 1, *blocking = holding.items + holding.count - 1;
	uint64_t vm = steps.items[0].value;
	if (last->kind != SHIFTS || last->value >= 32 || last[-1].kind != LOADS_FIELD || last[-2].kind != LOADS_FIELD ||
	    blocking->kind != LOADS_FIELD ||
	    (steps.count == 5 && steps.items[0].kind == LOADS_GLOBAL &&
	     !runtime_file_exports(file, "ruby_current_vm_ptr", &vm, NULL)))
		return;
	settings->vm = vm;
	settings->vm_heap = last[-2].value;
	settings->heap_flags = last[-1].value;
	settings->collecting_mask = 1U << last->value;
	settings->thread_blocking = blocking->value;
}

/* Where it is not exported, rb_iseq_eval ends by jumping to it. */
struct code_range ruby_find_loop(const struct runtime_file *file)
{
	struct code_range loop = exported_function(file, "rb_vm_exec");
	const struct steps steps = steps_of(file, "rb_iseq_eval");
	struct extents functions = {0};

	if (!loop.size)
		extents_read_functions(&functions, file->image);
	for (size_t i = 0; i < steps.count && !loop.size; i++) {
		const struct extent *found =
			steps.items[i].kind == LEAVES_FOR ? extents_find(&functions, steps.items[i].value) : NULL;

		if (found && found->start == steps.items[i].value)
			loop = (struct code_range){found->start, found->end - found->start};
	}
	free(functions.items);
	return loop;
}
