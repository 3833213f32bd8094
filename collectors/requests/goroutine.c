/* Keeps goroutines by id, and turns the time that a request had none on a thread into a wait. */
#include "collectors/requests/goroutine.h"

#include "collectors/requests/connections.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/unseen.h"
#include "collectors/requests/waits.h"
#include "formats/base/clock.h"

#include <string.h>

#define MOST_GOROUTINES (1 << 17)
#define FORGOTTEN_AFTER_NS (2 * NS_PER_SECOND)
/* As for threads, every wait this long goes on the tape, and a shorter one has a chance in proportion. */
#define LONG_WAIT_NS NS_PER_MS
#define SHORTEST_WAIT_NS (20 * NS_PER_US)

#define NOTE_TOO_MANY "Too many goroutines were alive at once, so the work of some is between requests."

struct goroutine_key {
	uint64_t process, id;
};

struct goroutine *goroutine_find(struct assembly *assembly, uint64_t process, uint64_t id)
{
	const struct goroutine_key key = {process, id};

	return id ? map_find(&assembly->goroutines, &key, sizeof key) : NULL;
}

struct goroutine *goroutine_add(struct assembly *assembly, uint64_t process, uint64_t id)
{
	const struct goroutine_key key = {process, id};

	if (map_count(&assembly->goroutines) >= MOST_GOROUTINES) {
		assembly->setup.note(assembly->setup.context, NOTE_TOO_MANY);
		return NULL;
	}
	struct goroutine *goroutine = map_get(&assembly->goroutines, &key, sizeof key, sizeof *goroutine, NULL);

	goroutine->process = process;
	goroutine->id = id;
	return goroutine;
}

struct owner goroutine_owner(const struct goroutine *goroutine)
{
	const struct owner *current = &goroutine->context.current;

	return (struct owner){work_resolve(current->work) ?: work_at(goroutine->request), current->inferred};
}

void goroutine_turn_to(struct assembly *assembly, struct goroutine *goroutine, struct owner owner)
{
	const bool holds = goroutine->thread || (owner.work && owner.work->unclaimed);

	goroutine->request = work_refer(holds ? NULL : owner.work);
	goroutine->context.current.inferred = owner.inferred;
	work_replace(assembly, &goroutine->context.current.work, holds ? owner.work : NULL);
}

void goroutine_has_read(const struct assembly *assembly, struct goroutine *goroutine)
{
	goroutine->idle_wait = GO_WAIT_UNSEEN;
	goroutine->streams.count = goroutine->streams_started = 0;
	for_each_touched (request, assembly)
		if (request->just_begun && touches_several(assembly))
			*vec_add(&goroutine->streams) = work_refer(request);
}

struct work *goroutine_next_stream(struct goroutine *goroutine)
{
	return goroutine->streams_started < goroutine->streams.count
		       ? work_at(goroutine->streams.items[goroutine->streams_started++])
		       : NULL;
}

static const char *reason_of(enum go_wait wait)
{
	static const char *const reasons[] = {
		[GO_WAIT_RUNNABLE] = "run queue", [GO_WAIT_SLEEP] = "sleep",
		[GO_WAIT_NETWORK] = "network",	  [GO_WAIT_CHANNEL] = "channel",
		[GO_WAIT_SELECT] = "select",	  [GO_WAIT_CONDITION] = "condition",
		[GO_WAIT_GROUP] = "wait group",	  [GO_WAIT_SEMAPHORE] = "semaphore",
		[GO_WAIT_MUTEX] = "mutex",	  [GO_WAIT_GARBAGE_COLLECTION] = "garbage collection",
	};

	return wait < ARRAY_SIZE(reasons) && reasons[wait] ? reasons[wait] : "parked";
}

bool goroutines_run_for(const struct assembly *assembly, const struct work *request)
{
	const struct goroutine *goroutine;

	for (goroutine = LIST_FIRST(&assembly->running_goroutines); goroutine;
	     goroutine = LIST_NEXT(goroutine, running))
		if (work_resolve(goroutine->context.current.work) == request)
			return true;
	return false;
}

/*
 * Several goroutines of a request may be parked at once. The one that runs first is the one that it waited for, so each
 * moment has one wait, and the waits add up.
 */
static bool draw_wait(const struct assembly *assembly, struct owner owner, const struct goroutine *parked,
		      enum go_wait reason, const struct thread *thread, uint64_t time, struct parked_event *event)
{
	const uint64_t began = owner.work->touched > parked->left_at ? owner.work->touched : parked->left_at;
	const uint64_t waited_ns = excess_of(time, began);

