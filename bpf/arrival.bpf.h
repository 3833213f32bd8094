/*
 * When a request's first byte reached its socket. Data can come before the connection is accepted, when it has no
 * inode to keep state under, so times go in a table by the socket's address. A collision leaves an arrival unknown.
 */
#pragma once

#include "bpf/state.bpf.h"

#define ARRIVAL_BITS 15
#define TCP_DATA_OFFSET_AT 12

struct arrival {
	__u64 sock;
	__u64 time;
	__u32 sequence; /* of the first byte */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << ARRIVAL_BITS);
	__type(key, __u32);
	__type(value, struct arrival);
} arrivals SEC(".maps");

static __always_inline struct arrival *arrival_slot(__u64 sock)
{
	__u32 index = sock * 0x9e3779b97f4a7c15ULL >> (64 - ARRIVAL_BITS);

	return bpf_map_lookup_elem(&arrivals, &index);
}

/* The arrival of the byte `already_read` bytes before the next one to be read; 0 if unknown. */
static __always_inline __u64 arrival_time(const struct entry *entry, __u32 already_read)
{
	const struct arrival *arrival = arrival_slot((__u64)entry->sock);
	struct tcp_sock *tcp = (struct tcp_sock *)entry->sock;

	if (!arrival || arrival->sock != (__u64)tcp)
		return 0;
	/* A Unix socket has no sequence numbers. Bytes that came before the last request was read were read with it. */
	if (entry->label.unix_socket)
		return arrival->time > entry->record.event.time ? arrival->time : 0;
	return arrival->sequence == BPF_CORE_READ(tcp, copied_seq) - already_read ? arrival->time : 0;
}

static __always_inline void note_arrival(__u64 sock, __u32 sequence)
{
	struct arrival *arrival = arrival_slot(sock);

	if (arrival)
		*arrival = (struct arrival){sock, bpf_ktime_get_ns(), sequence};
}

SEC("tp_btf/tcp_probe")
int on_segment(__u64 *arguments)
{
	struct sock *sock = (struct sock *)arguments[0];
	struct sk_buff *segment = (struct sk_buff *)arguments[1];
	__u8 data_offset = 0;

	/* An accepted socket inherits its listener's backlog. */
	if (!sock->sk_max_ack_backlog)
		return 0;
	struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);
	if (!tcp || tcp->rcv_nxt != tcp->copied_seq)
		return 0;
	bpf_probe_read_kernel(&data_offset, sizeof data_offset, segment->data + TCP_DATA_OFFSET_AT);
	if (segment->len <= (data_offset >> 4) * sizeof(__u32))
		return 0;

	__u64 address;
	bpf_probe_read_kernel(&address, sizeof address, arguments);
	note_arrival(address, tcp->rcv_nxt);
	return 0;
}

/* The tracepoint came with Linux 6.3. A program that is not typed by it can be loaded without it. */
SEC("raw_tp/sk_data_ready")
int on_unix_data(__u64 *arguments)
{
	if (!can_cast())
		return 0;
	const struct sock *sock = bpf_rdonly_cast((void *)arguments[0], bpf_core_type_id_kernel(struct sock));

	if (sock->__sk_common.skc_family == AF_UNIX && sock->sk_receive_queue.qlen == 1)
		note_arrival(arguments[0], 0);
	return 0;
}
