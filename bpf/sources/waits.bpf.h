/* Reports a thread's waits, once it runs again. Its user stack is then as it was while it waited. */
#pragma once

#include "bpf/analyses/current.bpf.h"
#include "bpf/analyses/rc.bpf.h"
#include "bpf/runtimes/python/tasks.bpf.h"

/* A poll of this few descriptors is a wait for one thing, and not an event loop. */
#define SMALL_POLL 2

static __always_inline enum wait_kind wait_kind_of(const struct thread *thread, __u32 macro, enum role role)
{
	if (role == ROLE_SYNC)
		return WAIT_SYNC;
	if (macro == NO_MACRO || role == ROLE_SLEEP || role_writes(role) ||
	    (thread->sleep.began.time && thread->sleep.uninterruptible))
		return WAIT_BUSY;
	if (role == ROLE_POLL)
		return macro_argument(user_registers(), macro, 1) <= SMALL_POLL ? WAIT_SMALL_POLL : WAIT_EVENT_LOOP;
	return role == ROLE_EPOLL || role == ROLE_SELECT || role == ROLE_URING ? WAIT_EVENT_LOOP
	       : role == ROLE_ACCEPT					       ? WAIT_ACCEPT
	       : python_waits_for_gil()					       ? WAIT_GIL
									       : WAIT_OTHER;
}

static __always_inline __u32 timeout_of_epoll(__u32 macro)
{
	const int timeout_ms = macro_argument(user_registers(), macro, 3);

	return timeout_ms > 0 ? timeout_ms : 0;
}

/* The details that only the tape needs. */
GLOBAL describe_wait(struct thread *thread, enum role role)
{
	if (!settings.rc || !thread)
		return 0;
	struct wait_event *wait = &thread->wait;
	const bool has_file = role == ROLE_SYNC || role == ROLE_LOCK || role_reads(role) || role_writes(role);
	struct file *file = has_file ? file_of(macro_argument(user_registers(), wait->macro, 0)) : NULL;

	wait->file[0] = '\0';
	if (file && (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFREG)
		bpf_probe_read_kernel_str(wait->file, sizeof wait->file,
					  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	wait->outsider = thread->waking_outsider;
	wait->reason = thread->sleep.reclaims					  ? REASON_RECLAIM
		       : wait->macro == NO_MACRO && thread->sleep.uninterruptible ? REASON_FAULT
										  : REASON_NONE;
	return 0;
}

GLOBAL send_wait(struct thread *thread)
{
	if (!thread)
		return 0;
	struct wait_event *wait = &thread->wait;
	struct ring_message message = {&wait->slice.event, .size = sizeof *wait};
	bool sent;

	if (!settings.rc || !wait->weight) {
		wait->slice.event.size = offsetof(struct wait_event, file);
		sent = !bpf_ringbuf_output(&ring, wait, offsetof(struct wait_event, file),
					   wake_flag_now_and_then(thread));
	} else {
		message.stack_limit =
			feedback.idle_places[wait->place % PLACE_SLOTS] == wait->place ? 0 : WAIT_STACK_BYTES;
		sent = try_send(message);
	}
	if (!sent)
		lose_event(thread, EVENT_WAIT);
	return 0;
}

/*
 * Reports the current thread's sleep, if it has had one, or else its call. `counted` says that the call has returned
 * and been counted; otherwise what is left of it counts as beginning now.
 */
GLOBAL report_wait(struct thread *thread, int counted)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers();

	if (!thread)
		return 0;
	struct wait_event *wait = &thread->wait;
	const struct instant slept = thread->sleep.began;
	const __u32 macro = (long)regs->orig_ax < 0 ? NO_MACRO : macro_of(task, regs->orig_ax);
	const enum role role = settings.roles[at_most(macro, MACRO_OTHER)];
	struct instant now;

	usage_repay_surplus(thread);
	take_instant(thread, &now);
	wait->began = slept.time;
	wait->blocked_ns =
		slept.time ? excess(now.time - slept.time, now.cpu_ns - slept.cpu_ns + now.ready_ns - slept.ready_ns)
			   : 0;
	wait->life = serves(thread) ? 0 : waiting_life(thread);
	wait->weight = thread->serves || wait->life ? draw_wait(wait->blocked_ns, wait->life) : 0;
	if (thread->serves || wait->weight) {
		slice_begin(&wait->slice, EVENT_WAIT, thread);
		wait->slice.call = thread->call.entered.time && is_in_call(thread) ? thread->call.entered : slept;
		wait->slice.used.flags |= counted ? READING_COUNTS_CALL : 0;
		wait->waker = slept.time ? thread->sleep.waker : (struct waker){0};
		wait->place = scatter(regs->ip + (regs->sp << 24));
		wait->macro = macro;
		wait->timeout_ms = role == ROLE_EPOLL ? timeout_of_epoll(macro) : 0;
		wait->kind = wait_kind_of(thread, macro, role);
		if (wait->weight)
			describe_wait(thread, role);
		send_wait(thread);
	}
	if (thread->call.entered.time)
		thread->call.entered = now;
	thread->sleep.began.time = 0;
	return 0;
}

/*
 * The current thread has come back from the scheduler. The tracepoint came with Linux 6.16. Where transfers come from
 * system calls, a sleep within one is left to its return.
 */
SEC("raw_tp/sched_exit_tp")
int on_resume(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread || !thread->sleep.began.time || (!settings.socket_source && (long)user_registers()->orig_ax >= 0))
		return 0;
	if (!selected_thread(task) || thread->left || !task->mm) {
		thread->sleep.began.time = 0;
		return 0;
	}
	tally_before_call(thread, thread->sleep.began.time);
	report_wait(thread, false);
	return 0;
}
