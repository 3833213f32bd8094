/*
 * Reports what happens on a stream socket. Both sources of transfers, system calls and sockets' hooks, end here.
 * With the kernel's guards against speculation each call is dear, so the way of a small transfer on TCP has none.
 */
#pragma once

#include "bpf/sources/transfers/arrival.bpf.h"
#include "bpf/sources/transfers/payload.bpf.h"
#include "bpf/task/goroutines.bpf.h"

/* A send that is no larger does not wait for its reader, so it is over by the time that the reader can run. */
#define SMALL_SEND_BYTES 65536
/* A thread that has run for longer since it was preempted has gone on to another call. */
#define REST_OF_SEND_NS 50000

/* What a listener with a backlog of 0 accepts looks outbound, and can be known only as accept returns it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32); /* the inode number */
	__type(value, __u8);
} accepted_anyway SEC(".maps");

static volatile __u32 has_accepted_anyway;

/* A Unix socket has no sequence numbers to show a send in progress. Each has the slot of its inode's remainder. */
static __u32 sending_sockets[SOCKET_SLOTS];

/* Likewise, TCP sockets that are known to have moved bytes. */
static __u32 used_sockets[SOCKET_SLOTS];

static __always_inline void note_accepted(__u64 sock)
{
	__u32 inode = inode_of_sock(sock);
	__u8 nothing = 0;

	if (socket_kind(sock) != KIND_OUTBOUND)
		return;
	bpf_map_update_elem(&accepted_anyway, &inode, &nothing, BPF_ANY);
	has_accepted_anyway = true;
}

/* The socket's kind; KIND_OTHER if the current thread's transfers on it are of no interest. */
static __always_inline enum socket_kind reported_kind(struct thread *thread, __u64 sock)
{
	enum socket_kind kind = socket_kind(sock);

	if (kind == KIND_OUTBOUND && has_accepted_anyway) {
		__u32 inode = inode_of_sock(sock);

		kind = bpf_map_lookup_elem(&accepted_anyway, &inode) ? KIND_ACCEPTED : kind;
	}
	if (kind == KIND_ACCEPTED)
		begin_serving(thread);
	return serves(thread) ? kind : KIND_OTHER;
}

static __always_inline bool is_unix_socket(__u64 sock)
{
	return KERNEL_FIELD(sock, sock, __sk_common.skc_family) == AF_UNIX;
}

static __always_inline void note_sending(__u64 sock, bool sending)
{
	const __u32 inode = is_unix_socket(sock) ? inode_of_sock(sock) : 0;

	if (inode)
		sending_sockets[inode % SOCKET_SLOTS] = sending ? inode : 0;
}

/* `later` bytes of the same call followed this transfer's. */
static __always_inline void describe_tcp(struct transfer_event *transfer, __u64 sock, __u32 later)
{
	describe_addresses(transfer, sock);
	if (KERNEL_FIELD(sock, sock, sk_protocol) != IPPROTO_TCP)
		return;
	const __u32 next_sent = KERNEL_FIELD(tcp_sock, sock, write_seq),
		    next_read = KERNEL_FIELD(tcp_sock, sock, copied_seq);
	const bool sent = transfer->kind == TRANSFER_SENT;

	transfer->flags |= SOCKET_SEQUENCED;
	transfer->next_sent = next_sent;
	transfer->sequence = (sent ? next_sent : next_read) - later - transfer->size;
	/* The counts lie among what arriving segments write, so another CPU is likely to have them. */
	if (used_sockets[transfer->inode % SOCKET_SLOTS] == transfer->inode)
		return;
	used_sockets[transfer->inode % SOCKET_SLOTS] = transfer->size ? transfer->inode : 0;

	const __u32 first_sent = KERNEL_FIELD(tcp_sock, sock, snd_una) - KERNEL_FIELD(tcp_sock, sock, bytes_acked);
	const __u32 first_read = KERNEL_FIELD(tcp_sock, sock, rcv_nxt) - KERNEL_FIELD(tcp_sock, sock, bytes_received);

	if (first_sent == (sent ? transfer->sequence : next_sent) &&
	    first_read == (sent ? next_read : transfer->sequence))
		transfer->flags |= TRANSFER_FIRST;
}

/* The number that both ends share is made from the address of the accepted one. */
GLOBAL describe_unix(struct thread *thread, __u64 address)
{
	if (!thread)
		return 0;
	struct transfer_event *transfer = &thread->transfer;
	struct unix_sock *local = (struct unix_sock *)address, *peer = (struct unix_sock *)BPF_CORE_READ(local, peer);

	transfer->flags |= SOCKET_UNIX;
	transfer->sequence = scatter(transfer->flags & SOCKET_ACCEPTED ? address : (__u64)peer);
	if (sending_sockets[transfer->inode % SOCKET_SLOTS] == transfer->inode)
		transfer->flags |= TRANSFER_AMID_SEND;
	if (transfer->flags & SOCKET_ACCEPTED || transfer->kind != TRANSFER_SENT)
		return 0;
	struct unix_address *listener = BPF_CORE_READ(peer, addr);
	const __u64 length = at_most(excess(BPF_CORE_READ(listener, len), sizeof(__u16)), UNIX_PATH_BYTES);

	if (!bpf_probe_read_kernel(thread->payload, length,
				   (char *)__builtin_preserve_access_index(&listener->name[0]) + sizeof(__u16)))
		transfer->head_length = length;
	transfer->listener_pid = visible_pid((__u64)BPF_CORE_READ((struct sock *)address, sk_peer_pid));
	return 0;
}

