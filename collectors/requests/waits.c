/* The rules for waits. */
#include "collectors/requests/waits.h"

#include "collectors/requests/awaits.h"
#include "collectors/requests/places.h"
#include "collectors/requests/threads.h"
#include "formats/base/clock.h"

/* An event loop's timers are no finer, so a request that was set aside for less did not wait for one. */
#define SHORTEST_TIMER_NS (500 * NS_PER_US)

#define LONGEST_RETRY_NS (20 * NS_PER_MS)
#define LONG_BACKGROUND_WAIT_NS (5 * NS_PER_MS)

static bool may_be_idle(const struct wait_event *wait)
{
	return wait->kind != WAIT_BUSY && wait->kind != WAIT_SYNC && wait->kind != WAIT_GIL;
}

/* Whether the thread waited for more work, and not for the sake of what it was doing. */
static bool is_idle(struct thread *thread, const struct wait_event *wait, struct owner owner)
{
	const bool open = work_is_open(owner.work);

	if (!may_be_idle(wait))
		return false;
	/* A lock may be waited for in short, timed pieces, as Python's interpreter lock is. A pool's queue is not. */
	if (wait->kind == WAIT_OTHER && wait->waker.kind == WAKER_TIMER && wait->blocked_ns < LONGEST_RETRY_NS)
		places_forget(&thread->places, wait->place);
	else if (wait->began && !open && !(owner.work && owner.work->unclaimed))
		places_credit(&thread->places, wait->place, wait->blocked_ns);
	if (wait->kind == WAIT_ACCEPT ||
	    (wait->kind == WAIT_EVENT_LOOP &&
	     (thread_interleaves(thread) || !owner.work || owner.work->ended || owner.work->unclaimed)))
		return true;
	/* A thread that serves one request at a time does not go back to its pool before it has answered. */
	if (open && !owner.inferred && !thread_interleaves(thread) && wait->kind == WAIT_OTHER)
		return false;
	return places_is_idle(&thread->places, wait->place);
}

static struct thread *waker_of(struct assembly *assembly, const struct wait_event *wait)
{
	struct thread *waker =
		wait->waker.kind == WAKER_THREAD ? thread_find(assembly, wait->waker.process, wait->waker.tid) : NULL;

	return waker && !waker->left ? waker : NULL;
}

static struct circumstances circumstances_of(const struct thread *thread, const struct thread *other, uint64_t time)
{
	const struct past_owner past = other && !other->left ? thread_owner_at(other, time) : (struct past_owner){0};

	/* Between requests, a wait matters only if it holds up other connections. */
	return (struct circumstances){
		{.other_entry = entry_at(past.work)}, past.work, !thread->serves_many_connections || thread->runs_go};
}

void waits_advise_on_stacks(struct assembly *assembly, uint32_t place, bool wanted)
{
	__u32 *idle = &assembly->setup.feedback->idle_places[place % PLACE_SLOTS];
	uint32_t *ever_wanted = &assembly->wanted_places[place % PLACE_SLOTS];

	if (wanted)
		*ever_wanted = place;
	if (*ever_wanted != place && *idle != place)
		*idle = place;
	else if (wanted && *idle == place)
		*idle = 0;
}

/* A background thread that sleeps or waits for a disk can hold requests up, if it has a lock that they need. */
static bool may_hold_a_lock(const struct wait_event *wait)
{
	return !may_be_idle(wait) && wait->blocked_ns >= LONG_BACKGROUND_WAIT_NS;
}

static bool is_between_tasks(const struct thread *thread, const struct wait_event *wait)
{
	return wait->kind == WAIT_EVENT_LOOP && thread->awaits.is_watched && !thread->tasks.id;
}

APART static void pass_on(struct assembly *assembly, struct thread *thread, const struct wait_event *wait,
			  struct owner owner, bool shared)
{
	if (!wait->weight)
		return;
	struct circumstances circumstances = circumstances_of(thread, waker_of(assembly, wait), wait->waker.time);
	struct work *work = work_resolve(owner.work);

	circumstances.claim.shared = shared;
	circumstances.only_in_entries &= !shared && !may_hold_a_lock(wait);
	waits_advise_on_stacks(assembly, wait->place, work || !circumstances.only_in_entries);
	/* If the reply turns out to have been complete already, this wait came after it. */
	if (work && !work->ended && work->label.exchange.open_ended)
		pending_add(assembly, &work->pending, &wait->slice.event, &circumstances);
	else if (is_between_tasks(thread, wait) && work_is_open(work) && !thread->named)
		awaits_hold(assembly, thread, wait, work, &circumstances);
	else
		pending_pass(assembly, &wait->slice.event, (struct owner){work, owner.inferred}, &circumstances);
}

