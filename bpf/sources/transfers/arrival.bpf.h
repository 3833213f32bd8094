/*
 * When bytes reached a socket whose queue was empty. They can come before the connection is accepted, so times go in a
 * table by a hash of the socket. A collision leaves an arrival unknown.
 */
#pragma once

#include "bpf/base/socket.bpf.h"
#include "bpf/task/ring.bpf.h"

#define TCP_HEADER_LENGTH_AT 12 /* in the upper half of that byte, in words */

struct arrival {
	__u64 socket;
	__u64 time;
	__u32 proof; /* the first byte's sequence number; on a Unix socket, the sender's inode number */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* 1 << ARRIVAL_BITS when requests are timed */
	__type(key, __u32);
	__type(value, struct arrival);
} arrivals SEC(".maps");

static __always_inline struct arrival *arrival_of(__u64 sock)
{
	__u32 slot = sock * 0x9e3779b97f4a7c15ULL >> (64 - ARRIVAL_BITS);

	return bpf_map_lookup_elem(&arrivals, &slot);
}

static __always_inline __u32 inode_of_unix_peer(__u64 sock)
{
	return inode_of_sock((__u64)BPF_CORE_READ((struct unix_sock *)sock, peer));
}

/* When the first of the bytes that were just received arrived; 0 if unknown. A time is used only once. */
static __always_inline __u64 take_arrival(const struct transfer_event *transfer)
{
	struct arrival *arrival = arrival_of(transfer->socket);

	if (transfer->flags & SOCKET_UNIX)
		ask_for_hooks(&controls.needs.unix_arrivals);
	if (!arrival || arrival->socket != transfer->socket)
		return 0;
	const __u64 time = arrival->time;

	if (!(transfer->flags & SOCKET_UNIX))
		return arrival->proof == transfer->sequence ? time : 0;
	arrival->time = 0;
	return arrival->proof == inode_of_unix_peer(transfer->socket) ? time : 0;
}

static __always_inline void note_arrival(__u64 sock, __u32 proof)
{
	struct arrival *arrival = arrival_of(sock);

	if (!arrival)
		return;
	/* A reader on another CPU must not find the new proof beside the old time. */
	arrival->time = bpf_ktime_get_ns();
	barrier();
	arrival->socket = sock;
	arrival->proof = proof;
}

/* The arguments are the socket and the segment. */
SEC("raw_tp/tcp_probe")
int on_segment(__u64 *arguments)
{
	const __u64 sock = arguments[0], segment = arguments[1];

	if (!KERNEL_FIELD(sock, sock, sk_max_ack_backlog))
		return 0;
	const __u32 next = KERNEL_FIELD(tcp_sock, sock, rcv_nxt), length = KERNEL_FIELD(sk_buff, segment, len);
	__u8 header_words = 0;

	if (next != KERNEL_FIELD(tcp_sock, sock, copied_seq) ||
	    length <= (__u32)KERNEL_FIELD(tcp_sock, sock, tcp_header_len))
		return 0;
	/* An acknowledgement with more options than usual has no data, although it is longer than the usual header. */
	if (length <= LONGEST_TCP_HEADER)
		bpf_probe_read_kernel(&header_words, 1, KERNEL_FIELD(sk_buff, segment, data) + TCP_HEADER_LENGTH_AT);
	if (length > (header_words >> 4) * sizeof(__u32))
		note_arrival(sock, next);
	return 0;
}

/* The tracepoint came with Linux 6.3, and runs for every socket, so it is attached only when it is needed. */
SEC("raw_tp/sk_data_ready")
int on_unix_data(__u64 *arguments)
{
	const __u64 sock = arguments[0];

	if (KERNEL_FIELD(sock, sock, __sk_common.skc_family) == AF_UNIX &&
	    KERNEL_FIELD(sock, sock, sk_receive_queue.qlen) == 1)
		note_arrival(sock, inode_of_unix_peer(sock));
	return 0;
}
