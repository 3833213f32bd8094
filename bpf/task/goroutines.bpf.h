/* Looks at which goroutine a thread runs, wherever a hook has stopped it anyway, and reports each change. */
#pragma once

#include "bpf/runtimes/go/routines.bpf.h"
#include "bpf/task/asyncio.bpf.h"

/* A process is known to be Go's only some time after it begins, so the threads of others ask again this often. */
#define ASK_AGAIN_NS 20000000

enum go_occasion {
	GO_AT_WRITE, /* which is common, and after which a goroutine is soon seen again */
	GO_AT_CALL,
	GO_AT_SAMPLE,
};

/* Describes the goroutine of the thread's last event, which has left it. */
GLOBAL describe_old_goroutine(struct thread *thread, const struct go_settings *go)
{
	if (!thread || !go)
		return 0;
	struct goroutine_event *event = &thread->goroutine;
	const __u64 address = thread->go.address;
	const struct go_routine *routine = (const struct go_routine *)event->copy;

	go_copy(event, address);
	event->switches = go_copied(event, go->g_switches);
	event->wait = go_copied(event, go->g_id) == thread->go.id ? go_copied_wait(go, event) : GO_WAIT_ENDED;
	if (event->wait == GO_WAIT_SEMAPHORE && go_waits_for_mutex(go, address))
		event->wait = GO_WAIT_MUTEX;
	thread->go.gone_id = thread->go.id;
	thread->go.gone_switches = event->switches;
	if (!settings.rc || event->wait == GO_WAIT_UNSEEN || event->wait == GO_WAIT_ENDED)
		return 0;
	event->place = scatter(go_copied(event, go->g_creator) + ((routine->stack_high - routine->parked_sp) << 32) +
			       ((__u64)event->wait << 56));
	if (feedback.idle_places[event->place % PLACE_SLOTS] == event->place)
		return 0;
	go_copy_frames(event, routine, go_copied(event, go->g_frame));
	/* Another thread may have taken it up meanwhile. */
	go_copy(event, address);
	if (go_copied_wait(go, event) == GO_WAIT_UNSEEN || (__u8)go_copied(event, go->g_switches) != event->switches)
		event->depth = 0;
	return 0;
}

GLOBAL find_pool_caller(struct thread *thread, const struct go_settings *go)
{
	if (thread && go)
		thread->goroutine.caller = go_pool_caller(go);
	return 0;
}

static __always_inline bool send_goroutine_event(struct thread *thread)
{
	struct goroutine_event *event = &thread->goroutine;
	const __u64 size =
		offsetof(struct goroutine_event, frames) + at_most(event->depth, GOROUTINE_FRAMES) * sizeof(__u64);

	event->slice.event.size = size;
	if (!bpf_ringbuf_output(&ring, event, size, wake_flag()))
		return true;
	lose_event(thread, EVENT_GOROUTINE);
	return false;
}

/* Reports that the current thread has the goroutine at `address`, or with 0 none. The event has its `processor`. */
GLOBAL report_goroutine(struct thread *thread, const struct go_settings *go, __u64 address, __u32 flags)
{
	if (!thread || !go)
		return 0;
	struct goroutine_event *event = &thread->goroutine;
	struct go_thread *state = &thread->go;

	if (address)
		go_copy(event, address);
	const __u64 creator = address ? go_copied(event, go->g_creator) : 0;
	const bool is_of_pool = !(flags & GOROUTINE_GONE) && go_range_holds(&go->dial, creator);

	event->id = address ? go_copied(event, go->g_id) : 0;
	event->parent = address && go->g_parent ? go_copied(event, go->g_parent) : 0;
	event->gone_switches = go_copied(event, go->g_switches);
	event->flags = flags | (go_range_holds(&go->collector_start, creator) ? GOROUTINE_COLLECTS : 0);
	event->caller = event->wait = event->depth = event->place = event->switches = 0;
	event->last_wait = address && !(flags & GOROUTINE_GONE) ? go_last_wait(go, go_copied(event, go->g_reason))
								: GO_WAIT_UNSEEN;
	event->flags |= go_range_holds(&go->dial, creator) ? GOROUTINE_OF_POOL : 0;
	if (is_of_pool)
		find_pool_caller(thread, go);
	if (state->id && state->id != event->id)
		describe_old_goroutine(thread, go);

	event->slice.call = state->seen;
	take_instant(thread, &state->seen);
	slice_begin(&event->slice, EVENT_GOROUTINE, thread);
	if (!send_goroutine_event(thread)) {
		state->has_reported = false;
		return 0;
	}
	state->address = address;
	state->id = event->id;
	state->processor = event->processor;
	state->next_id = event->ids.next;
	state->seeks_caller = is_of_pool && !event->caller;
	state->has_reported = true;
	return 0;
}

