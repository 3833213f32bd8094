/* The buffer in which one call's pieces are gathered before they go into the ring. */
#pragma once

#include "bpf/arguments.h"
#include "bpf/arguments_kernel.bpf.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* No piece begins past CAPTURE_ROOM. Four of the longest (renameat's, or execve's path and lists) begin before it. */
#define CAPTURE_ROOM (5 * CAPTURE_PIECE_BYTES)
#define CAPTURE_SLACK 512 /* a path's last name may run past CAPTURE_PIECE_BYTES */
#define CAPTURE_BYTES (CAPTURE_ROOM + CAPTURE_PIECE_BYTES + CAPTURE_SLACK)

/* Loops keep their state here, where the verifier does not follow it, so that it checks each body once. */
struct capture {
	__u64 values[CALL_VALUES];
	struct file_place place, root; /* of the walk up a path */
	__u32 path_bytes;
	__u32 path_ended;
	__u32 argument; /* the one being captured */
	__u32 used;
	__u8 bytes[CAPTURE_BYTES];
};

static __always_inline struct task_struct___arguments *capturing_task(void)
{
	return (void *)bpf_get_current_task_btf();
}

/* min(), in a form whose bound the compiler cannot move to a register that the verifier does not track. */
static __always_inline __u64 capture_limit(__u64 value, __u64 limit)
{
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

/* Where the next piece goes. It counts only once piece_finish is called. */
static __always_inline struct piece *piece_next(struct capture *capture)
{
	return (void *)&capture->bytes[capture_limit(capture->used, CAPTURE_ROOM)];
}

static __always_inline void piece_finish(struct capture *capture, enum piece_part part, __u32 flags, __u32 length)
{
	if (capture->used > CAPTURE_ROOM)
		return;
	*piece_next(capture) = (struct piece){capture->argument, part, flags, length};
	capture->used += PIECE_SPAN(length);
}
