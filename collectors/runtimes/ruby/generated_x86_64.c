/*
 * All the methods that YJIT runs at one entry share one native frame. It holds a few saved registers, and more around a
 * call, so the first word above the stack pointer that returns to a call through a pointer in Ruby is its own.
 */
#include "collectors/runtimes/ruby/generated.h"

#define MOST_SAVED_WORDS 24
#define CALL_INDIRECT 0xff
#define OPERAND_MASK 0xf8
#define CALL_REGISTER 0xd0
#define CALL_AT_REGISTER_AND_BYTE 0x50

static bool follows_entry(struct ruby_entries *entries, struct target *target, uint64_t address)
{
	const uint64_t in_file = address - target->bias;
	uint8_t call[3];

	if (in_file - entries->code.start >= entries->code.size)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(entries->known); i++)
		if (entries->known[i] == in_file)
			return true;
	if (!target_read(target, address - sizeof call, call, sizeof call) ||
	    !((call[1] == CALL_INDIRECT && (call[2] & OPERAND_MASK) == CALL_REGISTER) ||
	      (call[0] == CALL_INDIRECT && (call[1] & OPERAND_MASK) == CALL_AT_REGISTER_AND_BYTE)))
		return false;
	entries->known[entries->found++ % ARRAY_SIZE(entries->known)] = in_file;
	return true;
}

enum runtime_step ruby_leave_generated(struct ruby_entries *entries, struct target *target, struct runtime_stack *stack,
				       struct registers *registers)
{
	struct native_frame *frame = &stack->native[stack->count - 1];
	uint64_t word;

	for (uint64_t at = frame->sp; frame->generated && at < frame->sp + MOST_SAVED_WORDS * sizeof word &&
				      snapshot_read(stack->snapshot, at, &word, sizeof word);
	     at += sizeof word) {
		if (!follows_entry(entries, target, word))
			continue;
		frame->hidden = stack->snapshot->words > 1;
		registers->values[REGISTER_SP] = at + sizeof word;
		registers->values[REGISTER_IP] = word;
		registers->known &= 1U << REGISTER_SP | 1U << REGISTER_IP | 1U << REGISTER_FP;
		return RUNTIME_STEP_DONE;
	}
	return RUNTIME_STEP_DECLINED;
}
