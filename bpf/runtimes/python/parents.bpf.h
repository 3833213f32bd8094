/*
 * Finds the task that awaits an asyncio task. Nothing points to it, but a task's first callback leads there: it wakes
 * that task, or it holds a future that the task awaits, as those of gather, wait, wait_for and shield do.
 */
#pragma once

#include "bpf/runtimes/python/frames.bpf.h"

#define PYTHON_CALLBACK_SUBJECT 24 /* a method's object, or a partial function's arguments */
#define PYTHON_WAKER_TASK_3_9 16
#define PYTHON_GROUP_PARENT 4 /* among a TaskGroup's attributes */
#define PYTHON_HELD_OBJECTS 6

static __always_inline __u64 python_word(void *unused, __u64 address)
{
	return user_word(address);
}

/* 0 if the object is no task. */
static __always_inline __u64 python_context_of(const struct python_settings *python, __u64 task)
{
	const __u64 context = user_word(task + python->tasks.task_fields + offsetof(struct python_task, context));

	return user_word(context + PYTHON_OBJECT_TYPE) == python->types.context ? context : 0;
}

/* The task of the thread whose state is at `thread`, or of another thread. `room` holds a union python_keys. */
static __always_inline __u64 python_running_task(const struct python_settings *python, __u64 thread, __u64 *room)
{
	if (python->tasks.thread_task)
		return user_word(thread + python->tasks.thread_task);
	const __u64 keys = python->running_tasks ? user_word(python->running_tasks + PYTHON_DICT_KEYS) : 0;

	if (!keys || bpf_probe_read_user(room, sizeof(union python_keys), (void *)keys))
		return 0;
	struct python_entries entries;

	python_find_entries(python->layout.minor, keys, (union python_keys *)room, &entries);
	return user_word(entries.address + (entries.count * entries.words - 1) * sizeof(__u64));
}

static __always_inline __u64 python_woken_by(const struct python_settings *python, __u64 callback)
{
	return user_word(callback + (python->layout.minor == 9 ? PYTHON_WAKER_TASK_3_9 : PYTHON_CALLBACK_SUBJECT));
}

/* The first future of `loop` in a tuple, or in its cells. */
static __always_inline __u64 python_future_in(const struct python_settings *python, __u64 tuple, bool has_cells,
					      __u64 loop)
{
	const __u64 count = user_word(tuple + PYTHON_OBJECT_SIZE);

	for (__u32 i = 0; i < PYTHON_HELD_OBJECTS && i < count; i++) {
		__u64 object = user_word(tuple + python->tasks.tuple_items + i * sizeof(__u64));

		object = has_cells ? user_word(object + PYTHON_REFERENT) : object;
		if (user_word(object + PYTHON_FUTURE_LOOP) == loop)
			return object;
	}
	return 0;
}

static __always_inline __u64 python_future_behind(const struct python_settings *python, __u64 callback, __u64 loop)
{
	const __u64 type = user_word(callback + PYTHON_OBJECT_TYPE);
	const __u64 subject = user_word(
		callback + (type == python->types.function ? python->tasks.function_closure : PYTHON_CALLBACK_SUBJECT));

	if (type == python->types.method)
		return user_word(python_attributes(python->layout.minor, subject, NULL, python_word) +
				 PYTHON_GROUP_PARENT * sizeof(__u64));
	if (user_word(subject + PYTHON_OBJECT_TYPE) == python->types.tuple)
		return python_future_in(python, subject, type == python->types.function, loop);
	return python_woken_by(python, callback);
}

/* Replaces `*task` by the task that awaits it, and returns whether there is one. */
GLOBAL python_find_parent(const struct python_settings *python, __u64 *task)
{
	if (!python || !task)
		return false;
	const __u64 callback = user_word(*task + PYTHON_FUTURE_CALLBACK);
	const __u64 loop = callback ? user_word(*task + PYTHON_FUTURE_LOOP) : 0;

	if (!loop)
		return false;
	const __u64 type = user_word(*task + PYTHON_OBJECT_TYPE);

	*task = python_future_behind(python, callback, loop);
	if (user_word(*task + PYTHON_FUTURE_LOOP) != loop)
		return false;
	/* A plain future is followed by other memory, which may look like a task's end. So its type is asked. */
	if (user_word(*task + PYTHON_OBJECT_TYPE) != type)
		*task = python_woken_by(python, user_word(*task + PYTHON_FUTURE_CALLBACK));
	return user_word(*task + PYTHON_FUTURE_LOOP) == loop;
}
