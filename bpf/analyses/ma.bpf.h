/* MA: counts every macro, and samples their call sites. */
#pragma once

#include "bpf/task/shift.bpf.h"
#include "bpf/task/tally.bpf.h"

#define SITE_STACK_BYTES (16 * 1024)
/* A macro's first this many calls on a CPU all have their sites taken. After that the strata lengthen. */
#define SITES_IN_FULL 256
/* A shift is too short for strata to lengthen much, and taking so many sites would distort what it measures. */
#define SHIFT_THINNING 8

/*
 * The calls of one macro on one CPU are dealt into strata, and one call is drawn at random from each, with the
 * stratum's length as its weight. That is unbiased whatever the pattern of calls, and the weights add up to the count.
 */
struct stratum {
	__u32 length, left, drawn;
	__u32 seen; /* calls lately: halved each second */
	__u32 second;
};

/* By CPU and macro. A per-CPU array would cost each call one more load from a page of its own. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* MACROS for each CPU when MA runs */
	__type(key, __u32);
	__type(value, struct stratum);
} strata SEC(".maps");

/* The weight of this call's site, or 0 if it is not drawn. */
static __always_inline __u32 draw_site(__u32 macro)
{
	__u32 key = bpf_get_smp_processor_id() * MACROS + macro;
	struct stratum *stratum = bpf_map_lookup_elem(&strata, &key);

	if (!stratum)
		return 0;
	if (stratum->second != controls.second && controls.sites_adapt) {
		stratum->seen >>= MIN(controls.second - stratum->second, 31);
		stratum->second = controls.second;
		stratum->left = 0;
	}
	if (!stratum->left) {
		__u32 length = controls.site_weight;

		if (controls.sites_adapt)
			length *= (1 + stratum->seen / SITES_IN_FULL) * (works_in_shifts() ? SHIFT_THINNING : 1);
		stratum->length = stratum->left = length;
		stratum->drawn = length > 1 ? bpf_get_prandom_u32() % length : 0;
	}
	stratum->seen++;
	return --stratum->left == stratum->drawn ? stratum->length : 0;
}

GLOBAL send_site(struct thread *thread, __u32 macro, __u64 weight)
{
	if (!settings.ma || !thread)
		return 0;
	struct site_event site = {.macro = macro, .cpu = bpf_get_smp_processor_id(), .weight = weight};

	send_with_stack((struct ring_message){&site.event, sizeof site, .stack_limit = SITE_STACK_BYTES}, EVENT_SITE,
			thread, bpf_ktime_get_ns());
	return 0;
}

static __always_inline bool ma_wants(const struct thread *thread)
{
	return settings.ma && (!settings.entries_only || thread->serves);
}

/* Call it once for each macro, while the caller's stack is still there. */
static __always_inline void ma_site(struct thread *thread, __u32 macro)
{
	__u64 weight = ma_wants(thread) ? shift_weight_now() : 0;

	if (weight)
		weight *= draw_site(macro);
	if (weight)
		send_site(thread, macro, weight);
}

static __always_inline void ma_count(struct thread *thread, __u32 macro, enum outcome outcome)
{
	__u32 weight = ma_wants(thread) ? shift_weight_now() : 0;

	if (!weight)
		return;
	__u32 key = TALLY_KEY(macro, outcome) | (weight > 1 ? TALLY_ESTIMATED : 0);
	__u64 elapsed_ns = settings.latency && thread->call.began ? bpf_ktime_get_ns() - thread->call.began : 0;

	tally_add(thread, key, weight, elapsed_ns);
}
