/* The buffer in which one call's pieces are gathered before they go into the ring. */
#pragma once

#include "bpf/analyses/ea/arguments_kernel.bpf.h"
#include "bpf/task/state.bpf.h"

/* No piece begins past CAPTURE_ROOM. Four of the longest (renameat's, or execve's path and lists) begin before it. */
#define CAPTURE_ROOM (5 * CAPTURE_PIECE_BYTES)
#define CAPTURE_SLACK 512 /* a path's last name may run past CAPTURE_PIECE_BYTES */
#define CAPTURE_BYTES (CAPTURE_ROOM + CAPTURE_PIECE_BYTES + CAPTURE_SLACK)

/* Loops keep their state here, where the verifier does not follow it, so that it checks each body once. */
struct capture {
	struct file_place place, root; /* of the walk up a path */
	__u32 path_bytes;
	__u32 path_ended;
	__u32 argument; /* the one being captured */
	__u32 used;
	struct step_event step; /* crosses the ring with the pieces that follow it */
	__u8 bytes[CAPTURE_BYTES];
};

/* Where the next piece goes. It counts only once piece_finish is called. */
static __always_inline struct piece *piece_next(struct capture *capture)
{
	return (void *)&capture->bytes[at_most(capture->used, CAPTURE_ROOM)];
}

static __always_inline void piece_finish(struct capture *capture, enum piece_part part, __u32 flags, __u32 length)
{
	if (capture->used > CAPTURE_ROOM)
		return;
	*piece_next(capture) = (struct piece){capture->argument, part, flags, length};
	capture->used += PIECE_SPAN(length);
}
