/* Looks at which asyncio task a thread runs, wherever a hook has stopped it anyway, and reports each change. */
#pragma once

#include "bpf/runtimes/python/tasks.bpf.h"
#include "bpf/runtimes/python/uvloop.bpf.h"
#include "bpf/task/slice.bpf.h"

/* A thread that merely sets context variables has a few changes of context, and an event loop has many. */
#define FEWEST_TURNS 8

static __always_inline void find_ancestors(const struct python_settings *python, __u64 state, struct task_event *event)
{
	__u64 *task = event->room;

	*task = python_running_task(python, state, event->room);
	if (!*task || python_context_of(python, *task) != event->id)
		return;
	uvloop_find_socket(python, task, &event->socket);
	for (int i = 0; i < TASK_ANCESTORS && !event->socket && python_find_parent(python, task); i++) {
		event->ancestors[i] = python_context_of(python, *task);
		uvloop_find_socket(python, task, &event->socket);
	}
}

/* Fills the task's part of the thread's event, if it has changed context since it was last looked at.
 */
GLOBAL find_asyncio_task(struct thread *thread)
{
	const struct python_settings *python = runtime_own_settings(bpf_get_current_task_btf(), RUNTIME_PYTHON);

	if (!thread)
		return false;
	struct task_thread *state = &thread->asyncio;
	struct task_event *event = &thread->task;
	const struct python_context *context = (const struct python_context *)event->room;

	if (python && (!state->state || state->asked_at))
		state->state = python_keyed_thread(python);
	state->asked_at = thread->used.wall_ns | 1;
	if (!python || !state->state ||
	    bpf_probe_read_user(event->room, sizeof *context, (void *)(state->state + python->layout.thread_context)) ||
	    context->changes < FEWEST_TURNS)
		return false;
	state->asked_at = 0;
	if (context->changes == state->turns)
		return false;
	state->turns = context->changes;
	event->id = context->address;
	event->kind = event->id ? python_outermost_coroutine(&python->layout, state->state, event->room) : 0;
	__builtin_memset(event->ancestors, 0, sizeof event->ancestors);
	event->socket = 0;
	if (event->kind)
		find_ancestors(python, state->state, event);
	else
		event->id = 0;
	return true;
}

GLOBAL report_asyncio_task(struct thread *thread, bool has_changed, bool sampled)
{
	if (!thread)
		return 0;
	struct task_thread *state = &thread->asyncio;
	struct task_event *event = &thread->task;

	event->slice.call = state->seen;
	event->old_sampled = state->sampled;
	event->sampled = state->sampled = sampled;
	take_instant(thread, &state->seen);
	if (!has_changed || !(event->id || state->id))
		return 0;
	slice_begin(&event->slice, EVENT_TASK, thread);
	event->slice.event.size = offsetof(struct task_event, room);
	if (bpf_ringbuf_output(&ring, event, offsetof(struct task_event, room), wake_flag())) {
		lose_event(thread, EVENT_TASK);
		state->turns = 0;
	} else {
		state->id = event->id;
	}
	return 0;
}

static __always_inline void look_at_asyncio_task(struct thread *thread, bool sampled)
{
	const bool has_changed = find_asyncio_task(thread);

	if (!thread->asyncio.asked_at)
		report_asyncio_task(thread, has_changed, sampled);
}
