/* Tells the collector of the processes and files that may need probes, and keeps quiet about those that do not. */
#pragma once

#include "bpf/arch/x86_64/probes.bpf.h"
#include "bpf/task/select.bpf.h"

#define STRAY_NOTICE_GAP_NS 2000000
#define PROT_EXEC 4

const volatile struct probes_settings probes_settings;
struct probes_counters probes_counters;
/* Some file is probed process by process, so a new process needs probes of its own. */
__u32 forks_need_probes;
static __u64 next_stray_notice;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_BYTES);
} notices SEC(".maps");

/* Files that need nothing more when a process maps them: they have no probes, or have them in every process. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct file_key);
	__type(value, __u32); /* up to this enum probe_reach */
} settled_files SEC(".maps");

/* The collector reads a process's enum probe_reach here, through a pidfd. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} reaches SEC(".maps");

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
	__u32 s_dev;
};

struct inode___since_6_11 {
	struct super_block *i_sb;
	__u32 i_generation, i_mtime_nsec;
};

struct inode___since_6_7 {
	struct timespec64 __i_mtime;
};

struct inode___before_6_7 {
	struct timespec64 i_mtime;
};

#pragma clang attribute pop

static __always_inline struct file_key key_of(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct inode___since_6_11 *newest = (void *)inode;
	struct inode___since_6_7 *middle = (void *)inode;
	struct inode___before_6_7 *oldest = (void *)inode;
	struct file_key key = {
		.inode = BPF_CORE_READ(inode, i_ino),
		.device = BPF_CORE_READ(newest, i_sb, s_dev),
		.generation = BPF_CORE_READ(newest, i_generation),
	};

	if (bpf_core_field_exists(newest->i_mtime_nsec))
		key.modified_ns = BPF_CORE_READ(newest, i_mtime_nsec);
	else if (bpf_core_field_exists(middle->__i_mtime))
		key.modified_ns = BPF_CORE_READ(middle, __i_mtime.tv_nsec);
	else
		key.modified_ns = BPF_CORE_READ(oldest, i_mtime.tv_nsec);
	return key;
}

static __always_inline void send_notice(struct notice *notice)
{
	notice->time = bpf_ktime_get_ns();
	if (bpf_ringbuf_output(&notices, notice, sizeof *notice, 0))
		__sync_fetch_and_add(&probes_counters.notices_lost, 1);
}

GLOBAL notice_file(struct thread *thread, __u64 file, __u64 start, __u64 bytes)
{
	if (!probes_settings.on || !thread || !file)
		return 0;
	struct notice notice = {.kind = NOTICE_MAPPED,
				.pid = thread->who.pid,
				.key = key_of((void *)file),
				.start = start,
				.reach = thread->probes.reach,
				.pages = (bytes + PAGE_BYTES - 1) / PAGE_BYTES};
	__u32 *settled = bpf_map_lookup_elem(&settled_files, &notice.key);

	if (!settled || *settled < notice.reach)
		send_notice(&notice);
	return 0;
}

GLOBAL notice_stray(__u64 cookie)
{
	struct notice notice = {.kind = NOTICE_STRAY, .cookie = cookie};
	__u64 now = bpf_ktime_get_ns();

	if (now < next_stray_notice)
		return 0;
	next_stray_notice = now + STRAY_NOTICE_GAP_NS;
	notice.pid = visible_pid_of(bpf_get_current_task_btf());
	send_notice(&notice);
	return 0;
}

static __always_inline enum probe_reach reach_of(const struct thread *thread)
{
	if (!is_in_place(thread))
		return REACH_NONE;
	return thread->owner_matches ? REACH_ALL : probes_settings.owners_by_marker ? REACH_MARKED : REACH_NONE;
}

/* A process's reach is that of its main thread. */
static __always_inline void update_reach(struct thread *thread, struct task_struct *task)
{
	__u32 reach = thread->probes.reach = reach_of(thread);

	if (task->pid != task->tgid)
		return;
	__u32 *stored = bpf_task_storage_get(&reaches, task, NULL, reach ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (stored)
		*stored = reach;
}

static __always_inline void notice_process(const struct thread *thread, enum notice_kind kind)
{
	struct notice notice = {.kind = kind, .pid = thread->who.pid, .reach = thread->probes.reach};

	send_notice(&notice);
}

/* A thread that has been located begins an image: at its birth, at its exec or at the census. */
static __always_inline void probes_thread_begins(struct thread *thread, struct task_struct *task,
						 const struct process *process)
{
	if (!probes_settings.on)
		return;
	__builtin_memset(&thread->probes, 0, sizeof thread->probes);
	update_reach(thread, task);
	if (!thread->probes.reach || process->threads != 1)
		return;
	if (process->origin == PROCESS_EXECED)
		notice_file(thread, (__u64)BPF_CORE_READ(task, mm, exe_file), 0, 0);
	else if (!controls.collecting || process->origin == PROCESS_FOUND)
		notice_process(thread, NOTICE_FOUND);
	else if (forks_need_probes)
		notice_process(thread, NOTICE_BEGAN);
}

/* A thread has a new owner or cgroup, or has been followed. */
static __always_inline void probes_thread_moved(struct thread *thread, struct task_struct *task)
{
	if (!probes_settings.on)
		return;
	__u32 before = thread->probes.reach;

	update_reach(thread, task);
	if (thread->probes.reach > before)
		notice_process(thread, NOTICE_BEGAN);
}

/* With no hook on mmap, files that the current thread's process has mapped show only in how much code it has. */
static __always_inline void probes_look_for_new_code(struct thread *thread, struct task_struct *task)
{
	if (!probes_settings.on || !thread->probes.reach || thread->probes.code_pages == task->mm->exec_vm)
		return;
	struct process *process = process_of(thread);

	thread->probes.code_pages = task->mm->exec_vm;
	if (process && process->code_pages != task->mm->exec_vm) {
		process->code_pages = task->mm->exec_vm;
		notice_process(thread, NOTICE_FOUND);
	}
}

/* A system call of the current thread, selected or not, returns. */
static __always_inline void probes_macro_returns(struct thread *thread, const struct pt_regs *regs, long result)
{
	if (probes_settings.on && regs->orig_ax == MACRO_MMAP && result > 0 && regs->dx & PROT_EXEC &&
	    thread->probes.reach)
		notice_file(thread, (__u64)file_of(regs->r8), result, regs->si);
}
