/* What the collector runs itself: the census of tasks that are already there, and the sweep of their counts. */
#pragma once

#include "bpf/sources/life.bpf.h"

/* The address of a task as a plain number, which a global function can take. */
static __always_inline __u64 address_of(struct task_struct *task)
{
	__u64 address;

	bpf_probe_read_kernel(&address, sizeof address, &task);
	return address;
}

static __always_inline struct process *adopt_process(struct task_struct *task, __u32 pid, __u64 now)
{
	struct exec_path *path = exec_path(PATH_FOR_CENSUS);
	struct process *process = path ? process_create(task->tgid) : NULL;

	if (!path || !process)
		return NULL;
	trace_ancestry(address_of(task), pid, &process->identity);
	/* COMMAND is still a copy of the collector, and has nothing to select until its exec. */
	if (pid != settings.command_pid) {
		read_exec_path(path, task);
		name_process(process, path, (__u64)BPF_CORE_READ(task, mm, exe_file));
	}
	image_begin(process, task, PROCESS_FOUND, now);
	return process;
}

/* A sleep that began unseen counts from the thread's last usage_update. */
static __always_inline void note_if_asleep(struct thread *thread, struct task_struct *task)
{
	const bool sleeps = settings.usage && task->__state != TASK_RUNNING;

	thread->off_cpu = sleeps;
	thread->sleep.began =
		(struct instant){sleeps ? thread->used.wall_ns : 0, thread->used.cpu_ns, thread->used.ready_ns};
}

/* Selects a thread that is already known, from now on. */
static __always_inline void follow(struct thread *thread, struct task_struct *task)
{
	struct process *process = process_of(thread);

	if (!process || thread->left)
		return;
	process->followed = process->program_matches = process->partial = true;
	thread->who.followed = thread->program_matches = thread->partial = true;
	judge(thread);
	probes_thread_moved(thread, task);
}

/* How many tasks the census has adopted. The collector repeats it until it finds no more. */
__u64 adopted;

SEC("iter.s/task")
int census(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING)
		return 0;
	struct thread *known = thread_of(task);

	if (known && (!controls.followed.count || is_selected(known)))
		return 0;
	__u32 pid = visible_pid_of(task), key = task->tgid;
	const __u32 descent = pid == settings.collector_pid ? 0 : trace_ancestry(address_of(task), pid, NULL);

	if (known && descent & FROM_FOLLOWED)
		follow(known, task);
	if (known || !descent)
		return 0;

	struct thread *claimed = claim_task(task);
	if (!claimed)
		return 0;
	struct process *process = bpf_map_lookup_elem(&processes, &key);
	if (!process)
		process = adopt_process(task, pid, bpf_ktime_get_ns());
	struct thread *thread = thread_create(task, claimed, process, bpf_ktime_get_ns());
	if (!thread || !process)
		return 0;
	adopted++;
	if (bpf_core_field_exists(task->io_uring) && task->io_uring)
		controls.needs.uring = true;
	thread_begin(thread, task, process);
	if (descent & FROM_FOLLOWED)
		follow(thread, task);
	thread->partial = true;
	note_if_asleep(thread, task);
	/* Its exit hook may have run before it had any state. */
	if (READ_ONCE(task->flags) & PF_EXITING)
		thread_die(thread, task);
	return 0;
}

/* Attaching can take seconds, and what threads used meanwhile is no part of the run. */
SEC("iter/task")
int start_counting(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;
	struct process *process = thread ? process_of(thread) : NULL;

	if (!task || !thread || !process || thread->left)
		return 0;
	usage_update(thread, task, bpf_ktime_get_ns(), false);
	thread_count_from_here(thread);
	note_if_asleep(thread, task);
	process->started = thread->used.wall_ns;
	__builtin_memset(&process->used, 0, sizeof process->used);
	return 0;
}

#define LONG_SLICE_NS 100000000

/*
 * A busy server's thread sends its own tally as each slice ends. If one ended while the sweep held the tally, the
 * counts would follow that end through the ring, and go to the next entry. But a sleeping thread's slice is ended by
 * report_progress, so its tally must go first.
 */
static __always_inline void sweep_tally(struct thread *thread)
{
	const __u64 now = bpf_ktime_get_ns(), asleep_since = READ_ONCE(thread->sleep.began.time);

	if (asleep_since || !thread->serves || excess(now, READ_ONCE(thread->reported)) > LONG_SLICE_NS)
		tally_flush(thread, asleep_since ?: now, false);
}

/* What a closing sweep has left for want of room in the ring. The collector sweeps again until there is none. */
__u64 unswept;

SEC("iter/task")
int sweep_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!task || !thread || thread->left || !thread->program_matches)
		return 0;
	if (!controls.closing) {
		if (is_selected(thread))
			announce_if_new(thread);
		sweep_tally(thread);
		report_progress(thread, task->se.sum_exec_runtime, false);
		return 0;
	}
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 2) {
		unswept++;
		return 0;
	}
	struct parting parting = {.flags = ENTRY_UNFINISHED, .exit = EXIT_NONE};
	struct process *process = process_of(thread);

	if (process && settings.rc)
		note_peak(process, task);
	usage_update(thread, task, bpf_ktime_get_ns(), false);
	thread_leave(thread, &parting);
	return 0;
}