	if (reason == GO_WAIT_UNSEEN || waited_ns < SHORTEST_WAIT_NS)
		return false;
	const uint32_t weight = (uint32_t)((LONG_WAIT_NS + waited_ns - 1) / waited_ns);

	if ((weight > 1 && random() % weight) || goroutines_run_for(assembly, owner.work))
		return false;
	*event = (struct parked_event){
		.wait = {.slice.event = {EVENT_WAIT, EVENT_OF_SERVER | EVENT_PARKED, .size = sizeof *event,
					 .time = time, .who = thread->who},
			 .waker = {.time = time, .kind = reason == GO_WAIT_SLEEP ? WAKER_TIMER : WAKER_UNKNOWN},
			 .began = began,
			 .blocked_ns = waited_ns,
			 .weight = weight,
			 .macro = NO_MACRO},
	};
	if (parked->stack)
		event->stack = *parked->stack;
	return true;
}

static void end_wait(struct assembly *assembly, struct owner owner, const struct goroutine *parked, enum go_wait reason,
		     const struct thread *thread, uint64_t time)
{
	struct parked_event event;

	if (draw_wait(assembly, owner, parked, reason, thread, time, &event))
		pending_pass(assembly, &event.wait.slice.event, owner,
			     &(struct circumstances){.claim = {.aside = true, .reason = reason_of(reason)}});
}

/* The goroutine that the request last had parked, if nothing has been seen of it since. */
static const struct goroutine *parked_for(struct assembly *assembly, uint64_t process, const struct work *request)
{
	const struct goroutine *parked = goroutine_find(assembly, process, request->parked_id);

	return parked && !parked->thread && goroutine_owner(parked).work == request ? parked : NULL;
}

/* Whether a wait is the end of a chain, and is not for some other goroutine's news. */
static bool is_root(enum go_wait wait)
{
	return wait == GO_WAIT_SLEEP || wait == GO_WAIT_MUTEX || wait == GO_WAIT_GARBAGE_COLLECTION;
}

bool goroutines_hold_up(struct assembly *assembly, uint64_t process, const struct work *request)
{
	const struct goroutine *parked = parked_for(assembly, process, request);

	return parked && is_root(parked->wait);
}

static void end_own_wait(struct assembly *assembly, struct owner owner, const struct goroutine *goroutine,
			 const struct thread *thread, uint64_t time)
{
	const bool may_yield = may_run_unseen(goroutine->wait) || owner.inferred;
	const struct goroutine *other = may_yield ? parked_for(assembly, goroutine->process, owner.work) : NULL;

	/* A child that wakes, hands its result over and ends makes no system call, and so is not seen again. */
	if (other && other != goroutine && is_root(other->wait))
		end_wait(assembly, (struct owner){owner.work, true}, other, other->wait, thread, time);
	else
		end_wait(assembly, (struct owner){owner.work, owner.inferred || goroutine->is_unsure}, goroutine,
			 goroutine->wait, thread, time);
}

void goroutine_has_answered(struct assembly *assembly, const struct thread *thread, uint64_t since)
{
	const struct work *own = goroutine_owner(thread->goroutine).work;

	for_each_touched (request, assembly) {
		const struct goroutine *parked =
			request == own ? NULL : parked_for(assembly, thread->who.process, request);

		if (!parked)
			continue;
		end_wait(assembly, (struct owner){request, true}, parked, parked->wait, thread,
			 own && own->unclaimed ? own->entry.event.time : since);
		request->parked_id = 0;
	}
}

void goroutine_resume(struct assembly *assembly, struct goroutine *goroutine, struct thread *thread, uint64_t time,
		      const struct goroutine *caller)
{
	const struct owner owner = goroutine_owner(goroutine);

	/* A pool's goroutine has only the library's frames, and its caller has the application's. */
	if (work_is_open(owner.work) && caller && !caller->thread)
		end_wait(assembly, owner, caller, GO_WAIT_NETWORK, thread, time);
	else if (work_is_open(owner.work))
		end_own_wait(assembly, owner, goroutine, thread, time);
	goroutine->thread = thread;
	goroutine->wait = GO_WAIT_UNSEEN;
	goroutine->was_handed_mutex = false;
	thread->goroutine = goroutine;
	thread->context = &goroutine->context;
	LIST_INSERT_HEAD(&assembly->running_goroutines, goroutine, running);
	goroutine_turn_to(assembly, goroutine, owner);
}

