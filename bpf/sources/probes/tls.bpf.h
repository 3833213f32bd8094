/*
 * Reports the plain text that a TLS library's reads hand to the server, and that its writes are given. The collector
 * works out which connection a session belongs to.
 */
#pragma once

#include "bpf/sources/transfers/transfer.bpf.h"
#include "bpf/task/notices.bpf.h"

#define GO_INTERFACE_VALUE 8
#define GO_DESCRIPTOR 16

static __always_inline bool is_tls_read(enum tls_call call)
{
	return call == TLS_READ || call == TLS_READ_EX;
}

/* A session begins with an interface to its connection. That of package net leads to a record with the descriptor. */
static __always_inline __u64 socket_of_go_session(__u64 session)
{
	const __u64 record = user_word(user_word(session + GO_INTERFACE_VALUE));

	return record ? sock_at(user_word(record + GO_DESCRIPTOR)) : 0;
}

/* `size` bytes at `buffer`, which may be 0, moved in a call of the current thread that `began` then. */
GLOBAL report_plain_text(struct thread *thread, enum transfer_kind kind, __u64 session, __u64 buffer, __u32 size)
{
	if (!settings.tls || !thread || !is_selected(thread) || !serves(thread))
		return 0;
	transfer_begin(thread, kind, session, size);
	thread->transfer.flags = TRANSFER_PLAIN_TEXT;
	thread->transfer.inode = (__u32)scatter(session);
	thread->transfer.slice.call.time = thread->probes.tls.began;
	if (thread->probes.tls.call == TLS_GO_READ || thread->probes.tls.call == TLS_GO_WRITE)
		thread->transfer.carrier = socket_of_go_session(session);
	bytes_in_buffer(thread, buffer);
	return send_transfer(thread);
}

GLOBAL tls_enters(struct thread *thread, enum tls_call call)
{
	if (!settings.tls || !thread)
		return 0;
	const struct pt_regs *regs = user_registers();
	struct tls_thread *tls = &thread->probes.tls;

	if (call == TLS_FREE)
		return report_plain_text(thread, TRANSFER_CLOSED, regs->di, 0, 0);
	/* Go's Write is reported as it begins, when its arguments are in registers. Its sends follow. */
	if (call == TLS_GO_WRITE) {
		tls->began = bpf_ktime_get_ns();
		tls->call = call;
		return regs->cx ? report_plain_text(thread, TRANSFER_SENT, regs->ax, regs->bx, regs->cx) : 0;
	}
	/* One of these may be made of another. */
	if (regs->sp < tls->sp && regs->di == tls->session)
		return 0;
	__u64 count_at = regs->cx, after_flags = regs->r8;

	barrier_var(count_at);
	barrier_var(after_flags);
	*tls = (struct tls_thread){
		.sp = regs->sp,
		.session = regs->di,
		.buffer = regs->si,
		.count_at = call == TLS_READ || call == TLS_WRITE ? 0
			    : call == TLS_WRITE_EX2		  ? after_flags
								  : count_at,
		.began = bpf_ktime_get_ns(),
		.call = call,
	};
	return 0;
}

/*
 * Go's Read returns a count. Its session and its buffer are still where a function keeps its arguments,
 * above the return address. So a read that was already waiting when the probes came is seen whole.
 */
static __always_inline int go_read_returns(struct thread *thread)
{
	const struct pt_regs *regs = user_registers();
	struct {
		__u64 return_address, session, buffer, room;
	} kept;

	if (!regs->ax || bpf_probe_read_user(&kept, sizeof kept, (void *)regs->sp) || regs->ax > kept.room)
		return 0;
	thread->probes.tls.began = 0;
	thread->probes.tls.call = TLS_GO_READ;
	return report_plain_text(thread, TRANSFER_RECEIVED, kept.session, kept.buffer, regs->ax);
}

/*
 * The thread is about to return or, unless it `returns`, to jump out of sight. The instruction lies in the function
 * for `call`, or in one that it jumps to if that is TLS_NONE.
 */
GLOBAL tls_leaves(struct thread *thread, int returns, enum tls_call call)
{
	if (!settings.tls || !thread)
		return 0;
	if (call == TLS_GO_READ)
		return go_read_returns(thread);
	const struct pt_regs *regs = user_registers();
	struct tls_thread *tls = &thread->probes.tls;
	__u64 size = returns && (int)regs->ax > 0 ? (__u32)regs->ax : 0;

	/* An idle connection's thread waits inside the read, so its start, and with that its buffer, went unseen. */
	if (!tls->session && is_tls_read(call) && size) {
		__sync_fetch_and_add(&probes_counters.unseen_reads, 1);
		return report_plain_text(thread, TRANSFER_RECEIVED, 0, 0, size);
	}
	if (tls->sp != regs->sp)
		return 0;
	if (size && tls->count_at)
		bpf_probe_read_user(&size, sizeof size, (void *)tls->count_at);
	if (size)
		report_plain_text(thread, is_tls_read(tls->call) ? TRANSFER_RECEIVED : TRANSFER_SENT, tls->session,
				  tls->buffer, size);
	tls->sp = 0;
	return 0;
}
