/* The rules for a change of goroutine. */
#include "collectors/requests/switches.h"

#include "collectors/requests/pending.h"
#include "collectors/requests/unseen.h"
#include "formats/base/clock.h"

/* Goroutines that have nothing to do but come and go take no longer, so more is the work of others that went unseen. */
#define LONGEST_SWITCH_NS (200 * NS_PER_US)
/* A sample is stamped a little before its goroutine is looked at. */
#define SAMPLE_LEAD_NS (10 * NS_PER_US)

/* One of the two goroutines. */
struct side {
	struct goroutine *goroutine; /* NULL for the scheduler */
	struct owner owner;
	enum go_wait wait; /* that the old one has begun, or that the new one has ended */
};

struct change {
	struct assembly *assembly;
	struct thread *thread;
	const struct goroutine_event *event;
	struct side old, new;
	struct new_ids born;
	const struct goroutine *caller;
	bool is_newborn; /* the new one has not been seen before */
};

static bool has_work(const struct side *side)
{
	return side->owner.work && !side->owner.work->ended;
}

/* A thread's trace of the last goroutine that it ran stays, while that goes on elsewhere. */
static bool ran_elsewhere(const struct change *change, const struct goroutine *goroutine)
{
	const struct goroutine_event *event = change->event;
	const struct birth *birth = births_find(&change->assembly->births, change->thread->who.process, event->id);

	if (!(event->flags & GOROUTINE_GONE))
		return false;
	return (birth && birth->has_ended) ||
	       (goroutine && (goroutine->thread || goroutine->switches == event->gone_switches));
}

static void find_new(struct change *change)
{
	const uint64_t process = change->thread->who.process, id = change->event->id;
	struct goroutine *goroutine = goroutine_find(change->assembly, process, id);

	if (!id || ran_elsewhere(change, goroutine))
		return;
	if (goroutine && goroutine->thread)
		goroutine_detach(change->assembly, goroutine);
	change->is_newborn = !goroutine;
	change->new.goroutine = goroutine = goroutine ?: goroutine_add(change->assembly, process, id);
	if (!goroutine)
		return;
	const enum go_wait last_wait = change->event->last_wait;
	const bool was_for_mutex = last_wait == GO_WAIT_MUTEX || last_wait == GO_WAIT_SEMAPHORE;

	if (goroutine->was_handed_mutex && last_wait && !was_for_mutex)
		goroutine_waited_unseen(goroutine, last_wait);
	const bool is_alike = goroutine->wait == last_wait || (goroutine->wait == GO_WAIT_MUTEX && was_for_mutex);

	goroutine->of_pool = change->event->flags & GOROUTINE_OF_POOL;
	goroutine->is_unsure |= goroutine->wait && last_wait && goroutine->wait != GO_WAIT_RUNNABLE && !is_alike;
	if (change->is_newborn)
		goroutine->wait = last_wait;
	change->new.wait = goroutine->is_unsure &&last_wait ? last_wait : goroutine->wait;
	change->new.owner = goroutine_owner(goroutine);
	if (!has_work(&change->new))
		change->new.owner = (struct owner){0};
}

/* Notes that the ids which have gone are `creator`'s children, and gives it those that have begun without it. */
static void record_births(struct change *change, const struct side *creator)
{
	struct assembly *assembly = change->assembly;
	const uint64_t process = change->thread->who.process;

	for (size_t i = 0; i < ARRAY_SIZE(change->born.ranges); i++) {
		for (uint64_t id = change->born.ranges[i].first; id < change->born.ranges[i].end; id++) {
			struct work *stream = creator->goroutine ? goroutine_next_stream(creator->goroutine) : NULL;
			struct work *work = stream ?: creator->owner.work;
			struct birth *birth = births_add(&assembly->births, process, id);
			struct goroutine *child =
				work && !work->unclaimed ? goroutine_find(assembly, process, id) : NULL;

			birth->creator = creator->goroutine ? creator->goroutine->id : 0;
			birth->last_read = creator->goroutine ? creator->goroutine->context.last_read : 0;
			birth->time = change->thread->time;
			birth->work = work_refer(work);
			if (!child)
				unseen_add(assembly, &change->thread->who, id, work);
			if (!child || !child->orphan)
				continue;
			struct work *early = goroutine_owner(child).work;

			child->orphan = false;
			if (early && early->unclaimed) {
				thread_claim(assembly, change->thread, work, early);
				child->idle_wait = GO_WAIT_UNSEEN;
				goroutine_turn_to(assembly, child, (struct owner){work, true});
			}
		}
	}
	change->born = (struct new_ids){0};
}

