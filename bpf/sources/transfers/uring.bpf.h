/*
 * Finds the bytes that io_uring moves. A socket's hook is not told which request it runs for, so this remembers the one
 * that a thread submitted last, and those that wait for each socket to become ready.
 */
#pragma once

#include "bpf/sources/transfers/payload.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	void *async_data;
};

struct iov_iter {
	__u8 iter_type;
	unsigned long iov_offset;
	void *ubuf;
};

struct io_async_msghdr {
	struct {
		struct iov_iter msg_iter;
	} msg;
};

struct io_sr_msg {
	void *buf;
};

struct io_rw {
	__u64 addr;
};

enum iter_type {
	ITER_UBUF,
};

#pragma clang attribute pop

/* The operations' numbers are part of the kernel's interface. */
enum uring_operation {
	URING_READV = 1,
	URING_WRITEV = 2,
	URING_READ_FIXED = 4,
	URING_WRITE_FIXED = 5,
	URING_SENDMSG = 9,
	URING_RECVMSG = 10,
	URING_READ = 22,
	URING_WRITE = 23,
	URING_SEND = 26,
	URING_RECV = 27,
	URING_SEND_ZC = 47,
};

#define URING_SENDS                                                                                                    \
	(1ULL << URING_WRITEV | 1ULL << URING_WRITE_FIXED | 1ULL << URING_SENDMSG | 1ULL << URING_WRITE |              \
	 1ULL << URING_SEND | 1ULL << URING_SEND_ZC)
#define URING_RECEIVES                                                                                                 \
	(1ULL << URING_READV | 1ULL << URING_READ_FIXED | 1ULL << URING_RECVMSG | 1ULL << URING_READ |                 \
	 1ULL << URING_RECV)

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* the collector sizes it */
	__type(key, __u64);	/* the address of a socket's file, plus 1 for sending */
	__type(value, __u64);
} waiting_requests SEC(".maps");

static __always_inline bool knows_uring(void)
{
	return bpf_core_type_exists(struct io_kiocb) && bpf_core_type_exists(struct io_sr_msg);
}

static __always_inline bool has_operation(struct io_kiocb *request, __u64 operations)
{
	const __u8 operation = BPF_CORE_READ(request, opcode);

	return operation < 64 && operations >> operation & 1;
}

static __always_inline bool is_request_for(struct io_kiocb *request, struct file *file, bool sent)
{
	return BPF_CORE_READ(request, file) == file && has_operation(request, sent ? URING_SENDS : URING_RECEIVES);
}

/* Since Linux 6.10 each request has its own iterator, which also knows the buffer that the kernel chose for it. */
static __always_inline __u64 buffer_of_message(struct io_kiocb *request, __u32 size)
{
	struct io_async_msghdr *header = BPF_CORE_READ(request, async_data);

	if (!header || !bpf_core_field_exists(header->msg.msg_iter.ubuf) ||
	    BPF_CORE_READ(header, msg.msg_iter.iter_type) != bpf_core_enum_value(enum iter_type, ITER_UBUF))
		return 0;
	return (__u64)BPF_CORE_READ(header, msg.msg_iter.ubuf) + BPF_CORE_READ(header, msg.msg_iter.iov_offset) - size;
}

/* Says where the bytes of the thread's transfer are, if it can tell. */
GLOBAL locate_uring_bytes(struct thread *thread)
{
	if (!knows_uring() || !thread)
		return 0;
	const struct transfer_event *transfer = &thread->transfer;
	const bool sent = transfer->kind == TRANSFER_SENT;
	struct sock *sock = (struct sock *)transfer->socket;
	struct file *file = BPF_CORE_READ(sock, sk_socket, file);
	struct io_kiocb *request = (struct io_kiocb *)thread->uring_request;
	const __u64 key = (__u64)file + sent;

	thread->uring_request = 0;
	if (!is_request_for(request, file, sent)) {
		const __u64 *waiting = bpf_map_lookup_elem(&waiting_requests, &key);

		request = waiting ? (struct io_kiocb *)*waiting : NULL;
	}
	if (!is_request_for(request, file, sent))
		return 0;
	/* A request's own arguments lie at its start. */
	struct io_sr_msg *message = (struct io_sr_msg *)request;
	const __u8 operation = BPF_CORE_READ(request, opcode);

	if (operation == URING_READV || operation == URING_WRITEV)
		bytes_in_vectors(thread, BPF_CORE_READ((struct io_rw *)request, addr));
	else if (operation == URING_SEND || operation == URING_RECV || operation == URING_SEND_ZC)
		bytes_in_buffer(thread,
				buffer_of_message(request, transfer->size) ?: (__u64)BPF_CORE_READ(message, buf));
	else if (operation != URING_SENDMSG && operation != URING_RECVMSG)
		bytes_in_buffer(thread, BPF_CORE_READ((struct io_rw *)request, addr));
	else
		bytes_in_buffer(thread, buffer_of_message(request, transfer->size));
	return 0;
}

SEC("raw_tp/io_uring_submit_req")
int on_uring_submit(__u64 *arguments)
{
	struct thread *thread = thread_of(bpf_get_current_task_btf());

	if (thread)
		thread->uring_request = arguments[0];
	return 0;
}

/* A request is to be tried again, because its socket has become ready. This runs wherever that was noticed. */
SEC("raw_tp/io_uring_task_add")
int on_uring_retry(__u64 *arguments)
{
	struct io_kiocb *request = (struct io_kiocb *)arguments[0];

	if (!knows_uring() || !has_operation(request, URING_SENDS | URING_RECEIVES))
		return 0;
	const __u64 key = (__u64)BPF_CORE_READ(request, file) + has_operation(request, URING_SENDS);

	bpf_map_update_elem(&waiting_requests, &key, &request, BPF_ANY);
	return 0;
}
