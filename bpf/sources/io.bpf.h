/* Looks at the files that a system call works on, to count finds, files and bytes, and to report its transfers. */
#pragma once

#include "bpf/sources/transfers/transfer.bpf.h"

#define MOST_MESSAGES 1024

enum file_use {
	USE_READ,
	USE_WRITE,
	USE_CLOSE,
};

static __always_inline bool reports_transfers(void)
{
	return follows(ENTRY_REQUEST) && !settings.socket_source;
}

/* Notes in the thread's call what is behind one of its descriptors. */
GLOBAL before_use(struct thread *thread, __u32 fd, enum file_use use)
{
	struct file *file = file_of(fd);

	if (!thread || !file)
		return 0;
	struct call *call = &thread->call;
	const __u16 mode = KERNEL_FIELD(inode, KERNEL_FIELD(file, file, f_inode), i_mode) & S_IFMT;

	if (use == USE_READ)
		call->source_mode = mode;
	else if (use == USE_WRITE)
		call->sink_mode = mode;
	if (mode != S_IFSOCK || !reports_transfers() || (use == USE_CLOSE && !is_last_reference(file)))
		return 0;
	const __u64 sock = sock_of(file);
	const enum socket_kind kind = reported_kind(thread, sock);

	if (kind == KIND_OTHER)
		return 0;
	/* This call may be what has shown that the process serves. */
	if (!thread->go.has_reported)
		notice_goroutine(thread, GO_AT_CALL);
	if (use == USE_READ) {
		call->source = sock;
		call->source_kind = kind;
	} else {
		call->sink = sock;
		call->sink_kind = kind;
	}
	/* After the close, the socket will no longer show its inode. */
	if (use == USE_CLOSE)
		call->arguments[1] = inode_of_sock(sock);
	else if (use == USE_WRITE && kind == KIND_ACCEPTED)
		note_sending(sock, true);
	take_instant(thread, &call->entered);
	return 0;
}

static __always_inline bool only_peeks(const struct call *call)
{
	__u64 flags = call->role == ROLE_RECVMSG ? call->arguments[2] : call->arguments[3];

	return flags & (MSG_PEEK | MSG_ERRQUEUE);
}

static __always_inline int io_enter(struct thread *thread)
{
	struct call *call = &thread->call;
	__u32 fd = call->arguments[0];

	switch (call->role) {
	case ROLE_RECV:
	case ROLE_RECVMSG:
	case ROLE_RECVMMSG:
		return only_peeks(call) ? 0 : before_use(thread, fd, USE_READ);
	case ROLE_READ:
	case ROLE_READV:
		return before_use(thread, fd, USE_READ);
	case ROLE_SENDFILE:
		before_use(thread, call->arguments[1], USE_READ);
		return before_use(thread, fd, USE_WRITE);
	case ROLE_SPLICE:
		before_use(thread, fd, USE_READ);
		return before_use(thread, call->arguments[2], USE_WRITE);
	case ROLE_WRITE:
	case ROLE_WRITEV:
	case ROLE_SENDMSG:
	case ROLE_SENDMMSG:
		return before_use(thread, fd, USE_WRITE);
	case ROLE_CLOSE:
		return reports_transfers() && thread->serves ? before_use(thread, fd, USE_CLOSE) : 0;
	case ROLE_ACCEPT:
	case ROLE_EPOLL:
	case ROLE_SELECT:
	case ROLE_POLL:
	case ROLE_SYNC:
		if (reports_transfers() && thread->serves)
			take_instant(thread, &call->entered);
		return 0;
	default:
		return 0;
	}
}

static __always_inline bool was_created(__u32 fd)
{
	struct file *file = file_of(fd);

	return BPF_CORE_READ(file, f_mode) & FMODE_CREATED || BPF_CORE_READ(file, f_flags) & O_TMPFILE_BIT;
}

static __always_inline __u32 length_of_message(const struct thread *thread, __u32 index)
{
	const struct user_batched_message *message = (struct user_batched_message *)thread->call.arguments[1] + index;
	__u32 length = 0;

	if (!(thread->call.macro & MACRO_COMPAT))
		bpf_probe_read_user(&length, sizeof length, &message->length);
	return length;
}

