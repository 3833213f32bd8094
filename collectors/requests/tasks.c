/* The rules for a change of task. */
#include "collectors/requests/tasks.h"

#include "collectors/requests/awaits.h"
#include "collectors/requests/connections.h"
#include "collectors/requests/threads.h"
#include "collectors/requests/waits.h"
#include "formats/base/clock.h"

#include <string.h>

#define MOST_TURNS 2048
#define LONGEST_TASK_NS (60 * NS_PER_SECOND) /* earlier work of a task that has yet to reply is between requests */

static bool replies(const struct tasks *tasks, uint64_t kind)
{
	for (size_t i = 0; kind && i < REPLYING_KINDS; i++)
		if (tasks->replying_kinds[i] == kind)
			return true;
	return false;
}

static const struct task_turn *turn_of(const struct tasks *tasks, const struct work *work)
{
	for (size_t i = tasks->turns.count; i--;)
		if (tasks->turns.items[i].work == work)
			return &tasks->turns.items[i];
	return NULL;
}

static void release_turns(struct assembly *assembly, struct tasks *tasks, uint64_t before)
{
	size_t kept = 0;

	vec_for_each (turn, &tasks->turns) {
		if (turn->work->claimant || turn->work->entry.event.time < before)
			work_release(assembly, turn->work);
		else
			tasks->turns.items[kept++] = *turn;
	}
	tasks->turns.count = kept;
}

void tasks_sweep(struct assembly *assembly, struct thread *thread, uint64_t now)
{
	release_turns(assembly, &thread->tasks, excess_of(now, LONGEST_TASK_NS));
}

void tasks_forget(struct assembly *assembly, struct thread *thread)
{
	release_turns(assembly, &thread->tasks, UINT64_MAX);
	free(thread->tasks.turns.items);
	thread->tasks = (struct tasks){0};
	awaits_forget(assembly, thread);
}

/* Has the thread work for its present task, which has been running since `since` at the earliest. */
static void begin_turn(struct assembly *assembly, struct thread *thread, const struct task_event *event, uint64_t since)
{
	struct tasks *tasks = &thread->tasks;
	struct work *work = work_resolve(thread->context->current.work);
	const struct task_turn *known = work && work->unclaimed ? turn_of(tasks, work) : NULL;

	/* With no other request to mistake it for, its samples need not wait for the reply. */
	if ((work_is_open(work) && work->reader == thread && thread->unanswered == 1) ||
	    (known && known->task == tasks->id))
		return;
	/* Unclaimed work that is no task's, such as a timer's callback or a child's last step, led up to this turn. */
	work = work && work->unclaimed && !known ? work_hold(work)
						 : work_begin_unclaimed(assembly, &thread->who, since);
	if (tasks->turns.count >= MOST_TURNS)
		release_turns(assembly, tasks, tasks->turns.items[MOST_TURNS / 4].work->entry.event.time + 1);
	struct task_turn *turn = vec_add(&tasks->turns);

	*turn = (struct task_turn){tasks->id, .woke = thread->awaits.woke, .work = work};
	memcpy(turn->ancestors, event->ancestors, sizeof turn->ancestors);
	thread_turn_to(assembly, thread, (struct owner){work, true});
}

static bool is_for(const struct task_turn *turn, uint64_t task)
{
	for (size_t i = 0; i < TASK_ANCESTORS; i++)
		if (turn->ancestors[i] == task)
			return true;
	return turn->task == task;
}

/* Once its loop has woken for the last time, a task may be waiting only for its turn. */
static void note_wait_before(struct assembly *assembly, const struct thread *thread, const struct task_turn *turn,
			     struct work *request)
{
	if (!awaits_report(assembly, thread, turn->task, request, request->touched, turn->woke) &&
	    turn->work->timer_woke)
		waits_note_timer(assembly, thread, request, turn->work->timer_woke);
}

/* Gives the request the work that the thread's present task and its children have done for it. */
static void claim_turns(struct assembly *assembly, struct thread *thread, struct work *request)
{
	struct tasks *tasks = &thread->tasks;
	size_t kept = 0;

	vec_for_each (turn, &tasks->turns) {
		struct work *work = turn->work;

		if (!is_for(turn, tasks->id) && !work->claimant) {
			tasks->turns.items[kept++] = *turn;
			continue;
		}
		/* A turn from before the request was of an earlier task, whose context had the same address. */
		if (!work->claimant && work->entry.event.time >= request->entry.event.time) {
			note_wait_before(assembly, thread, turn, request);
			thread_claim(assembly, thread, request, work);
		}
		work_release(assembly, work);
	}
	tasks->turns.count = kept;
}

/* The one request that is under way on the socket; or NULL. */
static struct work *request_on(const struct assembly *assembly, uint64_t socket)
{
	const struct connection *connection = socket ? connection_at(assembly, socket) : NULL;
	struct work *request = connection && connection->open == 1 ? work_at(connection->latest) : NULL;

	return work_is_open(request) ? request : NULL;
}

void tasks_take(struct assembly *assembly, const struct task_event *event)
{
	struct thread *thread = thread_of(assembly, &event->slice.event.who);
	struct work *request = request_on(assembly, event->socket);
	struct slice_parts parts;

	/* The next reply would otherwise be taken for what this work led up to. */
	if (thread->tasks.showed_request && !request) {
		thread_end_slice(thread, &event->slice, &parts);
		thread_charge_all(assembly, thread, parts);
	}
	thread->tasks.showed_request = request;
	thread->tasks.id = event->id;
	thread->tasks.kind = event->kind;
	if (assembly->setup.search_tasks)
		awaits_watch(assembly, thread);
	if (!request && !replies(&thread->tasks, event->kind) && !(event->ancestors[0] && thread->tasks.learned))
		return;
	thread_end_slice(thread, &event->slice, &parts);
	parts.before.is_last = true;
	thread_charge(assembly, thread, &parts.before, thread->context->current);

	/* The change came somewhere in the second part. What a tick finds at work is likely to have worked for long. */
	const bool was_old = event->old_sampled && !event->sampled;

	if (was_old)
		thread_charge(assembly, thread, &parts.call, thread->context->current);
	begin_turn(assembly, thread, event, was_old ? parts.call.ended : parts.call.began);
	if (request) {
		awaits_answer(assembly, thread, request);
		claim_turns(assembly, thread, request);
	}
	if (!was_old)
		thread_charge(assembly, thread, &parts.call, thread->context->current);
}

void tasks_answer(struct assembly *assembly, struct thread *thread, struct work *request)
{
	struct tasks *tasks = &thread->tasks;

	if (thread->awaits.is_watched)
		awaits_answer(assembly, thread, request);
	if (!tasks->id)
		return;
	if (!replies(tasks, tasks->kind))
		tasks->replying_kinds[tasks->learned++ % REPLYING_KINDS] = tasks->kind;
	claim_turns(assembly, thread, request);
}
