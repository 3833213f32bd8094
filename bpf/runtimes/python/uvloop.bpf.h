/*
 * Finds the socket that a task serves under uvloop, which sends replies outside their tasks. Servers run a task as a
 * method of an object that has the connection's transport among its first attributes.
 */
#pragma once

#include "bpf/base/socket.bpf.h"
#include "bpf/runtimes/python/parents.bpf.h"

#define PYTHON_SLOTS 16
#define UVLOOP_ATTRIBUTES 8
#define UVLOOP_TRANSPORT_HANDLE 24 /* which points back to it with its first word */
#define UVLOOP_TRANSPORT_LOOP 32
#define LIBUV_STREAM_DESCRIPTOR 184

static __always_inline __u64 uvloop_handle_among(__u64 attributes, __u64 loop)
{
	for (__u32 i = 0; i < UVLOOP_ATTRIBUTES; i++) {
		const __u64 object = user_word(attributes + i * sizeof(__u64));

		if (object && user_word(object + UVLOOP_TRANSPORT_LOOP) == loop) {
			const __u64 handle = user_word(object + UVLOOP_TRANSPORT_HANDLE);

			return user_word(handle) == object ? handle : 0;
		}
	}
	return 0;
}

/* Sets `*socket` to that of the task at `*task`, or to 0. */
GLOBAL uvloop_find_socket(const struct python_settings *python, const __u64 *task, __u64 *socket)
{
	if (!python || !task || !socket)
		return 0;
	const __u64 loop = user_word(*task + PYTHON_FUTURE_LOOP);
	__u64 frame = user_word(*task + python->tasks.task_fields + offsetof(struct python_task, coroutine)) +
		      python->tasks.generator_frame;

	frame = python->layout.minor < 11 ? user_word(frame) : frame;

	const __u64 self = user_word(frame + python->tasks.frame_locals) & ~PYTHON_POINTER_TAGS;
	const __u64 handle = uvloop_handle_among(python_attributes(python->layout.minor, self, NULL, python_word), loop)
				     ?: uvloop_handle_among(self + PYTHON_SLOTS, loop);

	*socket = handle ? sock_at(user_word(handle + LIBUV_STREAM_DESCRIPTOR)) : 0;
	return 0;
}
