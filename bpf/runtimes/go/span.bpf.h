/* Chooses what to copy of a thread that runs Go. */
#pragma once

#include "bpf/runtimes/go/stacks.bpf.h"
#include "bpf/runtimes/span.bpf.h"

/* False if the thread is in other code. */
static __always_inline bool choose_go_span(struct task_struct *task, struct stack_span *span, __u64 sp, __u64 limit)
{
	struct go_routine routine;
	__u64 running = go_running(task, sp, &routine);

	if (!running)
		return false;
	/* Beside C, a thread's own stack has its first frames above what Go takes for the top. */
	__u64 above = user_word(routine.thread) == running ? bytes_above(task, sp) : routine.stack_high - sp;
	choose_range(&span->first, sp, above > LARGEST_STACK ? routine.stack_high + SLICE - sp : above, limit);
	if (go_parked(running, &routine)) {
		span->parked_sp = routine.parked_sp;
		span->parked_ip = routine.parked_ip;
		choose_range(&span->second, routine.parked_sp, routine.stack_high - routine.parked_sp, limit);
	}
	return true;
}