/* What a goroutine that has not been seen before was started for. Returns false if nothing is known of its start. */
static bool inherit(struct change *change)
{
	struct assembly *assembly = change->assembly;
	const uint64_t process = change->thread->who.process, parent_id = change->event->parent;
	const struct goroutine *parent = goroutine_find(assembly, process, parent_id);
	const struct birth *birth = births_find(&assembly->births, process, change->event->id);
	const struct birth *parents_birth = parent ? NULL : births_find(&assembly->births, process, parent_id);
	const struct owner parents = parent ? goroutine_owner(parent) : (struct owner){0};

	/* Which of its parent's streams it is for shows only when the parent's thread reports. */
	if (!birth && parent && parent->streams_started < parent->streams.count)
		return false;
	if (birth && parent && birth->creator == parent_id)
		change->new.owner = (struct owner){work_at(birth->work), parents.inferred};
	else if (parents.work && !parents.work->ended)
		change->new.owner = parents;
	else if (parents_birth || birth)
		change->new.owner = (struct owner){work_at((parents_birth ?: birth)->work), true};
	change->new.goroutine->left_at = birth ? birth->time : 0;
	change->new.goroutine->context.parents_read = parent ? parent->context.last_read : birth ? birth->last_read : 0;
	return birth || parent || parents_birth;
}

/* A goroutine that is woken through a channel runs next on its waker's thread, or on one that is woken for it. */
static struct work *wakers_work(const struct change *change)
{
	if (change->new.wait != GO_WAIT_UNSEEN && !waits_for_goroutine(change->new.wait))
		return NULL;
	if (!change->old.goroutine)
		return work_at(change->thread->woken_for);
	return waits_for_goroutine(change->old.wait) ? change->old.owner.work : NULL;
}

/* The new goroutine takes up a piece of work, which is over when it waits again as it just has. */
static void take_as_worker(struct change *change, struct work *work)
{
	struct goroutine *goroutine = change->new.goroutine;

	change->new.owner = (struct owner){work, true};
	goroutine->idle_wait = change->new.wait == GO_WAIT_UNSEEN || change->new.wait == GO_WAIT_RUNNABLE
				       ? GO_WAIT_CHANNEL
				       : change->new.wait;
	goroutine->idle_place = goroutine->is_unsure || goroutine->wait == GO_WAIT_RUNNABLE ? 0 : goroutine->place;
	goroutine->wait = GO_WAIT_UNSEEN; /* that wait was not this work's */
}

static void find_work(struct change *change)
{
	struct assembly *assembly = change->assembly;
	struct goroutine *goroutine = change->new.goroutine;

	if (goroutine->of_pool) {
		change->caller = goroutine_find(assembly, goroutine->process, change->event->caller);
		change->new.owner = change->caller ? goroutine_owner(change->caller) : (struct owner){0};
		return;
	}
	if (change->event->flags & GOROUTINE_COLLECTS || change->new.owner.work)
		return;
	goroutine->idle_wait = GO_WAIT_UNSEEN;
	goroutine->orphan = change->is_newborn && !inherit(change);
	if (change->new.owner.work || (change->is_newborn && !goroutine->orphan))
		return;
	struct work *work = wakers_work(change);

	if (work_is_open(work) && !goroutines_hold_up(assembly, goroutine->process, work))
		take_as_worker(change, work);
}

/* A goroutine with no request may yet turn out to have worked for one. Returns the work that is held for that. */
static struct work *begin_unclaimed(struct change *change, const struct slice *slice)
{
	const struct goroutine *goroutine = change->new.goroutine;

	if (!goroutine || change->new.owner.work || change->event->flags & GOROUTINE_COLLECTS)
		return NULL;
	/* One that is seen in a call, just after the old one, has done too little for that to matter. */
	if (!goroutine->orphan && !(change->event->flags & (GOROUTINE_SAMPLED | GOROUTINE_GONE)) &&
	    (slice->cpu_ns <= LONGEST_SWITCH_NS || change->new.wait == GO_WAIT_NETWORK || has_work(&change->old)))
		return NULL;
	take_as_worker(change, work_begin_unclaimed(change->assembly, &change->thread->who, slice->began));
	return change->new.owner.work;
}

/* The old goroutine has finished work of no known request, and the new one was waiting for that: so it was its own. */
static void pass_work_on(struct change *change)
{
	struct work *done = change->old.owner.work, *request = change->new.owner.work;

	/* Whoever borrowed a connection of the pool waits in a select. */
	if (change->old.goroutine && change->old.goroutine->of_pool && change->new.wait != GO_WAIT_SELECT)
		return;
	if (done && done->unclaimed && work_is_open(request) && !change->is_newborn &&
	    waits_for_goroutine(change->new.wait) &&
	    (change->old.wait == GO_WAIT_ENDED || waits_for_goroutine(change->old.wait)) &&
	    done->entry.event.time >= change->new.goroutine->left_at) {
		thread_claim(change->assembly, change->thread, request, done);
		change->old.owner.work = request;
	}
}

enum share {
	TO_OLD,
	HALVED,
	TO_NEW,
	TO_NEITHER,
};

/* Whose is the time from the last sight of the old goroutine to the first of the new? Nothing shows the switch itself.
 */
static enum share share_of(const struct change *change, const struct slice *slice, bool *is_guess)
{
	const struct side *old = &change->old, *new = &change->new;
	const bool old_sampled = old->goroutine && old->goroutine->sampled_at + SAMPLE_LEAD_NS >= slice->began;
	const bool new_sampled = change->event->flags & GOROUTINE_SAMPLED;
	/* A goroutine begins and ends a wait for the network with a system call, in which it is seen. */
	const bool old_worked = old_sampled || (has_work(old) && old->wait != GO_WAIT_NETWORK);
	const bool new_worked = new_sampled || (has_work(new) && new->wait != GO_WAIT_NETWORK);

