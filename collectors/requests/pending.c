/* The lists of events that wait for their owners. */
#include "collectors/requests/pending.h"

#include "bpf/abi/ea.h"
#include "collectors/requests/threads.h"
#include "formats/base/clock.h"

#include <string.h>

/* A stack must be unwound while the collector still knows what its process had mapped. */
#define LONGEST_HOLD_NS (250 * NS_PER_MS)
#define MOST_HELD_BYTES (24 << 20)
/* Unclaimed work keeps events that have no stack for as long as it lasts, up to this many. */
#define MOST_OLD_EVENTS 256

struct pending_event {
	struct pending_event *next;
	struct circumstances circumstances;
	struct event event; /* and all that follows it */
};

static void append(struct assembly *assembly, struct pending_list *list, struct pending_event *held)
{
	held->next = NULL;
	if (list->first) {
		list->last->next = held;
	} else {
		list->first = held;
		LIST_INSERT_HEAD(&assembly->holding, list, others);
	}
	list->last = held;
	list->count++;
}

/* Empties the list, and returns what it had. */
static struct pending_event *take_all(struct pending_list *list)
{
	if (list->first)
		LIST_REMOVE(list, others);
	list->count = 0;
	return TAKE(list->first);
}

static void deliver(struct assembly *assembly, const struct event *event, struct owner owner,
		    const struct circumstances *circumstances)
{
	const struct work *other = work_at(circumstances->other);
	struct claim claim = circumstances->claim;

	if (other && !other->unclaimed)
		claim.other_entry = other->id;
	claim.entry_weight = 1;
	if (owner.work) {
		claim.label = &owner.work->label;
		claim.entry = owner.work->id;
		claim.entry_weight = owner.work->entry.weight;
		claim.inferred |= owner.inferred;
	}
	if (owner.work || !circumstances->only_in_entries)
		assembly->setup.deliver(assembly->setup.context, event, &claim);
}

/* EA keeps steps for long, and so wants their entry in the event itself. */
static void mark_step(struct step_event *step, const struct work *work)
{
	if (step->event.entry != ENTRY_UNDECIDED)
		return;
	step->event.entry = work ? work->id : 0;
	if (!work)
		return;
	step->entry_kind = work->entry.kind;
	/* A read that waited for its request is part of it only from then on. */
	if (step->began && step->began < work->entry.event.time)
		step->began = least_of(work->entry.event.time, step->event.time);
}

static void hand_to(struct assembly *assembly, struct pending_event *held, struct owner owner)
{
	const struct work *work = owner.work;

	if (work && work->unclaimed) {
		append(assembly, &owner.work->pending, held);
		return;
	}
	if (work && work->ended && held->event.time > work->entry.done &&
	    (owner.inferred || work->entry.kind != ENTRY_REQUEST))
		owner.work = NULL;
	if (held->event.type == EVENT_STEP)
		mark_step((struct step_event *)&held->event, owner.work);
	deliver(assembly, &held->event, owner, &held->circumstances);
	assembly->pending_bytes -= held->event.size;
	free(held);
}

void pending_release(struct assembly *assembly, struct pending_list *list, struct owner owner, uint64_t until)
{
	struct pending_event *held = take_all(list), *next;

	owner.work = work_resolve(owner.work);
	/* Once one stays, so do those after it: a step's call and its return must not pass each other. */
	for (; held && held->event.time < until; held = next) {
		next = held->next;
		hand_to(assembly, held, owner);
	}
	for (; held; held = next) {
		next = held->next;
		append(assembly, list, held);
	}
}

void pending_add(struct assembly *assembly, struct pending_list *list, const struct event *event,
		 const struct circumstances *circumstances)
{
	struct pending_event *held = xrealloc(NULL, 1, offsetof(struct pending_event, event) + event->size);

	held->circumstances = circumstances ? *circumstances : (struct circumstances){0};
	memcpy((char *)held + offsetof(struct pending_event, event), event, event->size);
	assembly->pending_bytes += event->size;
	append(assembly, list, held);
	if (assembly->pending_bytes > MOST_HELD_BYTES)
		pending_expire(assembly, UINT64_MAX);
}

void pending_pass(struct assembly *assembly, const struct event *event, struct owner owner,
		  const struct circumstances *circumstances)
{
	owner.work = work_resolve(owner.work);
	if (owner.work && owner.work->unclaimed)
		pending_add(assembly, &owner.work->pending, event, circumstances);
	else
		deliver(assembly, event, owner, circumstances);
}

static void expire_unclaimed(struct assembly *assembly, struct pending_list *list, uint64_t before, bool all)
{
	struct pending_event *const last = list->last, *next;
	size_t left = list->count;
	struct pending_event *held = take_all(list);

	for (; held && (all || held->event.time < before); held = next, left--) {
		const bool may_stay =
			held->event.type == EVENT_CALL || (held->event.type == EVENT_WAIT && !held->event.snapshot_at);

		next = held->next;
		if (!all && may_stay && left <= MOST_OLD_EVENTS)
			append(assembly, list, held);
		else
			hand_to(assembly, held, (struct owner){0});
	}
	if (!held)
		return;
	/* The rest are younger, and may be very many, so they go back in one piece. */
	next = held->next;
	append(assembly, list, held);
	held->next = next;
	list->last = last;
	list->count += left - 1;
}

void pending_expire(struct assembly *assembly, uint64_t now)
{
	const uint64_t before = excess_of(now, LONGEST_HOLD_NS);

	/* A list that is still in use afterwards goes to the head, and so is not met again. */
	for (struct pending_list *list = LIST_FIRST(&assembly->holding), *next; list; list = next) {
		next = LIST_NEXT(list, others);
		if (list->first->event.time >= before)
			continue;
		if (!list->thread) {
			expire_unclaimed(assembly, list, before, now == UINT64_MAX);
			continue;
		}
		const struct owner owner = thread_owner(list->thread);

		pending_release(assembly, list, owner.work && !owner.work->unclaimed ? owner : (struct owner){0},
				before);
	}
}
