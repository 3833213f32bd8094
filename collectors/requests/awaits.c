/* Fits the sightings of tasks to their requests' waits. */
#include "collectors/requests/awaits.h"

#include "formats/base/clock.h"

#include <string.h>

#define MOST_HELD 256
#define LONGEST_HOLD_NS NS_PER_SECOND /* after its request has ended */

struct held_wait {
	struct wait_event wait;
	struct circumstances circumstances;
	struct work *request;		 /* held */
	const struct await_stack *stack; /* by the times of the searches alone; or NULL */
};

struct search {
	struct sightings *sightings;
	uint64_t process;
	struct search_times times;
};

void awaits_watch(struct assembly *assembly, struct thread *thread)
{
	if (!thread->awaits.is_watched)
		LIST_INSERT_HEAD(&assembly->task_threads, thread, awaits.watched);
	thread->awaits.is_watched = true;
}

static struct wait_event time_aside(const struct thread *thread, uint64_t from, uint64_t to)
{
	return (struct wait_event){
		.slice.event = {EVENT_WAIT, EVENT_OF_SERVER, .time = to, .who = thread->who},
		.waker.time = to,
		.began = from,
		.blocked_ns = to - from,
		.weight = 1,
		.macro = NO_MACRO,
	};
}

static void pass_on(struct assembly *assembly, struct held_wait held, const struct await_stack *stack)
{
	struct await_event event = {held.wait, stack};
	struct claim *claim = &held.circumstances.claim;

	event.wait.slice.event.flags |= EVENT_AWAITS;
	event.wait.slice.event.snapshot_at = 0;
	event.wait.slice.event.size = sizeof event;
	if (stack || held.wait.waker.kind == WAKER_TIMER)
		claim->reason = stack && !stack->sleeps ? "await" : "timer";
	if (claim->reason || !claim->aside)
		pending_pass(assembly, &event.wait.slice.event, (struct owner){held.request, claim->aside || stack},
			     &held.circumstances);
}

/* Delivers a held wait, and leaves a gap for close_gaps. */
static void release(struct assembly *assembly, struct held_wait *held, const struct await_stack *stack)
{
	pass_on(assembly, *held, stack);
	work_release(assembly, TAKE(held->request));
}

static void close_gaps(struct awaits *awaits)
{
	size_t kept = 0;

	vec_for_each (held, &awaits->held)
		if (held->request)
			awaits->held.items[kept++] = *held;
	awaits->held.count = kept;
}

static void release_all(struct assembly *assembly, struct awaits *awaits)
{
	vec_for_each (held, &awaits->held)
		release(assembly, held, held->stack);
	awaits->held.count = 0;
}

void awaits_forget(struct assembly *assembly, struct thread *thread)
{
	if (thread->awaits.is_watched)
		LIST_REMOVE(thread, awaits.watched);
	release_all(assembly, &thread->awaits);
	free(thread->awaits.held.items);
	thread->awaits = (struct awaits){0};
}

static void take_sighting(void *context, uint64_t task, const struct await_stack *stack)
{
	const struct search *search = context;

	sightings_add(search->sightings, search->process, search->times, task, stack);
}

static void search_for(struct assembly *assembly, struct thread *thread, uint64_t now)
{
	const struct assembly_setup *setup = &assembly->setup;
	struct awaits *awaits = &thread->awaits;
	struct search search = {&assembly->sightings, thread->who.process, {awaits->searched, now}};
	const bool has_searched =
		setup->search_tasks(setup->context, thread->who.pid, now,
				    thread->unanswered || awaits->held.count ? take_sighting : NULL, &search);

	awaits->searched = has_searched ? now : awaits->searched;
	vec_for_each (held, &awaits->held) {
		const uint64_t ended = held->wait.slice.event.time;

		if (has_searched && held->wait.began < search.times.previous && search.times.previous < ended)
			held->stack =
				sightings_just_left(search.sightings, search.process, search.times, held->wait.began);
		if (held->request->ended && (has_searched || ended + LONGEST_HOLD_NS < now))
			release(assembly, held, held->stack);
	}
	close_gaps(awaits);
}

void awaits_search(struct assembly *assembly, uint64_t now)
{
	for (struct thread *thread = LIST_FIRST(&assembly->task_threads); thread;
	     thread = LIST_NEXT(thread, awaits.watched))
		search_for(assembly, thread, now);
}

bool awaits_report(struct assembly *assembly, const struct thread *thread, uint64_t task, struct work *request,
		   uint64_t from, uint64_t to)
{
	const struct sighting_list seen = sightings_between(&assembly->sightings, thread->who.process, task, from, to);

	for (size_t i = 0; i < seen.count; i++) {
		const struct sighting *at = &seen.items[i];

		if (i + 1 < seen.count && at[1].stack == at->stack)
			continue;
		/* A turn with no system call in it lay between the two places, unseen. */
		const uint64_t until = i + 1 < seen.count ? at->time + (at[1].time - at->time) / 2 : to;

		pass_on(assembly,
			(struct held_wait){time_aside(thread, from, until), {.claim.aside = true}, request, NULL},
			at->stack);
		from = until;
	}
	return seen.count;
}

void awaits_hold(struct assembly *assembly, struct thread *thread, const struct wait_event *wait, struct work *request,
		 const struct circumstances *circumstances)
{
	if (thread->awaits.held.count == MOST_HELD)
		release_all(assembly, &thread->awaits);
	struct held_wait *held = vec_add(&thread->awaits.held);

	/* The event of a wait that has no stack may end early. */
	memcpy(&held->wait, wait, least_of(wait->slice.event.size, sizeof *wait));
	held->circumstances = *circumstances;
	held->request = work_hold(request);
}

void awaits_answer(struct assembly *assembly, struct thread *thread, struct work *request)
{
	struct awaits *awaits = &thread->awaits;

	if (!thread->tasks.id) {
		struct wait_event wait = time_aside(thread, request->touched, awaits->woke);

		wait.slice.event.size = sizeof wait;
		if (request->touched < awaits->searched && awaits->searched < awaits->woke)
			awaits_hold(assembly, thread, &wait, request, &(struct circumstances){.claim.aside = true});
		return;
	}
	vec_for_each (held, &awaits->held) {
		const struct sighting_list seen =
			sightings_between(&assembly->sightings, thread->who.process, thread->tasks.id, held->wait.began,
					  held->wait.slice.event.time);

		if (held->request == request)
			release(assembly, held, seen.count ? seen.items[seen.count - 1].stack : NULL);
	}
	close_gaps(awaits);
}

bool awaits_take_timer(const struct thread *thread, const struct work *request)
{
	const struct awaits *awaits = &thread->awaits;
	struct held_wait *last = awaits->held.count ? &awaits->held.items[awaits->held.count - 1] : NULL;

	if (!last || last->request != request || last->wait.began != request->touched)
		return false;
	last->wait.waker.kind = WAKER_TIMER;
	return true;
}