	*is_guess = old_worked && new_worked && old->owner.work != new->owner.work;
	if (!new->goroutine)
		return TO_OLD;
	if (old_worked && new_worked)
		return old_sampled && !new_sampled ? HALVED : TO_NEW;
	if (old_worked || new_worked)
		return old_worked ? TO_OLD : TO_NEW;
	if (slice->cpu_ns > LONGEST_SWITCH_NS)
		return TO_NEITHER;
	return has_work(new) ? TO_NEW : TO_OLD;
}

/* Cuts the later part off a slice that has nothing but times. */
static struct slice split(struct slice *slice, enum share share)
{
	const uint64_t halves = share == TO_OLD ? 0 : share == HALVED ? 1 : 2;
	struct slice later = {
		.ended = slice->ended,
		.cpu_ns = slice->cpu_ns * halves / 2,
		.ready_ns = slice->ready_ns * halves / 2,
		.missed_macros = slice->missed_macros,
		.is_last = slice->is_last,
	};

	later.began = slice->ended -= slice_length(slice) * halves / 2;
	slice->cpu_ns -= later.cpu_ns;
	slice->ready_ns -= later.ready_ns;
	return later;
}

static struct owner as_guess(struct owner owner, bool is_guess)
{
	return (struct owner){owner.work, owner.inferred || is_guess};
}

static void take_change(struct change *change, struct slice_parts *parts)
{
	struct assembly *assembly = change->assembly;
	struct thread *thread = change->thread;
	bool is_guess;

	find_new(change);
	if (change->is_newborn && new_ids_hold(&change->born, change->event->id))
		record_births(change, &change->old);
	if (change->new.goroutine)
		find_work(change);
	struct work *unclaimed = begin_unclaimed(change, &parts->call);

	pass_work_on(change);
	const enum share share = share_of(change, &parts->call, &is_guess);
	const struct slice later = split(&parts->call, share);
	struct work *old_work = work_hold(change->old.owner.work), *new_work = work_hold(change->new.owner.work);

	record_births(change, share == TO_NEW && !has_work(&change->old) ? &change->new : &change->old);
	thread_charge(assembly, thread, &parts->call, as_guess(change->old.owner, is_guess));
	if (change->old.goroutine && may_run_unseen(change->old.wait))
		unseen_add(assembly, &thread->who, change->old.goroutine->id, old_work);
	if (change->old.goroutine)
		goroutine_park(assembly, change->old.goroutine, change->event, later.began);
	thread_turn_to(assembly, thread, (struct owner){0});
	if (change->new.goroutine) {
		goroutine_turn_to(assembly, change->new.goroutine, change->new.owner);
		goroutine_resume(
			assembly, change->new.goroutine, thread, share == TO_NEITHER ? later.ended : later.began,
			goroutine_find(assembly, thread->who.process, change->caller ? change->event->caller : 0));
		thread->woken_for = (struct work_ref){0};
	}
	thread_charge(assembly, thread, &later,
		      share == TO_NEITHER ? (struct owner){0} : as_guess(change->new.owner, is_guess));
	work_release(assembly, old_work);
	work_release(assembly, new_work);
	work_release(assembly, unclaimed);
}

/* The same goroutine has started others, or has come to show whose I/O it does. */
static void take_news(struct change *change, const struct slice_parts *parts)
{
	struct goroutine *goroutine = change->old.goroutine;
	const struct goroutine *caller = goroutine_find(change->assembly, goroutine->process, change->event->caller);

	record_births(change, &change->old);
	thread_charge(change->assembly, change->thread, &parts->call, change->old.owner);
	if (caller && goroutine_owner(caller).work)
		goroutine_turn_to(change->assembly, goroutine, goroutine_owner(caller));
}

void switches_take(struct assembly *assembly, const struct goroutine_event *event)
{
	struct thread *thread = thread_of(assembly, &event->slice.event.who);
	const struct owner current = thread->context->current;
	struct change change = {
		.assembly = assembly,
		.thread = thread,
		.event = event,
		.old = {thread->goroutine, {work_resolve(current.work), current.inferred}, event->wait},
		.born = births_advance(&assembly->births, thread->who.process, event->processor, event->ids),
	};
	struct slice_parts parts;

	if (!thread->runs_go)
		assembly->setup.deliver(
			assembly->setup.context,
			&(struct event){EVENT_GO_THREAD, .time = event->slice.event.time, .who = thread->who},
			&(struct claim){0});
	thread->runs_go = true;
	thread_end_slice(thread, &event->slice, &parts);
	/* Each sample and system call was a sight of the old goroutine, so all that is counted or pending is its own.
	 */
	parts.before.is_last = true;
	thread_charge(assembly, thread, &parts.before, change.old.owner);
	if (change.old.goroutine && change.old.goroutine->id == event->id)
		take_news(&change, &parts);
	else
		take_change(&change, &parts);
}