static void take_off_thread(struct goroutine *goroutine)
{
	struct thread *thread = TAKE(goroutine->thread);

	LIST_REMOVE(goroutine, running);
	thread->goroutine = NULL;
	thread->context = &thread->own;
}

void goroutine_detach(struct assembly *assembly, struct goroutine *goroutine)
{
	const struct owner owner = goroutine_owner(goroutine);
	struct thread *thread = goroutine->thread;

	take_off_thread(goroutine);
	thread_turn_to(assembly, thread, owner);
	goroutine->left_at = thread->time;
	goroutine_turn_to(assembly, goroutine, owner);
}

static void forget(struct assembly *assembly, struct goroutine *goroutine)
{
	if (goroutine->thread)
		take_off_thread(goroutine);
	work_replace(assembly, &goroutine->context.current.work, NULL);
	free(goroutine->streams.items);
	free(goroutine->stack);
	map_remove(&assembly->goroutines, goroutine);
}

/* Where requests share a connection, its own goroutines read and write for each in turn. */
static bool serves_connection(const struct assembly *assembly, const struct context *context)
{
	const bool wrote_last = context->last_written_at > context->last_read_at;
	const struct connection *connection =
		connection_at(assembly, wrote_last ? context->last_written : context->last_read);

	return connection && connection->accepted && conversation_needs_all_bytes(connection->conversation);
}

/* Whether it will still be working for the same when it runs again. */
static bool keeps_work(const struct assembly *assembly, const struct goroutine *goroutine, const struct work *work)
{
	const bool is_idle = goroutine->idle_place && goroutine->place ? goroutine->place == goroutine->idle_place
								       : goroutine->wait == goroutine->idle_wait;

	if (!work || work->ended)
		return false;
	if (goroutine->orphan && work->unclaimed)
		return true;
	if (goroutine->of_pool || (goroutine->idle_wait && is_idle))
		return false;
	return !serves_connection(assembly, &goroutine->context);
}

static void copy_stack(struct parked_stack *stack, const struct goroutine_event *event, size_t depth)
{
	stack->depth = (uint8_t)depth;
	stack->is_cut = event->flags & GOROUTINE_STACK_CUT;
	memcpy(stack->frames, event->frames, depth * sizeof *event->frames);
}

static void keep_stack(struct goroutine *goroutine, const struct goroutine_event *event, size_t depth)
{
	if (!goroutine->stack && !depth)
		return;
	goroutine->stack = goroutine->stack ?: xcalloc(1, sizeof *goroutine->stack);
	copy_stack(goroutine->stack, event, depth);
}

void goroutine_park(struct assembly *assembly, struct goroutine *goroutine, const struct goroutine_event *event,
		    uint64_t time)
{
	struct owner owner = goroutine_owner(goroutine);

	goroutine->wait = event->wait;
	goroutine->is_unsure = false;
	goroutine->place = event->place;
	goroutine->switches = event->switches;
	goroutine->left_at = time;
	if (goroutine->wait == GO_WAIT_ENDED) {
		births_add(&assembly->births, goroutine->process, goroutine->id)->has_ended = true;
		if (!goroutine->orphan || !owner.work || !owner.work->unclaimed) {
			forget(assembly, goroutine);
			return;
		}
	}
	if (!keeps_work(assembly, goroutine, owner.work))
		owner = (struct owner){0};
	/* A connection's goroutine may by chance have a request while it waits for the next. That is no call for
	 * stacks. */
	if (event->place && (!owner.work || owner.work->calls || goroutine->wait != GO_WAIT_NETWORK))
		waits_advise_on_stacks(assembly, event->place, owner.work);
	if (owner.work && goroutine->wait != GO_WAIT_NETWORK) {
		const struct goroutine *earlier = parked_for(assembly, goroutine->process, owner.work);

		if (!earlier || !is_root(earlier->wait) || is_root(goroutine->wait))
			owner.work->parked_id = goroutine->id;
	}
	if (!owner.work)
		goroutine->idle_wait = GO_WAIT_UNSEEN;
	keep_stack(goroutine, event, owner.work ? least_of(event->depth, GOROUTINE_FRAMES) : 0);
	take_off_thread(goroutine);
	goroutine_turn_to(assembly, goroutine, owner);
}