/* `thread->bytes.position` holds the sum, as the verifier would follow a sum on the stack through every turn. */
static long add_message(__u32 index, struct thread **thread)
{
	(*thread)->bytes.position += length_of_message(*thread, index);
	return 0;
}

/* How many bytes the thread's call moved, if it returned `result`. */
GLOBAL bytes_of_call(struct thread *thread, __u32 result)
{
	struct thread *summed = thread;

	if (!thread || !moves_many_messages(thread->call.role))
		return result;
	thread->bytes.position = 0;
	bpf_loop(MIN(result, MOST_MESSAGES), add_message, &summed, 0);
	return thread->bytes.position;
}

/* Counts what a call that succeeded has done. A pipe that splice goes through is only a buffer, and is not counted. */
static __always_inline void io_count(struct thread *thread, __u64 result)
{
	const struct call *call = &thread->call;
	const __u16 buffer_mode = call->role == ROLE_SPLICE ? S_IFIFO : 0;
	const __u32 bytes = moves_many_messages(call->role) ? bytes_of_call(thread, result) : result;

	if (call->source_mode && call->source_mode != buffer_mode)
		thread->used.bytes_read += bytes;
	if (call->sink_mode && call->sink_mode != buffer_mode)
		thread->used.bytes_written += bytes;
	thread->used.finds += call->source_mode == S_IFREG;
	thread->used.files += call->sink_mode == S_IFREG;
	if (call->role == ROLE_FALLOCATE || (call->role == ROLE_OPEN && was_created(result)))
		thread->used.getfcs++;
	if (call->role == ROLE_ACCEPT && follows(ENTRY_REQUEST))
		note_accepted(sock_of(file_of(result)));
}

/* Reports `size` bytes at `address` that the thread's call moved, which `later` more followed. */
GLOBAL report_bytes(struct thread *thread, __u64 address, __u32 size, __u32 later)
{
	if (!reports_transfers() || !thread || !size)
		return 0;
	struct call *call = &thread->call;

	transfer_begin(thread, call->sink ? TRANSFER_SENT : TRANSFER_RECEIVED, call->sink ?: call->source, size);
	thread->transfer.slice.call = call->entered;
	if (call->entered.time)
		thread->transfer.slice.used.flags |= READING_COUNTS_CALL;
	if (call->source_mode == S_IFREG)
		thread->transfer.flags |= TRANSFER_FROM_FILE;
	call->entered.time = 0;
	locate_bytes(thread, call->macro, call->role, address);
	transfer_report(thread, call->sink ? call->sink_kind : call->source_kind, later);
	return 0;
}

static long report_message(__u32 index, struct thread **reporting)
{
	struct thread *thread = *reporting;
	const __u32 length = length_of_message(thread, index);

	thread->next_message -= length;
	report_bytes(thread, thread->call.arguments[1] + index * sizeof(struct user_batched_message), length,
		     thread->next_message);
	return 0;
}

GLOBAL report_messages(struct thread *thread, __u32 count)
{
	struct thread *reporting = thread;

	if (!reports_transfers() || !thread)
		return 0;
	thread->next_message = (__u32)bytes_of_call(thread, count);
	bpf_loop(MIN(count, MOST_MESSAGES), report_message, &reporting, 0);
	return 0;
}

GLOBAL report_close(struct thread *thread)
{
	if (!reports_transfers() || !thread)
		return 0;
	transfer_begin(thread, TRANSFER_CLOSED, thread->call.sink, 0);
	thread->transfer.inode = thread->call.arguments[1];
	return send_transfer(thread);
}

/* The thread's call on a socket has returned, and has been counted. */
static __always_inline void io_report(struct thread *thread, long result)
{
	const struct call *call = &thread->call;

	if (call->role == ROLE_CLOSE) {
		report_close(thread);
		return;
	}
	if (result > 0 && moves_many_messages(call->role))
		report_messages(thread, result);
	else if (result > 0)
		report_bytes(thread, call->arguments[1], result, 0);
	if (call->sink_kind == KIND_ACCEPTED)
		note_sending(call->sink, false);
}
