/* Finds the stacks of a thread that runs Go, from the runtime's records of goroutines (g) and threads (m). */
#pragma once

#include "bpf/runtimes/runtime.bpf.h"

/* How a g begins. */
struct go_routine {
	__u64 stack_low, stack_high, guards_panic_defer[4];
	__u64 thread;
	__u64 parked_sp, parked_ip;
};

/* An m begins with the g of the thread's own stack. Its current goroutine is at one of these, by Go's version. */
#define GO_CURRENT_NEAR 184
#define GO_CURRENT_FAR 192

/* Go keeps the running g both in r14 and just below the thread pointer. Returns its address, or 0 in other code. */
static __always_inline __u64 go_running(struct task_struct *task, __u64 sp, struct go_routine *routine)
{
	__u64 address = user_registers()->r14;

	if (address < PAGE_BYTES || user_word(task->thread.fsbase - sizeof address) != address ||
	    bpf_probe_read_user(routine, sizeof *routine, (void *)address))
		return 0;
	return routine->stack_low <= sp && sp < routine->stack_high ? address : 0;
}

static __always_inline bool go_read_current(__u64 thread, __u32 offset, struct go_routine *routine)
{
	__u64 address = user_word(thread + offset);

	return address && !bpf_probe_read_user(routine, sizeof *routine, (void *)address) &&
	       routine->thread == thread &&
	       routine->parked_sp - routine->stack_low < routine->stack_high - routine->stack_low;
}

/* If the g at `running` is the thread's own, replaces `routine` by the goroutine that switched to it, if any did. */
static __always_inline bool go_parked(__u64 running, struct go_routine *routine)
{
	__u64 thread = routine->thread;

	return user_word(thread) == running &&
	       (go_read_current(thread, GO_CURRENT_FAR, routine) || go_read_current(thread, GO_CURRENT_NEAR, routine));
}
