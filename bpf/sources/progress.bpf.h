/* Tells the collector how far a server's thread has come, for the CPU ledger and to end the slice of one that sleeps.
 */
#pragma once

#include "bpf/task/slice.bpf.h"

/* `kernel_ns` is the thread's CPU time as the kernel counts it. If it `leaves`, its `used` is up to date. */
GLOBAL report_progress(struct thread *thread, __u64 kernel_ns, int leaves)
{
	if (!thread || !is_in_place(thread) || !serves(thread) || (!leaves && kernel_ns <= thread->kernel_cpu_sent))
		return 0;
	const __u64 asleep_since = READ_ONCE(thread->sleep.began.time);
	struct progress_event *progress = bpf_ringbuf_reserve(&ring, sizeof *progress, 0);

	if (!progress) {
		if (leaves)
			count_lost(EVENT_PROGRESS);
		return 0;
	}
	progress->sent = bpf_ktime_get_ns();
	progress->kernel_ns = is_selected(thread) ? excess(kernel_ns, thread->kernel_cpu_sent) : 0;
	progress->cpu_at_start = thread->at_start.cpu_ns;
	progress->leaves = leaves;
	event_begin(&progress->slice.event, EVENT_PROGRESS, thread, leaves ? thread->used.wall_ns : asleep_since ?: progress->sent);
	progress->slice.event.size = sizeof *progress;
	fill_reading(&progress->slice.used, thread);
	/* This may run beside the thread, so what it read holds only if the thread has not woken meanwhile. */
	progress->runs = !leaves && (!asleep_since || READ_ONCE(thread->used.wall_ns) != asleep_since);
	/* A thread that is still asleep when the run ends is in no call that the collector will hear of. */
	progress->slice.call = thread->sleep.began;
	if (!leaves)
		progress->slice.call.time = 0;
	bpf_ringbuf_submit(progress, wake_flag());
	thread->kernel_cpu_sent = kernel_ns;
	return 0;
}
