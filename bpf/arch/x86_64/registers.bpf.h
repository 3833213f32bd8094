/* What the hooks know of x86-64: its registers, its two system-call conventions and its page sizes. */
#pragma once

#include "bpf/abi/settings.h"
#include "bpf/abi/snapshot.h"
#include "bpf/base/kernel.h"

#define TS_COMPAT 0x2
#define RT_SIGRETURN 15
#define RT_SIGRETURN_COMPAT 173
#define USER32_CS 0x23
#define PAGE_BYTES 4096
#define HUGE_PAGE_ORDER 9

/* Its layout is the kernel's interface to debuggers, so it needs no relocation. */
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip;
	__u16 cs;
	unsigned long flags, sp, ss;
};

/* The registers that the current task had in user mode. */
static __always_inline struct pt_regs *user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* The macro that the current task asked for by `number`. */
static __always_inline __u32 macro_of(struct task_struct *task, __u32 number)
{
	if (number >= MACRO_COMPAT)
		return MACRO_OTHER;
	return task->thread_info.status & TS_COMPAT ? number | MACRO_COMPAT : number;
}

/* The number of the macro that is returning. A signal handler's return leaves none, as does a call numbered -1. */
static __always_inline __u32 returning_number(struct task_struct *task, const struct pt_regs *regs, long result)
{
	if (regs->orig_ax != -1UL || result == -ENOSYS)
		return regs->orig_ax;
	return task->thread_info.status & TS_COMPAT ? RT_SIGRETURN_COMPAT : RT_SIGRETURN;
}

/* An argument, by a constant index, of the macro that a task is in. All but exec leave them unchanged. */
static __always_inline __u64 macro_argument(const struct pt_regs *regs, __u32 macro, int index)
{
	__u64 wide[] = {regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9};
	__u64 narrow[] = {regs->bx, regs->cx, regs->dx, regs->si, regs->di, regs->bp};

	/* The verifier refuses a choice between two addresses in `regs`, so choose between the values. */
	barrier_var(wide[index]);
	barrier_var(narrow[index]);
	return macro & MACRO_COMPAT ? (__u32)narrow[index] : wide[index];
}

/* Fills a snapshot's registers from the current task's, and returns the flags that they imply. */
static __always_inline __u16 save_registers(__u64 *saved)
{
	const struct pt_regs *regs = user_registers();

	saved[0] = regs->ax, saved[1] = regs->dx, saved[2] = regs->cx, saved[3] = regs->bx;
	saved[4] = regs->si, saved[5] = regs->di, saved[6] = regs->bp, saved[SNAPSHOT_SP] = regs->sp;
	saved[8] = regs->r8, saved[9] = regs->r9, saved[10] = regs->r10, saved[11] = regs->r11;
	saved[12] = regs->r12, saved[13] = regs->r13, saved[14] = regs->r14, saved[15] = regs->r15;
	saved[SNAPSHOT_IP] = regs->ip;
	return (regs->cs == USER32_CS ? SNAPSHOT_32BIT : 0) | ((long)regs->orig_ax >= 0 ? SNAPSHOT_IN_MACRO : 0);
}

/* In a signal frame, how far below the saved floating-point state lie the pointer to it and the saved stack pointer. */
#define FPSTATE_POINTER_BELOW 224
#define SAVED_SP_BELOW 288
#define FPSTATE_ALIGNMENT 64
#define LARGEST_FPSTATE 12800

static long try_signal_frame(__u32 index, __u64 *fpstate)
{
	__u64 pointer = 0;

	*fpstate -= FPSTATE_ALIGNMENT;
	bpf_probe_read_user(&pointer, sizeof pointer, (void *)(*fpstate - FPSTATE_POINTER_BELOW));
	return pointer == *fpstate;
}

/*
 * The stack pointer that the outermost handler on an alternate stack interrupted; 0 if its frame is not found. The size
 * of the floating-point state above the frame varies with the processor, but the frame points at it.
 */
static __always_inline __u64 interrupted_sp(__u64 top)
{
	const int places = LARGEST_FPSTATE / FPSTATE_ALIGNMENT;
	__u64 fpstate = top & -(__u64)FPSTATE_ALIGNMENT, sp = 0;

	if (bpf_loop(places, try_signal_frame, &fpstate, 0) < places)
		bpf_probe_read_user(&sp, sizeof sp, (void *)(fpstate - SAVED_SP_BELOW));
	return sp;
}
