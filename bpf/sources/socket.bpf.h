/* Tells accepted stream sockets from outbound ones, and keeps state for each. */
#pragma once

#include "bpf/sources/arrival.bpf.h"
#include "bpf/task/entry.bpf.h"

/* A socket that a process opened itself, such as a proxy's to its upstream, and the request that is using it. */
struct outbound {
	__u64 key, id;
	__u64 connecting; /* nothing has been written since that request's connect */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 15);
	__type(key, __u64); /* the inode number */
	__type(value, struct outbound);
} outbounds SEC(".maps");

enum socket_kind {
	SOCKET_OTHER,
	SOCKET_ACCEPTED,
	SOCKET_OUTBOUND,
};

static __always_inline struct sock *sock_of(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(socket, sk);
}

static __always_inline enum socket_kind socket_kind(struct sock *sock)
{
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);

	if (BPF_CORE_READ(sock, sk_type) != SOCK_STREAM || BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_LISTEN)
		return SOCKET_OTHER;
	if (family == AF_INET || family == AF_INET6)
		return BPF_CORE_READ(sock, sk_max_ack_backlog) ? SOCKET_ACCEPTED : SOCKET_OUTBOUND;
	if (family != AF_UNIX)
		return SOCKET_OTHER;
	struct unix_sock *local = (struct unix_sock *)sock, *peer = (struct unix_sock *)BPF_CORE_READ(local, peer);
	struct unix_address *own = BPF_CORE_READ(local, addr);

	if (!peer)
		return SOCKET_OUTBOUND;
	/* A socketpair has no address. An accepted socket shares its listener's; a client may bind its own. */
	if (!BPF_CORE_READ(peer, addr))
		return own ? SOCKET_ACCEPTED : SOCKET_OTHER;
	return own && BPF_CORE_READ(own, refcnt.refs.counter) > 1 ? SOCKET_ACCEPTED : SOCKET_OUTBOUND;
}

static __always_inline void describe_connection(struct label *label, struct sock *sock)
{
	__u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);

	label->unix_socket = family == AF_UNIX;
	if (label->unix_socket)
		return;
	label->port = BPF_CORE_READ(sock, __sk_common.skc_num);
	if (family == AF_INET6 && bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(label->peer, sizeof label->peer, &sock->__sk_common.skc_v6_daddr);
	} else {
		label->peer[10] = label->peer[11] = 0xff;
		bpf_core_read(label->peer + 12, sizeof(__u32), &sock->__sk_common.skc_daddr);
	}
}

GLOBAL socket_adopt(__u64 address, __u64 key)
{
	struct file *file = (struct file *)address;
	struct sock *sock = sock_of(file);
	struct entry *entry = entry_create(key);

	if (!entry)
		return 0;
	entry->label.connection = key;
	describe_connection(&entry->label, sock);
	expect_arrivals(entry, sock);
	entry->socket = BPF_CORE_READ(file, private_data);
	entry->inode = BPF_CORE_READ(file, f_inode);
	barrier();
	entry->sock = sock;
	return 0;
}

/* Classifies a socket that has no entry, and gives it one under `key` if it is an accepted one and `wanted`. */
GLOBAL socket_meet(__u64 file, __u64 key, int wanted)
{
	enum socket_kind kind = socket_kind(sock_of((struct file *)file));

	if (kind == SOCKET_ACCEPTED && wanted)
		socket_adopt(file, key);
	return kind;
}

/* What a listener with a backlog of 0 accepts looks outbound, and can be known only as accept returns it. */
GLOBAL socket_accepted(__u32 fd)
{
	struct file *file = file_of(fd);

	if (socket_kind(sock_of(file)) == SOCKET_OUTBOUND)
		socket_adopt((__u64)file, BPF_CORE_READ(file, f_inode, i_ino));
	return 0;
}

static __always_inline bool is_last_reference(struct file *file)
{
	struct file___before_6_13 *old = (void *)file;

	if (bpf_core_field_exists(old->f_count))
		return BPF_CORE_READ(old, f_count.counter) == 1;
	return BPF_CORE_READ(file, f_ref.refcnt.counter) == 0;
}

/* Whether the socket was closed unseen: by exit, by dup2, or while another thread held it. Closing clears sk_socket. */
static __always_inline bool socket_is_gone(const struct entry *entry, __u64 key)
{
	struct sock *sock = entry->sock;
	struct inode *inode = entry->inode;

	return sock && (BPF_CORE_READ(sock, sk_socket) != entry->socket || BPF_CORE_READ(inode, i_ino) != key);
}
