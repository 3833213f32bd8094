/* Finds the current thread, and notices when its owner or cgroup has changed. */
#pragma once

#include "bpf/ea.bpf.h"
#include "bpf/notices.bpf.h"
#include "bpf/tally.bpf.h"

/* The current thread has a new owner or cgroup. What it has done so far stays with the old one. */
GLOBAL relocate(struct thread *thread)
{
	if (!thread)
		return 0;
	bool was_selected = is_selected(thread);

	tally_flush(thread, true);
	locate(thread, bpf_get_current_task_btf());
	probes_thread_moved(thread);

	struct process *process = process_of(thread);
	if (process && is_selected(thread) && !was_selected) {
		process->partial = thread->partial = true;
		thread->call.active = false;
		ea_thread_begins(thread, process);
	}
	return 0;
}

/* The thread of the current `task`, with its owner and cgroup up to date, if its program is selected; else NULL. */
static __always_inline struct thread *candidate_thread(struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread || !thread->program_matches || !controls.collecting)
		return NULL;
	/* A timer tick inside a macro leaves this to the next macro, so that the one under way keeps its owner. */
	if (!thread->call.active && has_moved(thread, task))
		relocate(thread);
	return thread;
}

static __always_inline struct thread *selected_thread(struct task_struct *task)
{
	struct thread *thread = candidate_thread(task);

	return thread && is_selected(thread) ? thread : NULL;
}
