/*
 * Follows asyncio's tasks. Nothing shows which request a task was started for, but its reply does. So the work of a
 * kind of task that has been seen to reply is kept apart, unclaimed, until it replies. So is that of a task that
 * another awaits, until that one does. Under uvloop a task shows its socket instead. Other tasks are left to the rules
 * for any event loop.
 */
#pragma once

#include "bpf/abi/tasks.h"
#include "collectors/requests/state.h"

void tasks_take(struct assembly *assembly, const struct task_event *event);

static inline bool tasks_are_seen(const struct thread *thread)
{
	return thread->tasks.id || thread->awaits.is_watched;
}

/* The thread sends part of the reply to `request`, which gets the work that its present task has done for it. */
void tasks_answer(struct assembly *assembly, struct thread *thread, struct work *request);

/* Lets go of the work that has been claimed, or that has waited too long for a reply by `now`. */
void tasks_sweep(struct assembly *assembly, struct thread *thread, uint64_t now);

void tasks_forget(struct assembly *assembly, struct thread *thread);
