/*
 * Captures what a call's arguments point to, by a plan that the collector makes for each macro. The functions that read
 * the target's memory return whether they could: BPF cannot fault a page in.
 */
#pragma once

#include "bpf/analyses/ea/arguments_descriptor.bpf.h"

#include <linux/uio.h>

struct user_message {
	__u64 name;
	__u32 name_length;
	__u64 vector, vector_length;
};

/* How much of a buffer matters: all of it before the call, and afterwards no more than the result says. */
static __always_inline __u64 bytes_moved(const struct capture *capture, __u64 size)
{
	return capture->step.values[CALL_RESULT] < size ? capture->step.values[CALL_RESULT] : size;
}

/* Copies `length` bytes, or the first `limit` of them. */
GLOBAL capture_bytes(struct capture *capture, __u32 part, __u64 address, __u64 length, __u64 limit)
{
	if (!capture)
		return false;
	__u64 copied = at_most(length < limit ? length : limit, CAPTURE_PIECE_BYTES);

	if (bpf_probe_read_user(piece_next(capture) + 1, copied, (void *)address))
		return false;
	piece_finish(capture, part, copied < length ? PIECE_CUT : 0, copied);
	return true;
}

/* Copies a string without its NUL, or the first `limit` bytes of it. */
GLOBAL capture_string(struct capture *capture, __u64 address, __u64 limit)
{
	if (!capture)
		return false;
	limit = at_most(limit, CAPTURE_PIECE_BYTES);

	/* Room for one byte too many tells a string that just fits from one that does not. */
	long copied = bpf_probe_read_user_str(piece_next(capture) + 1, limit + 2, (void *)address);

	if (copied < 0)
		return false;
	/* The count includes the NUL, except that older kernels give 0 for an empty string. */
	__u64 length = excess(copied, 1);
	bool cut = length > limit;

	piece_finish(capture, PART_BYTES, cut ? PIECE_CUT : 0, cut ? limit : length);
	return true;
}

struct list_walk {
	struct capture *capture;
	__u64 list, limit;
};

static long capture_list_item(__u32 index, struct list_walk *walk)
{
	__u64 item = 0;
	bool readable = !bpf_probe_read_user(&item, sizeof item, (__u64 *)walk->list + index);

	if (!readable || !item || index == CAPTURE_LIST_ITEMS) {
		piece_finish(walk->capture, PART_VECTOR, readable && !item ? 0 : PIECE_CUT, 0);
		return 1;
	}
	if (!capture_string(walk->capture, item, walk->limit))
		piece_finish(walk->capture, PART_BYTES, PIECE_CUT, 0);
	return 0;
}

/* The strings' pieces are followed by an empty PART_VECTOR, which says whether the list was cut. */
GLOBAL capture_string_list(struct capture *capture, __u64 list, __u64 limit)
{
	struct list_walk walk = {capture, list, limit};

	if (capture)
		bpf_loop(CAPTURE_LIST_ITEMS + 1, capture_list_item, &walk, 0);
	return true;
}

GLOBAL capture_vector(struct capture *capture, __u64 vector, __u64 count, __u64 payload_limit)
{
	struct iovec first;

	if (!capture ||
	    !capture_bytes(capture, PART_VECTOR, vector, count * sizeof first, CAPTURE_VECTOR_ITEMS * sizeof first))
		return false;
	if (!payload_limit || !count || bpf_probe_read_user(&first, sizeof first, (void *)vector))
		return true;
	return capture_bytes(capture, PART_PAYLOAD, (__u64)first.iov_base, bytes_moved(capture, first.iov_len),
			     payload_limit);
}

static __always_inline bool capture_message(struct capture *capture, __u64 address, __u64 payload_limit)
{
	struct user_message message;

	if (bpf_probe_read_user(&message, sizeof message, (void *)address))
		return false;
	if (message.name && message.name_length &&
	    !capture_bytes(capture, PART_ADDRESS, message.name, message.name_length, CAPTURE_ADDRESS_BYTES))
		return false;
	return capture_vector(capture, message.vector, message.vector_length, payload_limit);
}

static __always_inline bool capture_counted(struct capture *capture, __u64 address, __u64 length_address, __u64 limit)
{
	__u32 length;

	return !bpf_probe_read_user(&length, sizeof length, (void *)length_address) &&
	       capture_bytes(capture, PART_BYTES, address, length, limit);
}

GLOBAL capture_argument(struct capture *capture, __u32 index, __u32 kind, __u64 size)
{
	if (!capture)
		return false;
	__u64 value = capture->step.values[at_most(index, CALL_RESULT)];
	__u64 next = capture->step.values[at_most(index + 1, CALL_RESULT)];

	capture->argument = index;
	if (kind == CAPTURE_DESCRIPTOR) {
		capture_descriptor(capture, value);
		return true;
	}
	if (!value)
		return true;
	switch (kind) {
	case CAPTURE_STRING:
		return capture_string(capture, value, size);
	case CAPTURE_STRING_LIST:
		return capture_string_list(capture, value, size);
	case CAPTURE_STRUCT:
		return capture_bytes(capture, PART_BYTES, value, size, size);
	case CAPTURE_SIZED:
		return capture_bytes(capture, PART_BYTES, value, next, size);
	case CAPTURE_FILLED:
		return capture_bytes(capture, PART_BYTES, value, bytes_moved(capture, next), size);
	case CAPTURE_COUNTED:
		return capture_counted(capture, value, next, size);
	case CAPTURE_VECTOR:
		return capture_vector(capture, value, (__u32)next, size);
	case CAPTURE_MESSAGE:
		return capture_message(capture, value, size);
	default:
		return true;
	}
}

/*
 * Empties the buffer, then captures the arguments in `wanted` from `values`, whose result is -1 before the call.
 * Returns the mask of those that could not be read.
 */
GLOBAL capture_arguments(struct capture *capture, const struct capture_plan *plan, __u32 wanted)
{
	__u32 unread = 0;

	if (!capture || !plan)
		return 0;
	capture->used = 0;
	for (__u32 index = 0; index < CALL_VALUES; index++) {
		if (!(wanted >> index & 1))
			continue;
		__u32 done = capture_argument(capture, index, plan->rules[index].kind, plan->rules[index].size);

		/* Arithmetic rather than a branch, which would double the verifier's paths for each argument. */
		barrier_var(done);
		unread |= (~done & 1) << index;
	}
	return unread;
}
