/* The hooks on macros time themselves, so that reports can say how much of a time is theirs. */
#pragma once

#include "bpf/analyses/ea/catch.bpf.h"

/* A prime, so as not to keep step with a loop. */
#define TIMED_ONE_IN 61
/* A longer time was not spent running the hooks. */
#define LONGEST_TIMING_NS 1000000

/* Decides whether the thread's next macro is timed, and returns the time if so, else 0. Each one that EA traces is. */
static __always_inline __u64 timing_draw(struct thread *thread)
{
	struct timing *timing = &thread->timing;
	const bool traced = settings.ea && traced_entry_of(thread).id;

	if (!traced && timing->to_skip) {
		timing->to_skip--;
		return 0;
	}
	*timing = (struct timing){.on = true, .traced = traced, .to_skip = traced ? timing->to_skip : TIMED_ONE_IN - 1};
	return bpf_ktime_get_ns();
}

/* `began` is what timing_draw or timing_resume returned. */
static __always_inline void timing_pause(struct thread *thread, __u64 began)
{
	if (began)
		thread->timing.ns += bpf_ktime_get_ns() - began;
}

static __always_inline __u64 timing_resume(const struct thread *thread)
{
	return thread->timing.on ? bpf_ktime_get_ns() : 0;
}

static __always_inline void timing_end(struct thread *thread, __u64 began)
{
	struct timing *timing = &thread->timing;

	if (!began)
		return;
	timing_pause(thread, began);
	timing->on = false;
	if (timing->ns > LONGEST_TIMING_NS)
		return;
	const __u64 weight = timing->traced ? 1 : TIMED_ONE_IN;

	count(COUNT_MACROS, weight);
	count(COUNT_MACROS_NS, weight * timing->ns);
	if (timing->traced) {
		count(COUNT_TRACED, 1);
		count(COUNT_TRACED_NS, timing->ns);
	}
}
