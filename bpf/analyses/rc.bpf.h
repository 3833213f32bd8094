/* RC: what it adds to the entries' own records. Frames, the stacks of waits, and each thread's CPU ledger. */
#pragma once

#include "bpf/task/entry.bpf.h"

#define WAIT_STACK_BYTES (64 * 1024)
/* Every wait this long has its stack taken. A shorter one has a chance in proportion, and a weight to match. */
#define LONG_WAIT_NS 1000000
#define SHORTEST_WAIT_NS 2000

/*
 * The entry that a wait outside all requests belongs to: its process's or thread's, if the process was named by pid and
 * has served nothing; else 0. A server's idle threads, and every process of a wide selection, would be too many.
 */
static __always_inline __u64 waiting_life(const struct thread *thread)
{
	if (!(settings.kinds & KINDS_OF_LIFE) || settings.entries_only || !settings.root_count || thread->has_served)
		return 0;
	const struct process *process = process_of(thread);

	return !process || process->serves ? 0 : follows(ENTRY_PROCESS) ? process->serial : thread->id;
}

/* At the return of a macro in which the thread slept. Its user stack is as it was while it waited. */
GLOBAL rc_waited(struct thread *thread)
{
	if (!settings.rc || !thread)
		return 0;
	const struct call *call = &thread->call;
	const struct entry *entry = current_entry(thread);
	const __u64 life = entry ? 0 : waiting_life(thread);

	/* Between a server's entries, a wait matters only if it holds up other connections. */
	if (!life && (call->idle || (entry ? !entry->record.weight : !thread->juggles)))
		return 0;
	__u64 ready_ns = bpf_get_current_task_btf()->sched_info.run_delay - call->ready_ns;
	__u64 blocked_ns = excess(thread->off_ns - call->off_ns, ready_ns);

	if (blocked_ns < SHORTEST_WAIT_NS)
		return 0;
	struct wait_event wait = {
		.began = call->first_off,
		.blocked_ns = blocked_ns,
		.macro = call->macro,
		.weight = (LONG_WAIT_NS + blocked_ns - 1) / blocked_ns,
		.entry_weight = entry ? entry->record.weight : shift_weight_at(call->first_off),
		.shared = call->shared,
		.life = life,
	};
	wait.weight *= life ? controls.entry_weight : 1;
	if (!wait.entry_weight || !one_in(wait.weight))
		return 0;
	__u64 now = bpf_ktime_get_ns();

	wait.elapsed_ns = now - wait.began;
	send_with_stack((struct ring_message){&wait.event, sizeof wait, .stack_limit = WAIT_STACK_BYTES}, EVENT_WAIT,
			thread, now);
	return 0;
}

/* Sends where the thread's CPU has gone since last time, if its process serves entries. `kernel_ns` is its total. */
GLOBAL rc_send_ledger(struct thread *thread, __u64 kernel_ns, int last)
{
	if (!settings.rc || !follows_work() || !thread || !is_selected(thread))
		return 0;
	const struct process *process = process_of(thread);
	struct ledger *sent = &thread->cpu_sent;
	struct ledger_event ledger;

	if (!process || !process->serves || (!last && kernel_ns == sent->kernel_ns))
		return 0;
	/* What a thread with no entry has used since its last charge can only be between entries. */
	__u64 between_ns = thread->cpu.between_ns;
	if (!thread->current_id && !thread->call.shared && !is_behind(thread))
		between_ns += excess(kernel_ns, thread->charged.cpu_ns);
	ledger.cpu = (struct ledger){
		excess(kernel_ns, sent->kernel_ns),
		thread->cpu.entries_ns - sent->entries_ns,
		thread->cpu.shared_ns - sent->shared_ns,
		excess(between_ns, sent->between_ns),
		0,
	};
	if (thread->rested || is_behind(thread))
		ledger.cpu.rested_ns = excess(ledger.cpu.kernel_ns,
					      ledger.cpu.entries_ns + ledger.cpu.shared_ns + ledger.cpu.between_ns);
	event_begin(&ledger.event, EVENT_LEDGER, thread, NULL, bpf_ktime_get_ns());
	if (!try_send((struct ring_message){.event = &ledger.event, .size = sizeof ledger})) {
		if (last)
			count_lost(EVENT_LEDGER);
		return 0;
	}
	thread->rested = false;
	sent->kernel_ns += ledger.cpu.kernel_ns;
	sent->entries_ns += ledger.cpu.entries_ns;
	sent->shared_ns += ledger.cpu.shared_ns;
	sent->between_ns += ledger.cpu.between_ns;
	return 0;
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
