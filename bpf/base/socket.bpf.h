/* Tells accepted stream sockets from those that a process opened itself, and reads their addresses. */
#pragma once

#include "bpf/abi/slices.h"
#include "bpf/base/kernel.h"

enum socket_kind {
	KIND_OTHER,
	KIND_ACCEPTED,
	KIND_OUTBOUND,
};

static __always_inline __u64 sock_of(struct file *file)
{
	return KERNEL_POINTER(socket, KERNEL_FIELD(file, file, private_data), sk);
}

/* The socket behind a descriptor of the current thread's; 0 if it is none. */
static __always_inline __u64 sock_at(__u32 fd)
{
	struct file *file = file_of(fd);

	return file && (KERNEL_FIELD(inode, KERNEL_FIELD(file, file, f_inode), i_mode) & S_IFMT) == S_IFSOCK
		       ? sock_of(file)
		       : 0;
}

/* 0 once the socket has been closed. */
static __always_inline __u32 inode_of_sock(__u64 sock)
{
	return KERNEL_FIELD(
		inode, KERNEL_FIELD(file, KERNEL_FIELD(socket, KERNEL_FIELD(sock, sock, sk_socket), file), f_inode),
		i_ino);
}

GLOBAL unix_socket_kind(__u64 sock)
{
	struct unix_sock *local = (struct unix_sock *)sock, *peer = (struct unix_sock *)BPF_CORE_READ(local, peer);
	struct unix_address *own = BPF_CORE_READ(local, addr);

	if (!peer)
		return KIND_OTHER;
	/* A socketpair has no address. An accepted socket shares its listener's; a client may bind its own. */
	if (!BPF_CORE_READ(peer, addr))
		return own ? KIND_ACCEPTED : KIND_OTHER;
	return own && BPF_CORE_READ(own, refcnt.refs.counter) > 1 ? KIND_ACCEPTED : KIND_OUTBOUND;
}

static __always_inline enum socket_kind socket_kind(__u64 sock)
{
	const __u16 family = KERNEL_FIELD(sock, sock, __sk_common.skc_family);
	struct mptcp_sock *multipath = (struct mptcp_sock *)sock;

	if (KERNEL_FIELD(sock, sock, sk_type) != SOCK_STREAM ||
	    KERNEL_FIELD(sock, sock, __sk_common.skc_state) == TCP_LISTEN)
		return KIND_OTHER;
	if (family == AF_UNIX)
		return unix_socket_kind(sock);
	if (family != AF_INET && family != AF_INET6)
		return KIND_OTHER;
	if (bpf_core_field_exists(multipath->pm.server_side) && KERNEL_FIELD(sock, sock, sk_protocol) == IPPROTO_MPTCP)
		return BPF_CORE_READ(multipath, pm.server_side) ? KIND_ACCEPTED : KIND_OUTBOUND;
	/* An accepted socket inherits its listener's backlog. */
	return KERNEL_FIELD(sock, sock, sk_max_ack_backlog) ? KIND_ACCEPTED : KIND_OUTBOUND;
}

/* Fills in the peer and the server's port of an IP socket. */
static __always_inline void describe_addresses(struct transfer_event *transfer, __u64 address)
{
	struct sock *sock = (struct sock *)address;
	__u32 *peer = (__u32 *)transfer->peer;

	transfer->port = transfer->flags & SOCKET_ACCEPTED
				 ? KERNEL_FIELD(sock, sock, __sk_common.skc_num)
				 : __builtin_bswap16(KERNEL_FIELD(sock, sock, __sk_common.skc_dport));
	if (KERNEL_FIELD(sock, sock, __sk_common.skc_family) == AF_INET6 &&
	    bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
		bpf_core_read(transfer->peer, sizeof transfer->peer, &sock->__sk_common.skc_v6_daddr);
		return;
	}
	peer[0] = peer[1] = 0;
	peer[2] = __builtin_bswap32(0xffff);
	peer[3] = KERNEL_FIELD(sock, sock, __sk_common.skc_daddr);
}

static __always_inline bool is_last_reference(struct file *file)
{
	struct file___before_6_13 *old = (void *)file;

	if (bpf_core_field_exists(old->f_count))
		return BPF_CORE_READ(old, f_count.counter) == 1;
	return BPF_CORE_READ(file, f_ref.refcnt.counter) == 0;
}
