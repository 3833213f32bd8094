/* Looks at the files that a macro works on, to count finds, files and bytes, and to follow requests. */
#pragma once

#include "bpf/sources/request.bpf.h"

enum file_use {
	USE_READ,
	USE_WRITE,
	USE_CONNECT,
	USE_CLOSE,
};

/* Returns the file's mode, and its inode's number. */
static __always_inline __u16 inode_of(struct file *file, __u64 *number)
{
	if (can_cast()) {
		const struct file *typed = bpf_rdonly_cast(file, bpf_core_type_id_kernel(struct file));

		*number = typed->f_inode->i_ino;
		return typed->f_inode->i_mode;
	}
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	*number = BPF_CORE_READ(inode, i_ino);
	return BPF_CORE_READ(inode, i_mode);
}

/* Returns the type bits of the file's mode, or 0 for a descriptor that is not open. */
GLOBAL before_use(struct thread *thread, __u32 fd, enum file_use use)
{
	struct file *file = file_of(fd);

	if (!thread || !file)
		return 0;
	__u64 key;
	__u16 mode = inode_of(file, &key) & S_IFMT;

	if (mode != S_IFSOCK || !follows(ENTRY_REQUEST))
		return mode;
	switch (use) {
	case USE_READ:
		request_before_read(thread, (__u64)file, key);
		break;
	case USE_WRITE:
		request_before_write(thread, (__u64)file, key);
		break;
	case USE_CONNECT:
		outbound_claim(thread, key, true);
		break;
	case USE_CLOSE:
		request_before_close(thread, (__u64)file, key);
		break;
	}
	return mode;
}

static __always_inline bool only_peeks(const struct call *call)
{
	__u64 flags = call->role == ROLE_RECV ? call->arguments[3] : call->arguments[2];

	return flags & (MSG_PEEK | MSG_ERRQUEUE);
}

GLOBAL io_enter(struct thread *thread)
{
	if (!thread)
		return 0;
	struct call *call = &thread->call;
	__u32 fd = call->arguments[0];

	switch (call->role) {
	case ROLE_RECV:
	case ROLE_RECVMSG:
		if (!only_peeks(call))
			call->source_mode = before_use(thread, fd, USE_READ);
		return 0;
	case ROLE_READ:
	case ROLE_READV:
		call->source_mode = before_use(thread, fd, USE_READ);
		return 0;
	case ROLE_SENDFILE:
		call->source_mode = before_use(thread, call->arguments[1], USE_READ);
		call->sink_mode = before_use(thread, fd, USE_WRITE);
		return 0;
	case ROLE_SPLICE:
		call->source_mode = before_use(thread, fd, USE_READ);
		call->sink_mode = before_use(thread, call->arguments[2], USE_WRITE);
		return 0;
	case ROLE_WRITE:
	case ROLE_WRITEV:
		call->sink_mode = before_use(thread, fd, USE_WRITE);
		return 0;
	default:
		break;
	}
	if (!follows(ENTRY_REQUEST))
		return 0;
	if (call->role == ROLE_CONNECT || call->role == ROLE_CLOSE)
		before_use(thread, fd, call->role == ROLE_CONNECT ? USE_CONNECT : USE_CLOSE);
	else if (call->role == ROLE_ACCEPT || call->role == ROLE_EPOLL || call->role == ROLE_POLL)
		request_before_wait(thread);
	else if (call->role == ROLE_SYNC)
		request_before_sync(thread);
	return 0;
}

static __always_inline bool was_created(__u32 fd)
{
	struct file *file = file_of(fd);

	return BPF_CORE_READ(file, f_mode) & FMODE_CREATED || BPF_CORE_READ(file, f_flags) & O_TMPFILE_BIT;
}

/* For a macro that succeeded, before anything else is made of it: a read may begin the request that it belongs to. */
static __always_inline void io_done(struct thread *thread, __u64 result)
{
	const struct call *call = &thread->call;

	if (call->socket && call->source_mode == S_IFSOCK && result)
		request_after_read(thread, result);
	if (call->role == ROLE_ACCEPT && follows(ENTRY_REQUEST))
		socket_accepted(result);
	if (call->source_mode)
		thread->used.bytes_read += result;
	if (call->sink_mode)
		thread->used.bytes_written += result;
	thread->used.finds += call->source_mode == S_IFREG;
	thread->used.files += call->sink_mode == S_IFREG;
	if (call->role == ROLE_FALLOCATE || (call->role == ROLE_OPEN && was_created(result)))
		thread->used.getfcs++;
}

/* After all else has been made of a macro: it may end the request that it belonged to. */
static __always_inline void io_leave(struct thread *thread, long result)
{
	const struct call *call = &thread->call;

	if (call->shared)
		request_after_sync(thread);
	else if (call->socket && call->role == ROLE_CLOSE)
		request_after_close(thread);
	else if (call->socket && call->sink_mode == S_IFSOCK && result > 0)
		request_after_write(thread, result);
}