static void begin_after_timer(struct assembly *assembly, struct thread *thread, uint64_t woke)
{
	thread_keep_work(assembly, thread, woke).work->timer_woke = woke;
}

/* An idle thread that is woken by another of its process works for whatever that was working for. */
APART static void follow_waker(struct assembly *assembly, struct thread *thread, const struct wait_event *wait)
{
	struct thread *waker = wait->waker.process == thread->who.process ? waker_of(assembly, wait) : NULL;

	if (wait->waker.kind == WAKER_TIMER)
		begin_after_timer(assembly, thread, wait->waker.time);
	/* Markers say for themselves where their work goes. */
	if (!waker || waker->named)
		return;
	if (wait->waker.time >= waker->time && waker->uses_sockets)
		thread_keep_work(assembly, waker, wait->waker.time);

	const struct past_owner past = thread_owner_at(waker, wait->waker.time);
	struct work *work = work_at(past.work);

	if (work && !work->ended && (work->unclaimed || work->entry.kind == ENTRY_REQUEST))
		thread_turn_to(assembly, thread, (struct owner){work, true});
	else if (past.timer_woke)
		begin_after_timer(assembly, thread, past.timer_woke);
}

static void take_idle_wait(struct assembly *assembly, struct thread *thread, const struct wait_event *wait,
			   const struct slice_parts *parts)
{
	const struct owner owner = thread_owner(thread);

	thread_charge(assembly, thread, &parts->before, owner);
	thread_charge(assembly, thread, &parts->call, (struct owner){0});
	thread->serves_many_connections |= wait->kind == WAIT_EVENT_LOOP;
	if (wait->began)
		thread->awaits.woke = wait->began + wait->blocked_ns;
	if (wait->timeout_ms) {
		thread->timer_awaited = parts->call.began;
		thread->timer_due = parts->call.began + wait->timeout_ms * NS_PER_MS;
	}
	thread->ready_at_idle = thread->reading.ready_ns - parts->call.ready_ns;
	if (wait->weight)
		waits_advise_on_stacks(assembly, wait->place, false);
	/* An event loop that only looks for news may be about to go on with what it was doing. */
	if (!wait->began && owner.work && (owner.work->unclaimed || work_is_open(owner.work))) {
		thread_turn_to(assembly, thread, (struct owner){owner.work, true});
		return;
	}
	thread_turn_to(assembly, thread, (struct owner){0});
	if (wait->began)
		follow_waker(assembly, thread, wait);
}

/* A flush to disk while several requests wait for their replies serves them all, so none of them is charged for it. */
static void take_shared_wait(struct assembly *assembly, struct thread *thread, const struct wait_event *wait,
			     const struct slice_parts *parts)
{
	thread_charge(assembly, thread, &parts->before, thread_owner(thread));
	thread_charge(assembly, thread, &parts->call, (struct owner){0});
	thread->account->between_ns -= (int64_t)parts->call.cpu_ns;
	thread->account->shared_ns += parts->call.cpu_ns;
	thread_turn_to(assembly, thread, (struct owner){0});
	pass_on(assembly, thread, wait, (struct owner){0}, true);
}

static void take_busy_wait(struct assembly *assembly, struct thread *thread, const struct wait_event *wait,
			   const struct slice_parts *parts)
{
	struct owner owner = thread_owner(thread);

	/* After its reply a request still has its writes to a log, but not the thread's waits for other things. */
	const bool outlasts = owner.work && owner.work->ended &&
			      (owner.inferred || wait->kind != WAIT_BUSY || wait->waker.kind == WAKER_TIMER) &&
			      owner.work->ending != EXCHANGE_ONE_WAY;

	if (owner.work || !thread->uses_sockets)
		thread_charge(assembly, thread, &parts->before, owner);
	if (outlasts && !thread->named)
		thread_turn_to(assembly, thread, (struct owner){0});
	/* A busy worker may have taken its next job from a queue unseen. Its reply will show whose that was. */
	if (thread->uses_sockets && (!owner.work || outlasts))
		thread_keep_work(assembly, thread, owner.work ? parts->call.began : parts->before.began);
	if (!owner.work && thread->uses_sockets)
		thread_charge(assembly, thread, &parts->before, thread_owner(thread));
	owner = thread_owner(thread);
	thread_charge(assembly, thread, &parts->call, owner);
	pass_on(assembly, thread, wait, owner, false);
}

