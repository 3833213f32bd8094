/* Finds the current thread, and notices what has changed unseen: its owner, its cgroup, or its call, in a rest. */
#pragma once

#include "bpf/analyses/ea/steps.bpf.h"
#include "bpf/task/notices.bpf.h"
#include "bpf/task/slice.bpf.h"

/* The current thread has a new owner or cgroup. What it has done so far stays with the old one. */
GLOBAL relocate(struct thread *thread)
{
	if (!thread)
		return 0;
	bool was_selected = is_selected(thread);

	tally_flush(thread, bpf_ktime_get_ns(), true);
	locate(thread, bpf_get_current_task_btf());
	probes_thread_moved(thread, bpf_get_current_task_btf());

	struct process *process = process_of(thread);
	if (process && is_selected(thread) && !was_selected) {
		process->partial = thread->partial = true;
		thread->call.active = false;
		ea_thread_begins(thread, process);
	}
	return 0;
}

/* Takes the current thread up again after a rest. Returns false if that goes on. */
GLOBAL catch_up(struct thread *thread)
{
	const __u64 rested_until = READ_ONCE(controls.rested_until);

	if (!settings.may_rest || !thread || rested_until == RESTING)
		return false;
	thread->call.active = thread->returns_free = false;
	thread->followed_since = rested_until;
	probes_look_for_new_code(thread, bpf_get_current_task_btf());
	return true;
}

/* Whether the current thread's macros are being followed. */
static __always_inline bool keeps_up(struct thread *thread)
{
	return !is_behind(thread) || catch_up(thread);
}

/* The thread of the current `task`, with its owner and cgroup up to date, if its program is selected; else NULL. */
static __always_inline struct thread *candidate_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread || !thread->program_matches || !controls.collecting)
		return NULL;
	/* A timer tick inside a macro leaves this to the next macro, so that the one under way keeps its owner. */
	if (!is_in_call(thread) && has_moved(thread, task))
		relocate(thread);
	if (!thread->announced && is_selected(thread))
		announce(thread);
	return thread;
}

static __always_inline struct thread *selected_thread(struct task_struct *task)
{
	struct thread *thread = candidate_thread(task);

	return thread && is_selected(thread) ? thread : NULL;
}
