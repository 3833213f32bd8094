/* Chooses what to copy of a thread that runs Go. */
#pragma once

#include "bpf/runtimes/go/stacks.bpf.h"
#include "bpf/runtimes/span.bpf.h"

/* A saved frame pointer and a return address lie below the stack pointer that Go notes for a call of the vDSO. */
#define GO_FRAME_LINK_BYTES 16

/* How much lies above `sp` on the thread's own stack, whose g is `own`. */
static __always_inline __u64 go_own_stack_above(struct task_struct *task, const struct go_routine *own, __u64 sp)
{
	/* A thread that Go made by itself has its thread pointer in its m. One of libc's has frames above Go's top. */
	const bool made_by_go = task->thread.fsbase - own->thread < PAGE_BYTES;
	const __u64 above = bytes_above(task, sp);

	return made_by_go || above > LARGEST_STACK ? own->stack_high + SLICE - sp : above;
}

/* False if the thread is in other code. */
GLOBAL choose_go_span(struct stack_span *span, __u64 limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct go_settings *go = runtime_own_settings(task, RUNTIME_GO);
	const __u64 sp = user_registers()->sp;
	struct go_routine routine;
	const __u64 running = go_running(task, go, &routine);

	if (!running || !span)
		return false;
	const __u64 own = user_word(routine.thread);

	if (own == running) {
		choose_range(&span->first, sp, go_own_stack_above(task, &routine, sp), limit);
		if (!go_parked(go, &routine))
			return true;
		span->parked_sp = routine.parked_sp;
		span->parked_ip = routine.parked_ip;
		choose_range(&span->second, routine.parked_sp, routine.stack_high - routine.parked_sp, limit);
		return true;
	}
	if (go_stack_holds(&routine, sp)) {
		choose_range(&span->first, sp, routine.stack_high - sp, limit);
		return true;
	}
	/* The vDSO runs on the thread's own stack, while the goroutine still counts as running. */
	const __u64 left_at = go ? user_word(routine.thread + go->m_vdso_sp) - GO_FRAME_LINK_BYTES : 0;

	if (!go_stack_holds(&routine, left_at))
		return false;
	choose_range(&span->second, left_at, routine.stack_high - left_at, limit);
	choose_range(&span->first, sp, go_read(own, &routine) ? go_own_stack_above(task, &routine, sp) : 0, limit);
	return true;
}
