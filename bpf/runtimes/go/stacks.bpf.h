/* Finds the stacks of a thread that runs Go, from the runtime's records of goroutines (g) and threads (m). */
#pragma once

#include "bpf/abi/go.h"
#include "bpf/runtimes/runtime.bpf.h"

/* Where an m has its current goroutine, by Go's version. They are tried until the collector has read the program. */
#define GO_CURRENT_NEAR 184
#define GO_CURRENT_FAR 192

static __always_inline bool go_stack_holds(const struct go_routine *routine, __u64 sp)
{
	return sp - routine->stack_low < routine->stack_high - routine->stack_low;
}

static __always_inline bool go_read(__u64 address, struct go_routine *routine)
{
	return address >= PAGE_BYTES && !bpf_probe_read_user(routine, sizeof *routine, (void *)address);
}

/* Reads the running g, and returns its address; 0 in other code. Without `go`, only Go's own code is recognised. */
static __always_inline __u64 go_running(struct task_struct *task, const struct go_settings *go,
					struct go_routine *routine)
{
	const struct pt_regs *regs = user_registers();

	if (go) {
		const __u64 address = user_word(task->thread.fsbase + go->running);

		return go_read(address, routine) ? address : 0;
	}
	/* Go's own code has the g in r14 too, and most programs keep it just below the thread pointer. */
	const __u64 address = regs->r14;

	if (address < PAGE_BYTES || user_word(task->thread.fsbase - sizeof address) != address ||
	    !go_read(address, routine))
		return 0;
	return go_stack_holds(routine, regs->sp) ? address : 0;
}

static __always_inline bool go_read_current(__u64 thread, __u32 offset, struct go_routine *routine)
{
	return go_read(user_word(thread + offset), routine) && routine->thread == thread &&
	       go_stack_holds(routine, routine->parked_sp);
}

/* Replaces `routine`, a thread's own g, by the goroutine that switched to it, if any did. */
static __always_inline bool go_parked(const struct go_settings *go, struct go_routine *routine)
{
	const __u64 thread = routine->thread;

	return go_read_current(thread, go ? go->m_current : GO_CURRENT_FAR, routine) ||
	       (!go && go_read_current(thread, GO_CURRENT_NEAR, routine));
}
