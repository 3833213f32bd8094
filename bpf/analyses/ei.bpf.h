/* EI: takes the running thread's stack at each tick of a per-CPU timer. */
#pragma once

#include "bpf/analyses/current.bpf.h"
#include "bpf/task/goroutines.bpf.h"

struct sampler {
	__u64 last_time, last_period;
	__u64 kernel_stack[MAX_KERNEL_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sampler);
} samplers SEC(".maps");

/* The time that this tick of the timer stands for; 0 if it is to be passed over. */
static __always_inline __u64 sample_weight(struct sampler *sampler, __u64 now)
{
	__u64 period = controls.period_ns;
	__u64 last = sampler->last_time, last_period = sampler->last_period, window = controls.window_ns;

	sampler->last_time = now;
	sampler->last_period = period;
	if (window) {
		/* If the collector is late to move the timer, a window may get two ticks, or none. */
		__u64 windows = (now - controls.window_origin) / window - excess(last, controls.window_origin) / window;

		return last < controls.window_origin ? window : MIN(windows, 2) * window;
	}
	/* A new period restarts the timer, so the first tick also stands for the part of the old one that had run. */
	return last && period != last_period ? MIN(now - last, period + last_period) : period;
}

GLOBAL send_sample(struct thread *thread, struct sampler *sampler, __u64 weight_ns, __u32 kernel_frames)
{
	struct sample_event sample = {.weight_ns = weight_ns, .cpu = bpf_get_smp_processor_id()};

	if (thread && sampler)
		send_with_stack((struct ring_message){&sample.event, sizeof sample, .stack_limit = SNAPSHOT_MAX_BYTES,
						      .kernel_stack = sampler->kernel_stack,
						      .kernel_frames = kernel_frames, .interrupts_are_off = true},
				EVENT_SAMPLE, thread, sampler->last_time);
	return 0;
}

/* Lets samples read pages in place. */
SEC("syscall")
int find_memory(struct landmark *landmark)
{
	return can_cast() && find_direct_map(landmark);
}

SEC("perf_event")
int on_timer(void *context)
{
	__u32 zero = 0;
	struct sampler *sampler = bpf_map_lookup_elem(&samplers, &zero);

	if (!sampler)
		return 0;
	const __u64 weight_ns = sample_weight(sampler, bpf_ktime_get_ns());
	struct thread *thread = weight_ns ? selected_thread(bpf_get_current_task_btf()) : NULL;

	if (!thread || (!serves(thread) && settings.entries_only))
		return 0;
	const long bytes = bpf_get_stack(context, sampler->kernel_stack, sizeof sampler->kernel_stack, 0);

	/* In the kernel, the tick may have interrupted another hook's work on the thread. */
	if (bytes <= 0)
		notice_goroutine(thread, GO_AT_SAMPLE);
	send_sample(thread, sampler, weight_ns, bytes > 0 ? bytes / sizeof(__u64) : 0);
	return 0;
}