static void end_wait_for_mutex(struct assembly *assembly, struct owner owner, const struct goroutine *waiter,
			       const struct goroutine_event *handover)
{
	const struct thread *thread = thread_of(assembly, &handover->slice.event.who);
	const struct owner holder = thread_owner(thread);
	const bool is_another = holder.work && !holder.work->unclaimed && holder.work != owner.work;
	struct parked_event event;

	if (!draw_wait(assembly, owner, waiter, GO_WAIT_MUTEX, thread, handover->slice.event.time, &event))
		return;
	event.wait.waker.kind = WAKER_THREAD;
	event.wait.waker.tid = thread->who.tid;
	if (!is_another || holder.inferred)
		copy_stack(&event.waker_stack, handover, least_of(handover->depth, GOROUTINE_FRAMES));
	pending_pass(assembly, &event.wait.slice.event, owner,
		     &(struct circumstances){.claim = {.aside = true,
						       .reason = reason_of(GO_WAIT_MUTEX),
						       .other_entry = is_another ? holder.work->id : 0}});
}

void goroutine_hand_over(struct assembly *assembly, const struct goroutine_event *event)
{
	const struct who *who = &event->slice.event.who;
	struct goroutine *waiter = goroutine_find(assembly, who->process, event->id);

	if (!waiter || waiter->thread)
		return;
	const struct owner owner = goroutine_owner(waiter);
	const bool is_as_seen = waiter->wait == GO_WAIT_MUTEX && waiter->switches == event->switches;
	/* One that is woken can find that a newcomer has taken the mutex, and park again before it is seen. */
	const bool parked_again = waiter->was_handed_mutex && (uint8_t)(waiter->switches + 1) == event->switches;

	if (!is_as_seen && !parked_again)
		return;
	if (work_is_open(owner.work)) {
		end_wait_for_mutex(assembly,
				   (struct owner){owner.work, owner.inferred || waiter->is_unsure || parked_again},
				   waiter, event);
		unseen_add(assembly, who, waiter->id, owner.work);
	}
	waiter->wait = GO_WAIT_RUNNABLE;
	waiter->was_handed_mutex = true;
	waiter->switches = event->switches;
	waiter->left_at = event->slice.event.time;
}

void goroutine_waited_unseen(struct goroutine *goroutine, enum go_wait wait)
{
	free(TAKE(goroutine->stack));
	goroutine->wait = wait;
	goroutine->is_unsure = true;
	goroutine->was_handed_mutex = false;
}

void goroutine_add_parked(struct assembly *assembly, uint64_t process, const struct go_sighting *sighting,
			  struct work *request)
{
	struct goroutine *goroutine = goroutine_add(assembly, process, sighting->id);

	if (!goroutine || (goroutine->wait == sighting->wait && goroutine->switches == sighting->switches))
		return;
	free(goroutine->stack);
	goroutine->wait = sighting->wait;
	goroutine->switches = sighting->switches;
	const uint64_t quiet_since = request->touched;

	goroutine->left_at = goroutine->was_handed_mutex ? goroutine->left_at : quiet_since;
	goroutine->was_handed_mutex = false;
	goroutine->is_unsure = true;
	goroutine->stack = memcpy(xcalloc(1, sizeof *goroutine->stack), &sighting->stack, sizeof sighting->stack);
	if (goroutine_owner(goroutine).work != request)
		goroutine_turn_to(assembly, goroutine, (struct owner){request, true});
	if (is_root(sighting->wait) || !parked_for(assembly, process, request))
		request->parked_id = sighting->id;
}

void goroutines_sweep(struct assembly *assembly, uint64_t now)
{
	map_for_each (struct goroutine, goroutine, &assembly->goroutines) {
		const struct owner owner = goroutine_owner(goroutine);

		if (goroutine->thread)
			continue;
		if (goroutine->left_at + FORGOTTEN_AFTER_NS < now &&
		    (!owner.work || owner.work->ended || owner.work->unclaimed))
			forget(assembly, goroutine);
		else
			goroutine_turn_to(assembly, goroutine, owner); /* lets go of work that has been claimed */
	}
}

void goroutines_forget(struct assembly *assembly, uint64_t process)
{
	map_for_each (struct goroutine, goroutine, &assembly->goroutines)
		if (!process || goroutine->process == process)
			forget(assembly, goroutine);
	births_forget(&assembly->births, process);
}
