/* RC: which waits it takes for the tape, and the frames that threads are given. */
#pragma once

#include "bpf/task/slice.bpf.h"

#define WAIT_STACK_BYTES (64 * 1024)
/* Every wait this long is drawn. A shorter one has a chance in proportion, and a weight to match. */
#define LONG_WAIT_NS 1000000
#define SHORTEST_WAIT_NS 2000

/*
 * The entry that a wait belongs to in a process that has served nothing: its process's or thread's, if the process was
 * named by pid; else 0. Every process of a wide selection would be too many.
 */
static __always_inline __u64 waiting_life(const struct thread *thread)
{
	if (!settings.rc || !(settings.kinds & KINDS_OF_LIFE) || settings.entries_only || !settings.rooted)
		return 0;
	return follows(ENTRY_PROCESS) ? thread->who.process : thread->id;
}

/* How many like it a wait stands for on the tape; 0 if it is passed over. */
static __always_inline __u32 draw_wait(__u64 blocked_ns, bool of_life)
{
	if (!settings.rc || blocked_ns < SHORTEST_WAIT_NS)
		return 0;
	const __u32 weight = (LONG_WAIT_NS * (__u64)controls.wait_thinning + blocked_ns - 1) / blocked_ns *
			     (of_life ? controls.entry_weight : 1);

	return one_in(weight) ? weight : 0;
}

/*
 * Counts the pages that a thread is given for its address space. Inside a macro the page cache takes the same kind of
 * page, but asks for neither a zeroed one nor a huge one that spares kswapd.
 */
SEC("tp_btf/mm_page_alloc")
int on_page(__u64 *arguments)
{
	__u32 order = arguments[1], flags = arguments[2];

	if ((flags & GFP_USER_PAGE) != GFP_USER_PAGE || !arguments[0])
		return 0;
	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread || (thread->call.active && !(flags & GFP_ZERO) && (!order || flags & GFP_KSWAPD_RECLAIM)))
		return 0;
	if (order >= HUGE_PAGE_ORDER)
		thread->used.huge_frames += 1ULL << (order - HUGE_PAGE_ORDER);
	else
		thread->used.small_frames += 1ULL << order;
	return 0;
}
