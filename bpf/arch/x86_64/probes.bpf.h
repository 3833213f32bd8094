/* Works out, from the registers at a probe, what the probed instruction is about to do. */
#pragma once

#include "bpf/abi/probes.h"
#include "bpf/arch/x86_64/registers.bpf.h"

#define MACRO_MMAP 9
/* Go keeps the current goroutine in r14, and the top of its stack in the goroutine's second word. */
#define GO_STACK_TOP_AT 8

enum status_flag {
	CARRY_FLAG = 0,
	PARITY_FLAG = 2,
	ZERO_FLAG = 6,
	SIGN_FLAG = 7,
	OVERFLOW_FLAG = 11,
};

static __always_inline struct stack_place current_place(bool in_go)
{
	const struct pt_regs *regs = user_registers();
	__u64 top;

	if (in_go && !bpf_probe_read_user(&top, sizeof top, (void *)(regs->r14 + GO_STACK_TOP_AT)))
		return (struct stack_place){regs->sp - top, regs->r14};
	return (struct stack_place){regs->sp, 0};
}

/* The conditions come in pairs, each the opposite of the other, in the order of this list. */
static __always_inline bool condition_holds(__u32 condition, __u32 flags)
{
	__u32 overflow = flags >> OVERFLOW_FLAG & 1, below = flags >> CARRY_FLAG & 1, equal = flags >> ZERO_FLAG & 1;
	__u32 sign = flags >> SIGN_FLAG & 1, parity = flags >> PARITY_FLAG & 1, less = sign ^ overflow;
	__u32 truths = overflow | below << 1 | equal << 2 | (below | equal) << 3 | sign << 4 | parity << 5 | less << 6 |
		       (less | equal) << 7;

	return condition == CONDITION_ALWAYS || ((truths >> (condition >> 1 & 7) ^ condition) & 1);
}

/* The register that an indirect jump goes through, or the address that it reads. */
static __always_inline __u64 operand_of(const struct probe_exit *exit, const struct pt_regs *regs)
{
	const __u64 values[NO_REGISTER + 1] = {regs->ax,  regs->cx,  regs->dx,	regs->bx, regs->sp,  regs->bp,
					       regs->si,  regs->di,  regs->r8,	regs->r9, regs->r10, regs->r11,
					       regs->r12, regs->r13, regs->r14, regs->r15};

	return values[at_most(exit->base, NO_REGISTER)] + values[at_most(exit->index, NO_REGISTER)] * exit->scale +
	       exit->displacement;
}

/* Whether an indirect jump leaves its function. A jump to the function's own start is a new call. */
static __always_inline bool jumps_out(const struct probe_exit *exit, const struct pt_regs *regs)
{
	__u64 target = operand_of(exit, regs);

	/* What a table that is not paged in holds is unknown. Compilers make most tables of pointers for tail calls. */
	if (exit->kind == LEAVE_JUMP_MEMORY && bpf_probe_read_user(&target, sizeof target, (void *)target))
		return true;
	__u64 into_body = target - regs->ip - exit->parts[0].start,
	      into_cold = target - regs->ip - exit->parts[1].start;

	return !(into_body && into_body < exit->parts[0].size) && into_cold >= exit->parts[1].size;
}

/* LEAVE_NEVER, LEAVE_RETURN, LEAVE_JUMP or LEAVE_AGAIN: what the current thread's next instruction does this time. */
GLOBAL exit_taken(struct probe_exit *exit)
{
	if (!exit)
		return LEAVE_NEVER;
	const struct pt_regs *regs = user_registers();

	if (exit->kind == LEAVE_JUMP_REGISTER || exit->kind == LEAVE_JUMP_MEMORY)
		return jumps_out(exit, regs) ? LEAVE_JUMP : LEAVE_NEVER;
	return condition_holds(exit->condition, regs->flags) ? exit->kind : LEAVE_NEVER;
}
