/* What the collector runs itself: the census of tasks that are already there, and the sweeps of idle state. */
#pragma once

#include "bpf/sources/life.bpf.h"

/* An answered request ends once its socket has been quiet this long, or ten times that if a thread still holds it. */
#define IDLE_NS 1000000000ULL
#define HELD_IDLE_NS (10 * IDLE_NS)
/* The hooks stay on after a shift for its requests' sake, so those count as idle this many times sooner. */
#define SHIFT_HASTE 20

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

/* How many tasks the census has adopted. The collector repeats it until it finds no more. */
__u64 adopted;

SEC("iter.s/task")
int census(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (!task || task->flags & PF_EXITING || thread_of(task))
		return 0;
	__u32 pid = visible_pid_of(task), key = task->tgid;
	if (pid == settings.collector_pid || !trace_ancestry(address_of(task), pid, NULL))
		return 0;

	struct process *process = bpf_map_lookup_elem(&processes, &key);
	if (!process)
		process = adopt_process(task, pid, bpf_ktime_get_ns());
	struct thread *thread = thread_create(task, process, bpf_ktime_get_ns());
	if (!thread || !process)
		return 0;
	adopted++;
	thread_begin(thread, task, process);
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
	process->started = thread->used.wall_ns;
	__builtin_memset(&process->used, 0, sizeof process->used);
	return 0;
}

/*
 * What a closing sweep has left open for want of room in the ring, or a sweep after a shift because it is still under
 * way. The collector sweeps again until there is none.
 */
__u64 unswept;

SEC("iter/task")
int sweep_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? thread_of(task) : NULL;

	if (!task || !thread || thread->left || !thread->program_matches)
		return 0;
	if (!controls.closing) {
		tally_flush(thread, false);
		rc_send_ledger(thread, task->se.sum_exec_runtime, false);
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

static __always_inline bool is_abandoned(const struct entry *entry, __u64 key)
{
	__u32 process_key = entry->process_key;

	if (entry->sock)
		return socket_is_gone(entry, key);
	const struct process *process = bpf_map_lookup_elem(&processes, &process_key);
	return entry->id && (!process || process->serial != entry->record.event.who.process);
}

static __always_inline bool is_idle(const struct entry *entry, __u64 now, __u32 haste)
{
	return entry->replied && excess(now, entry->touched) > (entry->holders > 0 ? HELD_IDLE_NS : IDLE_NS) / haste;
}

GLOBAL sweep_entry(struct entry *entry, __u64 key, __u64 now)
{
	if (!entry)
		return 0;
	bool abandoned = is_abandoned(entry, key);
	bool idle = is_idle(entry, now, 1), under_way = !is_idle(entry, now, SHIFT_HASTE);

	if (entry->id && (abandoned || idle || controls.closing || is_resting())) {
		/* A marker that was never ended is unfinished; a request whose connection went is unanswered. */
		if ((is_resting() ? under_way : !entry->replied) && (!abandoned || !entry->sock))
			entry->record.flags |= ENTRY_UNFINISHED;
		entry->swept = true;
		request_end(entry, abandoned ? entry->touched : now, false);
	}
	if (entry->id && (controls.closing || (works_in_shifts() && entry->record.weight && under_way)))
		unswept++;
	if ((abandoned || is_resting()) && !entry->id)
		bpf_map_delete_elem(&entries, &key);
	return 0;
}

static long visit_entry(void *map, __u64 *key, struct entry *entry, __u64 *now)
{
	sweep_entry(entry, *key, *now);
	return 0;
}

SEC("raw_tp")
int sweep_entries(void *context)
{
	__u64 now = bpf_ktime_get_ns();

	bpf_for_each_map_elem(&entries, visit_entry, &now, 0);
	return 0;
}
