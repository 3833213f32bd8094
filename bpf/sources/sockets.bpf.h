/*
 * The source of transfers that needs no hook on system calls: the tracepoints after each receive and send, which came
 * with Linux 6.3. Beside the other source, it reports only what io_uring moves.
 */
#pragma once

#include "bpf/sources/system_calls.bpf.h"
#include "bpf/sources/transfers/uring.bpf.h"

/* The hook runs once for each message of sendmmsg and recvmmsg, and is not told which. They come in order. */
static __always_inline __u64 next_message(struct thread *thread, __u64 messages, __u32 count)
{
	const __u64 index = thread->messages == messages && thread->next_message < count ? thread->next_message : 0;

	thread->messages = messages;
	thread->next_message = index + 1;
	return messages + index * sizeof(struct user_batched_message);
}

/* Says where the bytes of the current thread's transfer are, from its system call's registers. */
static __always_inline void locate_bytes_of_call(struct thread *thread, const struct pt_regs *regs, __u32 macro,
						 enum role role)
{
	__u64 address = macro_argument(regs, macro, 1);

	if (moves_many_messages(role))
		address = next_message(thread, address, macro_argument(regs, macro, 2));
	locate_bytes(thread, macro, role, address);
}

static __always_inline void socket_transferred(__u64 sock, int size, bool sent)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = selected_thread(task);

	if (thread && size <= 0)
		thread->messages = 0;
	if (!thread || size <= 0)
		return;
	const struct pt_regs *regs = user_registers();
	const __u32 macro = macro_of(task, regs->orig_ax);
	const enum role role = settings.roles[at_most(macro, MACRO_OTHER)];
	/* io_uring also does its work in threads of its own, and whenever a thread is about to return to user mode. */
	const bool in_own_call = (sent ? role_writes(role) : role_reads(role)) && !(task->flags & PF_IO_WORKER) &&
				 (settings.socket_source ? regs->ax == -(__u64)ENOSYS : thread->call.active);
	const enum socket_kind kind = in_own_call && !settings.socket_source ? KIND_OTHER : reported_kind(thread, sock);

	if (kind == KIND_OTHER)
		return;
	notice_goroutine(thread, sent ? GO_AT_WRITE : GO_AT_CALL);

	const bool counts_call =
		settings.socket_source && !settings.light && in_own_call && count_call_early(thread, size);

	if (settings.light)
		probes_look_for_new_code(thread, task);
	if (!in_own_call)
		*(sent ? &thread->used.bytes_written : &thread->used.bytes_read) += size;
	transfer_begin(thread, sent ? TRANSFER_SENT : TRANSFER_RECEIVED, sock, size);
	if (counts_call)
		thread->transfer.slice.used.flags |= READING_COUNTS_CALL;
	if (settings.socket_source && in_own_call) {
		locate_bytes_of_call(thread, regs, macro, role);
	} else {
		ask_for_hooks(&controls.needs.uring);
		locate_uring_bytes(thread);
	}
	transfer_report(thread, kind, 0);
}

/* The arguments of these two are the socket, the result and the flags. */
SEC("raw_tp/sock_recv_length")
int on_receive(__u64 *arguments)
{
	if (bpf_get_current_task_btf()->bpf_storage && !(arguments[2] & (MSG_PEEK | MSG_ERRQUEUE)))
		socket_transferred(arguments[0], arguments[1], false);
	return 0;
}

SEC("raw_tp/sock_send_length")
int on_send(__u64 *arguments)
{
	if (bpf_get_current_task_btf()->bpf_storage)
		socket_transferred(arguments[0], arguments[1], true);
	return 0;
}

/* An event loop sends on a new connection only once it is up, so whose it is shows only when it is begun. */
SEC("raw_tp/inet_sock_set_state")
int on_connect(__u64 *arguments)
{
	struct thread *thread = (int)arguments[2] == TCP_SYN_SENT ? selected_thread(bpf_get_current_task_btf()) : NULL;

	if (!thread || !serves(thread) || !inode_of_sock(arguments[0]))
		return 0;
	notice_goroutine(thread, GO_AT_CALL);
	transfer_begin(thread, TRANSFER_CONNECTING, arguments[0], 0);
	transfer_report(thread, KIND_OUTBOUND, 0);
	return 0;
}
