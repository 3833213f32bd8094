/*
 * Tells which asyncio task a thread runs. Each task has a context of its own, which the thread's state points to while
 * it runs, under any event loop. So does each plain callback, but that has no coroutine on its stack.
 */
#pragma once

#include "bpf/runtimes/python/frames.bpf.h"

#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_DEEPEST_TASK 256

/* In a thread's state. */
struct python_context {
	__u64 address, changes;
};

struct python_task_search {
	const struct python_layout *layout;
	__u64 *room; /* of PYTHON_FRAME_WORDS */
	__u64 frame, code;
};

static __always_inline __u64 python_room_field(const __u64 *room, __u32 offset)
{
	return room[offset / sizeof(__u64) % PYTHON_FRAME_WORDS] >> offset % sizeof(__u64) * 8;
}

static long python_seek_coroutine(__u32 index, struct python_task_search *search)
{
	const struct python_layout *layout = search->layout;
	const __u64 bytes = at_most((layout->frame_generator | 7) + 1, PYTHON_FRAME_WORDS * sizeof(__u64));

	if (bpf_probe_read_user(search->room, bytes, (void *)search->frame))
		return 1;
	const __u64 owner = python_room_field(search->room, layout->frame_generator);

	if (layout->minor < 11 ? owner != 0 : (__u8)owner == PYTHON_OWNED_BY_GENERATOR)
		search->code = python_room_field(search->room, layout->frame_code) & ~PYTHON_POINTER_TAGS;
	search->frame = python_room_field(search->room, layout->frame_previous);
	return !search->frame;
}

/* The code of the outermost coroutine on the stack of the thread whose state is at `thread`; 0 if none is known. */
static __always_inline __u64 python_outermost_coroutine(const struct python_layout *layout, __u64 thread, __u64 *room)
{
	struct python_task_search search = {layout, room, user_word(thread + layout->thread_frame), 0};

	search.frame = python_innermost_frame(layout, search.frame);
	if (search.frame)
		bpf_loop(PYTHON_DEEPEST_TASK, python_seek_coroutine, &search, 0);
	return search.frame ? 0 : search.code;
}

/* Whether the current thread is in a system call on the GIL. */
GLOBAL python_waits_for_gil(void)
{
	const __u64 futex = current_futex();
	const struct python_settings *python =
		futex ? runtime_own_settings(bpf_get_current_task_btf(), RUNTIME_PYTHON) : NULL;

	if (!python)
		return false;
	const __u64 interpreter = python->gil ? 0 : user_word(python_keyed_thread(python) + PYTHON_THREAD_INTERPRETER);

	return futex - python_gil(python, interpreter) < PYTHON_GIL_BYTES;
}
