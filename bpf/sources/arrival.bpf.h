/*
 * When a request's first byte reached its socket. Data can come before the connection is accepted, when it has no
 * inode to keep state under, so times go in a table by a hash of the socket. A collision leaves an arrival unknown.
 */
#pragma once

#include "bpf/task/state.bpf.h"

#define ARRIVAL_BITS 15

struct arrival {
	struct sock *sock;
	__u64 time;
	__u32 sequence; /* of the first byte */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << ARRIVAL_BITS);
	__type(key, __u32);
	__type(value, struct arrival);
} arrivals SEC(".maps");

/* The collector hooks arrivals on Unix sockets only once one has been accepted, as that hook runs for every socket. */
__u32 serves_unix_sockets;

/* From a TCP connection's own hash, or from a Unix socket's address. */
static __always_inline __u32 arrival_slot(__u64 hash)
{
	return hash * 0x9e3779b97f4a7c15ULL >> (64 - ARRIVAL_BITS);
}

static __always_inline struct arrival *arrival_at(__u32 slot)
{
	return bpf_map_lookup_elem(&arrivals, &slot);
}

static __always_inline void expect_arrivals(struct entry *entry, struct sock *sock)
{
	if (entry->label.unix_socket)
		serves_unix_sockets = true;
	entry->arrival_slot =
		arrival_slot(entry->label.unix_socket ? (__u64)sock : BPF_CORE_READ(sock, __sk_common.skc_hash));
}

static __always_inline __u32 next_to_read(struct sock *sock)
{
	if (can_cast())
		return ((struct tcp_sock *)bpf_rdonly_cast(sock, bpf_core_type_id_kernel(struct tcp_sock)))->copied_seq;
	return BPF_CORE_READ((struct tcp_sock *)sock, copied_seq);
}

/* The arrival of the byte `already_read` bytes before the next one to be read; 0 if unknown. */
static __always_inline __u64 arrival_time(const struct entry *entry, __u32 already_read)
{
	const struct arrival *arrival = arrival_at(entry->arrival_slot);

	if (!arrival || arrival->sock != entry->sock)
		return 0;
	/* A Unix socket has no sequence numbers. Bytes that came before the last request was read were read with it. */
	if (entry->label.unix_socket)
		return arrival->time > entry->record.event.time ? arrival->time : 0;
	return arrival->sequence == next_to_read(entry->sock) - already_read ? arrival->time : 0;
}

static __always_inline void note_arrival(struct sock *sock, __u64 hash, __u32 sequence)
{
	struct arrival *arrival = arrival_at(arrival_slot(hash));

	if (arrival)
		*arrival = (struct arrival){sock, bpf_ktime_get_ns(), sequence};
}

SEC("tp_btf/tcp_probe")
int on_segment(__u64 *arguments)
{
	struct sock *sock = (struct sock *)arguments[0];
	struct sk_buff *segment = (struct sk_buff *)arguments[1];

	/* An accepted socket inherits its listener's backlog. */
	if (!sock->sk_max_ack_backlog)
		return 0;
	const struct tcp_sock *tcp = can_cast() ? bpf_rdonly_cast(sock, bpf_core_type_id_kernel(struct tcp_sock))
						: bpf_skc_to_tcp_sock(sock);

	/* An acknowledgement with extra options passes for data, but the data that follows it replaces its time. */
	if (tcp && tcp->rcv_nxt == tcp->copied_seq && segment->len > tcp->tcp_header_len)
		note_arrival(sock, sock->__sk_common.skc_hash, tcp->rcv_nxt);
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
		note_arrival((struct sock *)arguments[0], arguments[0], 0);
	return 0;
}