/* Go's scheduler waits for nobody's sake, and a goroutine that keeps its thread while it waits does so for its own. */
static void take_wait_in_go(struct assembly *assembly, struct thread *thread, const struct wait_event *wait,
			    const struct slice_parts *parts)
{
	const struct thread *waker = wait->waker.process == thread->who.process ? waker_of(assembly, wait) : NULL;

	if (thread->goroutine) {
		thread_charge_all(assembly, thread, *parts);
		pass_on(assembly, thread, wait, thread_owner(thread), false);
		return;
	}
	thread_charge(assembly, thread, &parts->before, thread_owner(thread));
	thread_charge(assembly, thread, &parts->call, (struct owner){0});
	thread_turn_to(assembly, thread, (struct owner){0});
	thread->ready_at_idle = thread->reading.ready_ns - parts->call.ready_ns;
	if (wait->weight)
		waits_advise_on_stacks(assembly, wait->place, false);
	if (wait->began)
		thread->woken_for = waker ? thread_owner_at(waker, wait->waker.time).work : (struct work_ref){0};
}

/* A helper that wakes another thread for its request has been waited for. */
static void note_waker(struct assembly *assembly, const struct wait_event *wait)
{
	const struct thread *waker = waker_of(assembly, wait);
	struct work *work = waker ? work_at(thread_owner_at(waker, wait->waker.time).work) : NULL;

	if (work)
		work_depends_on(work, waker->who.tid);
}

__attribute__((flatten)) void waits_take(struct assembly *assembly, const struct wait_event *wait)
{
	struct thread *thread = thread_of(assembly, &wait->slice.event.who);
	struct slice_parts parts;

	thread_end_slice(thread, &wait->slice, &parts);
	parts.call.asleep = wait->began;
	thread->sent_last = false;
	note_waker(assembly, wait);
	if (thread->named && thread->named->ended) {
		thread_charge(assembly, thread, &parts.before, thread_owner(thread));
		parts.before = (struct slice){parts.call.began, .ended = parts.call.began};
		work_replace(assembly, &thread->named, NULL);
	}
	if (!thread->named && thread->runs_go) {
		take_wait_in_go(assembly, thread, wait, &parts);
	} else if (!thread->named && wait->kind == WAIT_SYNC && thread->unanswered > 1) {
		take_shared_wait(assembly, thread, wait, &parts);
	} else if (!thread->named && is_idle(thread, wait, thread_owner(thread))) {
		thread->round++;
		take_idle_wait(assembly, thread, wait, &parts);
	} else {
		take_busy_wait(assembly, thread, wait, &parts);
	}
}

void waits_take_delay(struct assembly *assembly, const struct delay_event *delay)
{
	struct thread *thread = thread_of(assembly, &delay->event.who);
	const struct cpu_holder *held = &delay->holder;
	const struct thread *holder = held->tid ? thread_find(assembly, held->process, held->tid) : NULL;
	const uint64_t since = delay->event.time - delay->elapsed_ns;
	struct circumstances circumstances =
		circumstances_of(thread, holder, ((held->from > since ? held->from : since) + held->to) / 2);

	/* Between requests it may be why the next one was not read sooner. */
	circumstances.only_in_entries = false;
	pending_add(assembly, &thread->pending, &delay->event, &circumstances);
}

void waits_note_timer(struct assembly *assembly, const struct thread *thread, struct work *request, uint64_t woke)
{
	if (woke < request->touched + SHORTEST_TIMER_NS || awaits_take_timer(thread, request))
		return;
	const struct wait_event wait = {
		.slice.event = {EVENT_WAIT, EVENT_OF_SERVER, .size = sizeof wait, .time = woke, .who = thread->who},
		.waker = {.time = woke, .kind = WAKER_TIMER},
		.began = request->touched,
		.blocked_ns = woke - request->touched,
		.weight = 1,
		.macro = NO_MACRO,
	};

	pending_pass(assembly, &wait.slice.event, (struct owner){request, true},
		     &(struct circumstances){.claim = {.aside = true, .reason = "timer"}});
}
