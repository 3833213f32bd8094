/*
 * Under --budget the hooks on macros may work in shifts, and be detached in the rests between. What begins within a
 * shift stands for what the rests miss. The hooks run a little before and after each shift, and count nothing then.
 */
#pragma once

#include "bpf/task/state.bpf.h"

static __always_inline bool works_in_shifts(void)
{
	return settings.may_rest && controls.shift.weight;
}

static __always_inline bool is_resting(void)
{
	return settings.may_rest && controls.rested_until == RESTING;
}

/* How many like it something that happens at `time` stands for. */
static __always_inline __u32 shift_weight_at(__u64 time)
{
	if (!works_in_shifts())
		return 1;
	return time >= controls.shift.begins && time < controls.shift.ends ? controls.shift.weight : 0;
}

static __always_inline __u32 shift_weight_now(void)
{
	return works_in_shifts() ? shift_weight_at(bpf_ktime_get_ns()) : 1;
}

static __always_inline bool has_rested_since(__u64 time)
{
	return settings.may_rest && time < controls.rested_until;
}

/* Whether what is known of the thread's macro and entry is from before a rest. */
static __always_inline bool is_behind(const struct thread *thread)
{
	return has_rested_since(thread->followed_since);
}

/* Drops that, and gives to nobody what the thread had used by its last usage_update. */
static __always_inline void forget_before_rest(struct thread *thread)
{
	thread->call.active = thread->call.shared = thread->returns_free = false;
	thread->current_id = thread->unanswered = 0;
	thread->charged = thread->used;
	thread->ready_at_idle = thread->used.ready_ns;
	thread->rested = true;
}