/*
 * A small send that left the CPU without blocking was preempted by the reader that it woke. The reader has had the
 * bytes since then, and the sender's wait to go on is none of their latency.
 */
static __always_inline __u32 lateness_of_send(struct thread *thread, __u32 size)
{
	const struct instant preempted = thread->preempted;

	thread->preempted.time = 0;
	if (!preempted.time || size > SMALL_SEND_BYTES || preempted.time < thread->transfer.slice.call.time ||
	    thread->used.cpu_ns - preempted.cpu_ns > REST_OF_SEND_NS)
		return 0;
	return MIN(excess(thread->used.wall_ns, preempted.time), ~0U);
}

/* Begins the current thread's transfer event, as of now. Its call is unseen, and it has no bytes yet. */
static __always_inline void transfer_begin(struct thread *thread, enum transfer_kind kind, __u64 socket, __u32 size)
{
	struct transfer_event *transfer = &thread->transfer;

	usage_update(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns(), true);
	slice_begin(&transfer->slice, EVENT_TRANSFER, thread);
	__builtin_memset(&transfer->slice.call, 0, sizeof *transfer - offsetof(struct transfer_event, slice.call));
	transfer->kind = kind;
	transfer->socket = socket;
	transfer->size = size;
	bytes_in_buffer(thread, 0);
}

/* The collector need hear only of the first in a row of transfers that are not for it. */
GLOBAL pass_over(struct thread *thread)
{
	if (!thread)
		return 0;
	const bool goes_on = thread->passed_over_at == thread->reported_before;

	thread->passed_over_at = thread->reported;
	thread->transfer.kind = TRANSFER_PASSED_OVER;
	bytes_in_buffer(thread, 0);
	return goes_on ? 0 : send_transfer(thread);
}

/* Adds what the socket shows to that event, and sends it. `later` bytes of the same call followed its own. */
static __always_inline void transfer_report(struct thread *thread, enum socket_kind kind, __u32 later)
{
	struct transfer_event *transfer = &thread->transfer;
	const __u64 sock = transfer->socket;

	transfer->inode = inode_of_sock(sock);
	transfer->halvings = controls.connection_halvings;
	if (kind == KIND_ACCEPTED && !is_taken_connection(transfer->inode, transfer->halvings)) {
		pass_over(thread);
		return;
	}
	if (kind == KIND_ACCEPTED)
		transfer->flags |= SOCKET_ACCEPTED;
	else
		bytes_in_buffer(thread, 0);
	if (is_unix_socket(sock))
		describe_unix(thread, sock);
	else
		describe_tcp(transfer, sock, later);
	if (settings.usage && transfer->kind == TRANSFER_SENT)
		transfer->late_ns = lateness_of_send(thread, transfer->size);
	else if (settings.usage && kind == KIND_ACCEPTED)
		transfer->arrived = take_arrival(transfer);
	send_transfer(thread);
}

/* Where the bytes of a read or a write are, from its role and its second argument. */
static __always_inline void locate_bytes(struct thread *thread, __u32 macro, enum role role, __u64 address)
{
	if (role == ROLE_READ || role == ROLE_RECV || role == ROLE_WRITE) {
		bytes_in_buffer(thread, address);
		return;
	}
	if (macro & MACRO_COMPAT || role == ROLE_SENDFILE || role == ROLE_SPLICE)
		return;
	/* msg_iov follows msg_name and msg_namelen. */
	if (role != ROLE_READV && role != ROLE_WRITEV)
		bpf_probe_read_user(&address, sizeof address, (__u64 *)address + 2);
	bytes_in_vectors(thread, address);
}

/* An element of the array that sendmmsg and recvmmsg take. */
struct user_batched_message {
	__u64 header[7];
	__u32 length, padding;
};

static __always_inline bool moves_many_messages(enum role role)
{
	return role == ROLE_RECVMMSG || role == ROLE_SENDMMSG;
}

/* Sets `is_open` in each of the collector's questions. A socket's memory can be read after it is freed. */
GLOBAL check_socket(__u32 index)
{
	struct socket_check *check = &feedback.checks[at_most(index, SOCKET_CHECKS - 1)];

	check->is_open = check->socket && inode_of_sock(check->socket) == check->inode;
	return !check->socket;
}

static long visit_check(__u32 index, void *nothing)
{
	int done = check_socket(index);

	/* Newer compilers know that it is 0 or 1 and would drop the test, which the verifier needs. */
	barrier_var(done);
	return done != 0;
}

SEC("raw_tp")
int check_sockets(void *context)
{
	bpf_loop(SOCKET_CHECKS, visit_check, NULL, 0);
	return 0;
}
