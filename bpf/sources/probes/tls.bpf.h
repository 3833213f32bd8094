/* Takes requests from what OpenSSL's reads hand to the server, and learns from its writes which bytes are replies. */
#pragma once

#include "bpf/sources/request.bpf.h"
#include "bpf/task/notices.bpf.h"

struct tls_session {
	__u64 process, address;
};

/* The socket that each session was last seen to read: a read of what it has buffered touches none. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct tls_session);
	__type(value, __u64);
} tls_sockets SEC(".maps");

GLOBAL tls_enters(struct thread *thread, enum tls_call call)
{
	if (!settings.tls || !thread)
		return 0;
	const struct pt_regs *regs = user_registers();
	struct tls_thread *tls = &thread->probes.tls;
	struct tls_session session = {thread->who.process, regs->di};

	if (call == TLS_FREE) {
		bpf_map_delete_elem(&tls_sockets, &session);
		return 0;
	}
	/* One of these may be made of another. */
	if (regs->sp < tls->sp && regs->di == tls->session)
		return 0;
	tls->sp = regs->sp;
	tls->call = call;
	tls->session = regs->di;
	tls->buffer = regs->si;
	tls->count_at = regs->cx;
	tls->did_io = false;
	if (!is_in_tls_read(tls))
		tls->answers = !is_continue_reply(regs->si, (__u32)regs->dx);
	return 0;
}

static __always_inline __u64 socket_of_session(const struct thread *thread)
{
	const struct tls_thread *tls = &thread->probes.tls;
	struct tls_session session = {thread->who.process, tls->session};
	__u64 key = tls->socket, *known = bpf_map_lookup_elem(&tls_sockets, &session);

	if (known && (!tls->did_io || *known == key))
		return *known;
	/* A session that has read nothing itself has what its thread read last, in its handshake or for it. */
	bpf_map_update_elem(&tls_sockets, &session, &key, BPF_ANY);
	return key;
}

/* `address` is 0 if it is not known. Returns whether the bytes came from a client. */
static __always_inline bool receive_plain_text(struct thread *thread, __u64 key, __u64 address, __u64 size)
{
	struct entry *entry = size ? entry_at(key) : NULL;

	if (!entry || !entry->tls)
		return false;
	if (!thread->probes.tls.did_io) {
		charge(thread, current_entry(thread));
		use_socket(thread, key);
	}
	request_received(thread, entry, key);
	label_append(entry, address, size);
	request_labelled(thread, entry, key);
	return true;
}

/*
 * The thread is about to return or, unless it `returns`, to jump out of sight. The instruction lies in the function
 * for `call`, or in one that it jumps to if that is TLS_NONE.
 */
GLOBAL tls_leaves(struct thread *thread, int returns, enum tls_call call)
{
	if (!settings.tls || !thread)
		return 0;
	const struct pt_regs *regs = user_registers();
	struct tls_thread *tls = &thread->probes.tls;
	__u64 size = returns && (int)regs->ax > 0 ? (__u32)regs->ax : 0;

	/* An idle connection's thread waits inside the read, so its start, and with that its buffer, went unseen. */
	if (!tls->session && is_tls_read(call) && tls->did_io && receive_plain_text(thread, tls->socket, 0, size))
		__sync_fetch_and_add(&probes_counters.unseen_reads, 1);
	if (tls->sp != regs->sp)
		return 0;
	if (size && tls->call == TLS_READ_EX)
		bpf_probe_read_user(&size, sizeof size, (void *)tls->count_at);
	if (!is_in_tls_read(tls) && size)
		tls->buffers = !tls->did_io;
	else if (is_in_tls_read(tls) && (size || tls->did_io))
		receive_plain_text(thread, socket_of_session(thread), tls->buffer, size);
	tls->sp = 0;
	return 0;
}