/* Puts the thread's processor in its event; or, if it has just given that up, the one that it had. */
static __always_inline void read_processor(struct thread *thread, const struct go_settings *go, __u64 machine)
{
	struct goroutine_event *event = &thread->goroutine;

	event->processor = user_word(machine + go->m_processor) ?: user_word(machine + go->m_old_processor);
	if (!event->processor && thread->go.id)
		event->processor = thread->go.processor;
	if (!event->processor ||
	    bpf_probe_read_user(&event->ids, sizeof event->ids, (void *)(event->processor + go->p_ids)))
		event->processor = event->ids.next = 0;
}

/* In the scheduler: the goroutine that has parked or ended since the thread was last looked at, unseen; or 0. */
static __always_inline __u64 newly_gone(struct go_thread *state, const struct go_settings *go, __u64 machine)
{
	const __u64 address = go_last_gone(machine), id = address ? user_word(address + go->g_id) : 0;

	if (!id || id == state->id ||
	    (id == state->gone_id && user_byte(address + go->g_switches) == state->gone_switches))
		return 0;
	const enum go_wait wait = go_wait_of(go, address);

	return wait == GO_WAIT_UNSEEN || wait == GO_WAIT_RUNNABLE ? 0 : address;
}

GLOBAL look_at_goroutine(struct thread *thread, enum go_occasion occasion)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct go_settings *go = runtime_own_settings(task, RUNTIME_GO);

	if (!thread || !follows(ENTRY_REQUEST))
		return 0;
	struct go_thread *state = &thread->go;

	state->asked_at = go ? 0 : thread->used.wall_ns | 1;
	const __u64 running = go ? user_word(task->thread.fsbase + go->running) : 0;

	if (!go || running < PAGE_BYTES)
		return 0;
	const bool is_same = running == state->address && user_word(running + go->g_id) == state->id;

	if (is_same && occasion == GO_AT_WRITE && state->has_reported && !state->seeks_caller)
		return take_instant(thread, &state->seen), 0;

	/* On the thread's own stack, what runs is a g of the thread's, perhaps for the goroutine. */
	const __u64 machine = user_word(running + GO_THREAD_AT);
	const __u64 current = is_same ? running : user_word(machine + go->m_current);
	const __u64 gone = current ? 0 : newly_gone(state, go, machine);

	if (!current && !gone && !state->id && state->has_reported)
		return take_instant(thread, &state->seen), 0;
	read_processor(thread, go, machine);
	if (gone)
		report_goroutine(thread, go, gone, GOROUTINE_GONE);
	if (current && current == state->address && state->has_reported && !state->seeks_caller &&
	    thread->goroutine.ids.next == state->next_id && (is_same || user_word(current + go->g_id) == state->id))
		return take_instant(thread, &state->seen), 0;
	return report_goroutine(thread, go, current, occasion == GO_AT_SAMPLE ? GOROUTINE_SAMPLED : 0);
}

/* Call it before the current thread does or reports anything that belongs to its goroutine or asyncio task. */
static __always_inline void notice_goroutine(struct thread *thread, enum go_occasion occasion)
{
	if (follows(ENTRY_REQUEST) && thread->serves &&
	    (!thread->go.asked_at || thread->used.wall_ns > thread->go.asked_at + ASK_AGAIN_NS))
		look_at_goroutine(thread, occasion);
	if (follows(ENTRY_REQUEST) && thread->serves &&
	    (!thread->asyncio.asked_at || thread->used.wall_ns > thread->asyncio.asked_at + ASK_AGAIN_NS))
		look_at_asyncio_task(thread, occasion == GO_AT_SAMPLE);
}
