/*
 * Chooses what EA traces: one process or thread at a time, and all that a server does, since only the collector
 * can tell which request, function or marker a step is part of.
 */
#pragma once

#include "bpf/base/socket.bpf.h"
#include "bpf/task/slice.bpf.h"

#define NONE_CAUGHT_YET 0
#define NONE_CAUGHT_NOW (~0ULL)

struct ea_controls ea_controls;
__u32 ea_found_server;

/* The id of the process or thread entry that is being traced. */
static __u64 caught_life;
static __u8 caught_only_forked;

/* The entry that a thread's steps belong to. Its id is 0 if they are not traced. */
struct traced_entry {
	__u64 id;
	enum entry_kind kind;
};

static __always_inline bool ea_catches(enum entry_kind kind)
{
	return ea_controls.kinds & 1U << kind;
}

/* The id of the thread's process or thread entry, or 0. A main thread would shut out all that it starts. */
static __always_inline __u64 life_of(const struct thread *thread)
{
	if (ea_catches(ENTRY_PROCESS))
		return thread->who.process;
	return ea_catches(ENTRY_THREAD) && thread->who.tid != thread->who.pid ? thread->id : 0;
}

static __always_inline bool catch_life(__u64 id, __u64 vacancy)
{
	return READ_ONCE(caught_life) == vacancy && __sync_val_compare_and_swap(&caught_life, vacancy, id) == vacancy;
}

/* A selected thread, not always current, begins an image: at birth, exec or the census, or on becoming selected. */
static __always_inline void ea_thread_begins(struct thread *thread, struct process *process)
{
	__u64 id = settings.ea ? life_of(thread) : 0;

	if (!id || !controls.collecting)
		return;
	/* A new thread does not make its process new. */
	if (ea_catches(ENTRY_PROCESS) && thread->who.tid != thread->who.pid)
		return;
	if (catch_life(id, NONE_CAUGHT_NOW) || catch_life(id, NONE_CAUGHT_YET))
		caught_only_forked = process->origin == PROCESS_FORKED;
}

/* A thread leaves its image, which ends with it if it is the `last`. Not always current. Its entry events follow. */
static __always_inline void ea_thread_leaves(struct thread *thread, struct process *process, bool last)
{
	__u64 id = settings.ea ? life_of(thread) : 0;

	if (id && (last || !ea_catches(ENTRY_PROCESS)))
		__sync_val_compare_and_swap(&caught_life, id, NONE_CAUGHT_NOW);
}

static __always_inline struct traced_entry traced_entry_of(const struct thread *thread)
{
	__u64 life = life_of(thread);

	/* Of those older than the run, the first to do anything is caught, and not one that only sleeps. */
	if (life && (READ_ONCE(caught_life) == life || (!thread->left && catch_life(life, NONE_CAUGHT_YET))))
		return (struct traced_entry){life, ea_catches(ENTRY_PROCESS) ? ENTRY_PROCESS : ENTRY_THREAD};

	const enum entry_kind kind = thread->named_id ? thread->named_kind : ENTRY_REQUEST;

	return (struct traced_entry){follows_work() && thread->serves && ea_catches(kind) ? ENTRY_UNDECIDED : 0, kind};
}

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
} __attribute__((preserve_access_index));

/* A server is a process with a socket that listens, or one that was accepted. */
SEC("iter/task_file")
int find_server(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;
	const struct thread *thread = task ? thread_of(task) : NULL;

	if (!file || !thread || !is_selected(thread) || (file->f_inode->i_mode & S_IFMT) != S_IFSOCK)
		return 0;
	const __u64 sock = sock_of(file);

	if (KERNEL_FIELD(sock, sock, __sk_common.skc_state) == TCP_LISTEN || socket_kind(sock) == KIND_ACCEPTED)
		ea_found_server = true;
	return 0;
}
