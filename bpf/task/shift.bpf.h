/*
 * Under --budget the hooks on macros may work in shifts, and be detached in the rests between. A macro within a
 * shift stands for what the rests miss. The hooks run a little before and after each shift, and count nothing then.
 */
#pragma once

#include "bpf/task/state.bpf.h"

static __always_inline bool works_in_shifts(void)
{
	return settings.may_rest && controls.shift.weight;
}

/* How many like it a macro that is made now stands for. */
static __always_inline __u32 shift_weight_now(void)
{
	if (!works_in_shifts())
		return 1;
	const __u64 now = bpf_ktime_get_ns();

	return now >= controls.shift.begins && now < controls.shift.ends ? controls.shift.weight : 0;
}

static __always_inline bool has_rested_since(__u64 time)
{
	return settings.may_rest && time < controls.rested_until;
}

/* Whether what is known of the thread's macro is from before a rest. */
static __always_inline bool is_behind(const struct thread *thread)
{
	return has_rested_since(thread->followed_since);
}

static __always_inline bool is_in_call(const struct thread *thread)
{
	return thread->call.active && !is_behind(thread);
}
