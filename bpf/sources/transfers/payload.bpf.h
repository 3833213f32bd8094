/* Sends a thread's transfer event, with the first and the last of the bytes that it tells of. */
#pragma once

#include "bpf/task/slice.bpf.h"

/* The verifier cannot relate an offset to a size, so bytes are copied in pieces, and the ring has room for one more. */
#define PIECE_BYTES 512
#define MOST_VECTORS 1024
#define HTTP2_PREFACE_START __builtin_bswap64(0x505249202a204854) /* "PRI * HT" */
#define MOST_COPY_STEPS (2 * MOST_VECTORS + PAYLOAD_WHOLE_BYTES / PIECE_BYTES)

/* By the remainder of a socket's inode number. */
static __u8 socket_losses[SOCKET_SLOTS];

struct user_vector {
	__u64 base, length;
};

static __always_inline void bytes_in_buffer(struct thread *thread, __u64 address)
{
	thread->bytes = (struct user_bytes){.address = address, .length = ~0U};
}

static __always_inline void bytes_in_vectors(struct thread *thread, __u64 vectors)
{
	thread->bytes = (struct user_bytes){.vectors = vectors};
}

struct payload_copy {
	struct thread *thread;
	struct bpf_dynptr *ring;
};

static __always_inline bool take_next_vector(struct user_bytes *bytes)
{
	struct user_vector vector;

	if (!bytes->vectors || bpf_probe_read_user(&vector, sizeof vector, (void *)bytes->vectors))
		return false;
	bytes->vectors += sizeof vector;
	bytes->address = vector.base;
	bytes->length = vector.length;
	return true;
}

/* Copies a piece, steps over the middle, or takes the next vector. */
static long copy_step(__u32 index, struct payload_copy *copy)
{
	const struct transfer_event *transfer = &copy->thread->transfer;
	struct user_bytes *bytes = &copy->thread->bytes;
	const __u32 position = bytes->position, tail_at = transfer->size - transfer->tail_length;
	__u64 step;

	if (bytes->copied >= transfer->head_length + transfer->tail_length)
		return 1;
	if (!bytes->length)
		return !take_next_vector(bytes);
	if (position >= transfer->head_length && position < tail_at) {
		step = MIN(bytes->length, tail_at - position);
	} else {
		void *piece = bpf_dynptr_data(copy->ring, sizeof *transfer + bytes->copied, PIECE_BYTES);
		const __u32 end = position < transfer->head_length ? transfer->head_length : transfer->size;

		step = at_most(MIN(bytes->length, end - position), PIECE_BYTES);
		if (!piece || bpf_probe_read_user(piece, step, (void *)bytes->address))
			return 1;
		bytes->copied += step;
	}
	bytes->address += step;
	bytes->length -= step;
	bytes->position += step;
	return 0;
}

/* The collector would ask for all of a new HTTP/2 connection's bytes too late for its first replies. */
static __always_inline void notice_http2(const struct transfer_event *transfer, const __u64 *first_bytes)
{
	if (transfer->head_length >= sizeof *first_bytes && *first_bytes == HTTP2_PREFACE_START)
		feedback.whole_sockets[transfer->inode % SOCKET_SLOTS] = transfer->inode;
}

GLOBAL send_large_payload(struct thread *thread)
{
	if (!thread)
		return false;
	struct transfer_event *transfer = &thread->transfer;
	const bool whole = feedback.whole_sockets[transfer->inode % SOCKET_SLOTS] == transfer->inode;
	const bool crowded = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 2;
	const __u32 most = crowded ? PAYLOAD_CROWDED_BYTES : whole ? PAYLOAD_WHOLE_BYTES : PAYLOAD_HEAD_BYTES;
	struct bpf_dynptr space;
	struct payload_copy copy = {thread, &space};

	transfer->head_length = MIN(transfer->size, most);
	transfer->tail_length = MIN(transfer->size - transfer->head_length, PAYLOAD_TAIL_BYTES);
	const __u32 wanted = transfer->head_length + transfer->tail_length;

	if (bpf_ringbuf_reserve_dynptr(&ring, sizeof *transfer + wanted + PIECE_BYTES, 0, &space)) {
		bpf_ringbuf_discard_dynptr(&space, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_loop(MOST_COPY_STEPS, copy_step, &copy, 0);
	if (thread->bytes.copied < wanted) {
		transfer->head_length = MIN(transfer->head_length, thread->bytes.copied);
		transfer->tail_length = 0;
	}
	const __u64 *first_bytes = bpf_dynptr_data(&space, sizeof *transfer, sizeof *first_bytes);

	if (first_bytes)
		notice_http2(transfer, first_bytes);
	transfer->slice.event.size = sizeof *transfer + transfer->head_length + transfer->tail_length;
	bpf_dynptr_write(&space, 0, transfer, sizeof *transfer, 0);
	bpf_ringbuf_submit_dynptr(&space, wake_flag());
	return true;
}

/* The event is followed by the `head_length` bytes that are in the thread's `payload`. */
static __always_inline bool send_small_payload(struct thread *thread)
{
	const __u64 size = sizeof thread->transfer + at_most(thread->transfer.head_length, SMALL_PAYLOAD_BYTES);

	thread->transfer.slice.event.size = size;
	return !bpf_ringbuf_output(&ring, &thread->transfer, size, wake_flag_now_and_then(thread));
}

/* `thread->transfer` is complete but for its head and tail, which are taken from `thread->bytes` if it has any. */
static __always_inline int send_transfer(struct thread *thread)
{
	struct transfer_event *transfer = &thread->transfer;
	__u8 *losses = &socket_losses[transfer->inode % SOCKET_SLOTS];
	const struct user_bytes *bytes = &thread->bytes;
	bool sent;

	transfer->losses = *losses;
	if (bytes->vectors || (bytes->address && transfer->size > SMALL_PAYLOAD_BYTES)) {
		sent = send_large_payload(thread);
	} else {
		if (bytes->address &&
		    !bpf_probe_read_user(thread->payload, at_most(transfer->size, SMALL_PAYLOAD_BYTES),
					 (void *)bytes->address))
			transfer->head_length = transfer->size;
		notice_http2(transfer, (const __u64 *)thread->payload);
		sent = send_small_payload(thread);
	}
	if (sent)
		return 0;
	/* It must not come round to the count that the collector last saw. */
	*losses += bpf_get_prandom_u32() | 1;
	lose_event(thread, EVENT_TRANSFER);
	return 0;
}
