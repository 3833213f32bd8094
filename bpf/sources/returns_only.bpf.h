/*
 * MA by itself needs only the returns of macros, and one hook costs every process less than two. The macros that never
 * return are caught at the exec and at the exit, on kernels that still have the caller's stack there.
 */
#pragma once

#include "bpf/sources/system_calls.bpf.h"

SEC("tp_btf/sys_exit")
int on_return_only(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = (struct pt_regs *)arguments[0];
	struct thread *thread = thread_of(task);
	long result = arguments[1];

	if (!thread || !thread->program_matches || !controls.collecting || !keeps_up(thread) ||
	    takes_free_return(thread))
		return 0;
	/* A new cgroup came before the macro. A new owner came by the macro, which stays the old one's. */
	if (has_changed_cgroup(thread, task))
		relocate(thread);
	if (is_selected(thread)) {
		const __u64 began = timing_draw(thread);
		const __u32 macro = macro_of(task, returning_number(task, regs, result));

		announce_if_new(thread);
		ma_site(thread, macro);
		ma_count(thread, macro, outcome_of(meet_macro(macro), result));
		timing_end(thread, began);
	}
	/* Credentials are replaced and never changed, so the same ones need no reading unless macros went unseen. */
	if (thread->credentials != task->real_cred || works_in_shifts()) {
		thread->credentials = task->real_cred;
		if (has_changed_owner(thread, task))
			relocate(thread);
	}
	return 0;
}

/* Takes up the current thread's macro, if it has this role, while its stack is still there. */
GLOBAL join_last_call(struct thread *thread, enum role role)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers();

	if (!settings.returns_only || !thread || !controls.collecting || !is_selected(thread) ||
	    role != settings.roles[at_most(macro_of(task, regs->orig_ax), MACRO_OTHER)])
		return 0;
	call_begin(thread, task, regs, regs->orig_ax);
	ma_site(thread, thread->call.macro);
	return 0;
}

SEC("tp_btf/sched_prepare_exec")
int on_prepare_exec(__u64 *arguments)
{
	struct thread *thread = selected_thread(bpf_get_current_task_btf());

	if (thread)
		join_last_call(thread, ROLE_EXEC);
	return 0;
}
