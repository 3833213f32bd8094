/* Reports that the current goroutine wakes one that has parked on a mutex, and so was its holder. */
#pragma once

#include "bpf/task/goroutines.bpf.h"
#include "bpf/task/notices.bpf.h"

/* The probed call's first argument is the waiter's record, which begins with its goroutine. That is still parked. */
GLOBAL report_handover(struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct go_settings *go = runtime_own_settings(task, RUNTIME_GO);
	const struct pt_regs *regs = user_registers();
	struct go_routine holder;

	if (!settings.rc || !thread || !go || !go_running(task, go, &holder))
		return 0;
	const __u64 waiter = user_word(regs->ax);
	const enum go_wait wait = go_wait_of(go, waiter);

	if (wait != GO_WAIT_MUTEX && (wait != GO_WAIT_SEMAPHORE || !go_waits_for_mutex(go, waiter)))
		return 0;
	notice_goroutine(thread, GO_AT_CALL);

	struct goroutine_event *event = &thread->goroutine;

	event_begin(&event->slice.event, EVENT_HANDOVER, thread, bpf_ktime_get_ns());
	event->id = user_word(waiter + go->g_id);
	event->switches = user_byte(waiter + go->g_switches);
	event->flags = 0;
	holder.parked_ip = regs->ip;
	go_copy_frames(event, &holder, regs->bp);
	send_goroutine_event(thread);
	return 0;
}

static __always_inline void on_handover(struct thread *thread)
{
	__sync_fetch_and_add(&probes_counters.handovers, 1);
	if (thread && controls.collecting && is_selected(thread) && thread->serves)
		report_handover(thread);
}
