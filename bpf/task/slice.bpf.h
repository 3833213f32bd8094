/* Ends slices of a thread's time. */
#pragma once

#include "bpf/task/shift.bpf.h"
#include "bpf/task/tally.bpf.h"
#include "bpf/task/usage.bpf.h"

struct feedback feedback;

/* Whether the thread's process has served anything. It is too dear to ask in every system call. */
static __always_inline bool serves(struct thread *thread)
{
	if (follows_work() && !thread->serves) {
		const struct process *process = process_of(thread);

		thread->serves = process && process->serves;
	}
	return thread->serves;
}

static __always_inline void begin_serving(struct thread *thread)
{
	struct process *process = thread->serves ? NULL : process_of(thread);

	if (process)
		thread->serves = process->serves = true;
}

/* The current thread's clocks, now. */
static __always_inline void take_instant(struct thread *thread, struct instant *instant)
{
	usage_update(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns(), true);
	*instant = (struct instant){thread->used.wall_ns, thread->used.cpu_ns, thread->used.ready_ns};
}

static __always_inline void fill_reading(struct reading *reading, const struct thread *thread)
{
	const struct usage *used = &thread->used;

	reading->cpu_ns = used->cpu_ns;
	reading->ready_ns = used->ready_ns;
	reading->bytes_read = used->bytes_read;
	reading->bytes_written = used->bytes_written;
	reading->rare.minor_faults = used->minor_faults;
	reading->rare.major_faults = used->major_faults;
	reading->macros = used->macros;
	reading->rare.finds = used->finds;
	reading->rare.files = used->files;
	reading->rare.getfcs = used->getfcs;
	reading->rare.small_frames = used->small_frames;
	reading->rare.huge_frames = used->huge_frames;
	reading->rare.lost_events = thread->lost_events;
	reading->rare.lost_steps = thread->lost_steps;
	reading->flags = settings.light || has_rested_since(thread->reported) ? READING_MISSED_MACROS : 0;
}

/* Fills all but `call` in an event of the current thread, as of its last usage_update. */
static __always_inline void slice_begin(struct slice_event *slice, enum event_type type, struct thread *thread)
{
	if (thread->serves)
		tally_flush(thread, thread->used.wall_ns, true);
	event_begin(&slice->event, type, thread, thread->used.wall_ns);
	fill_reading(&slice->used, thread);
	thread->reported_before = thread->reported;
	thread->reported = thread->used.wall_ns;
}

/*
 * The current thread is in a call, begun at `began`, that may be other work than what it did before. What has been
 * counted so far goes to the collector apart from the call.
 */
static __always_inline void tally_before_call(struct thread *thread, __u64 began)
{
	if (settings.ma && thread->serves && thread->tally.used)
		tally_flush(thread, (began ?: bpf_ktime_get_ns()) - 1, true);
}
