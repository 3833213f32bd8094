/* The rules for a change of task. */
#include "collectors/requests/tasks.h"

#include "collectors/requests/threads.h"
#include "collectors/requests/waits.h"

#include <string.h>

#define MOST_TURNS 2048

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

void tasks_release(struct assembly *assembly, struct tasks *tasks, uint64_t before)
{
	size_t kept = 0;

	vec_for_each (turn, &tasks->turns) {
		if (turn->work->claimant || turn->work->entry.event.time < before)
			work_release(assembly, turn->work);
		else
			tasks->turns.items[kept++] = *turn;
	}
	tasks->turns.count = kept;
	if (before == UINT64_MAX) {
		free(tasks->turns.items);
		memset(&tasks->turns, 0, sizeof tasks->turns);
	}
}

/* Has the thread work for its present task, which has been running since `since` at the earliest. */
static void begin_turn(struct assembly *assembly, struct thread *thread, uint64_t since)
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
		tasks_release(assembly, tasks, tasks->turns.items[MOST_TURNS / 4].work->entry.event.time + 1);
	*vec_add(&tasks->turns) = (struct task_turn){tasks->id, work};
	thread_turn_to(assembly, thread, (struct owner){work, true});
}

void tasks_take(struct assembly *assembly, const struct task_event *event)
{
	struct thread *thread = thread_of(assembly, &event->slice.event.who);
	struct slice_parts parts;

	thread->tasks.id = event->id;
	thread->tasks.kind = event->kind;
	if (!replies(&thread->tasks, event->kind))
		return;
	thread_end_slice(thread, &event->slice, &parts);
	parts.before.is_last = true;
	thread_charge(assembly, thread, &parts.before, thread->context->current);

	/* The change came somewhere in the second part. What a tick finds at work is likely to have worked for long. */
	const bool was_old = event->old_sampled && !event->sampled;

	if (was_old)
		thread_charge(assembly, thread, &parts.call, thread->context->current);
	begin_turn(assembly, thread, was_old ? parts.call.ended : parts.call.began);
	if (!was_old)
		thread_charge(assembly, thread, &parts.call, thread->context->current);
}

void tasks_answer(struct assembly *assembly, struct thread *thread, struct work *request)
{
	struct tasks *tasks = &thread->tasks;

	if (!tasks->id)
		return;
	if (!replies(tasks, tasks->kind))
		tasks->replying_kinds[tasks->learned++ % REPLYING_KINDS] = tasks->kind;

	size_t kept = 0;
	vec_for_each (turn, &tasks->turns) {
		struct work *work = turn->work;

		if (turn->task != tasks->id && !work->claimant) {
			tasks->turns.items[kept++] = *turn;
			continue;
		}
		/* A turn from before the request was of an earlier task, whose context had the same address. */
		if (!work->claimant && work->entry.event.time >= request->entry.event.time) {
			if (work->timer_woke)
				waits_note_timer(assembly, thread, request, work->timer_woke);
			thread_claim(assembly, thread, request, work);
		}
		work_release(assembly, work);
	}
	tasks->turns.count = kept;
}
