/*
 * Measures what threads use. The scheduler adds up CPU time only at ticks and switches, which is too coarse for a
 * request, so each thread keeps the offset between the scheduler's latest figure and the monotonic clock.
 */
#pragma once

#include "bpf/arch/x86_64/registers.bpf.h"
#include "bpf/task/state.bpf.h"

static __always_inline void anchor_cpu_time(struct thread *thread, struct task_struct *task, __u64 now)
{
	thread->cpu_offset = task->se.sum_exec_runtime - now;
	thread->cpu_anchored = now;
}

/*
 * A new anchor can step back, as it does after the hypervisor has taken the CPU. Time that an entry has certainly run
 * is not held against that: the surplus is carried, and repaid between entries.
 */
static __always_inline void update_cpu_time(struct thread *thread, __u64 estimate, __u64 now, bool in_entry)
{
	__u64 cpu_ns = estimate, least = thread->used.cpu_ns;

	if (in_entry) {
		cpu_ns += thread->cpu_surplus;
		least += MIN(excess(now, thread->cpu_anchored), excess(now, thread->used.wall_ns));
	}
	thread->used.cpu_ns = cpu_ns > least ? cpu_ns : least;
	thread->cpu_surplus = thread->used.cpu_ns - estimate;
}

/* Updates the kernel's figures in `thread->used`. Of a task that is not `running` here, CPU is as of its last tick. */
static __always_inline void usage_update(struct thread *thread, struct task_struct *task, __u64 now, bool running)
{
	if (settings.usage)
		update_cpu_time(thread, running ? now + READ_ONCE(thread->cpu_offset) : task->se.sum_exec_runtime, now,
				running && thread->current_id);
	thread->used.wall_ns = now;
	if (!settings.usage)
		return;
	thread->used.ready_ns = task->sched_info.run_delay;
	thread->used.minor_faults = task->min_flt;
	thread->used.major_faults = task->maj_flt;
}

/* Adds what was used between `from` and `to` to a sum. If it is `contended`, other threads may be adding to it too. */
GLOBAL usage_add(struct usage *sum, struct usage *from, struct usage *to, int contended)
{
	if (!sum || !from || !to)
		return 0;
	__u64 *sums = (__u64 *)sum, *befores = (__u64 *)from, *afters = (__u64 *)to;

	for (__u32 i = 0; i < USAGE_FIGURES && contended; i++)
		__sync_fetch_and_add(&sums[i], afters[i] - befores[i]);
	for (__u32 i = 0; i < USAGE_FIGURES && !contended; i++)
		sums[i] += afters[i] - befores[i];
	return 0;
}

static __always_inline __u64 resident_pages(struct mm_struct *mm)
{
	struct mm_struct___before_6_2 *old = (void *)mm;
	long pages;

	if (bpf_core_type_exists(struct mm_rss_stat___before_6_2))
		pages = BPF_CORE_READ(old, rss_stat.count[MM_FILEPAGES].counter) +
			BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter) +
			BPF_CORE_READ(old, rss_stat.count[MM_SHMEMPAGES].counter);
	else
		pages = BPF_CORE_READ(mm, rss_stat[MM_FILEPAGES].count) +
			BPF_CORE_READ(mm, rss_stat[MM_ANONPAGES].count) +
			BPF_CORE_READ(mm, rss_stat[MM_SHMEMPAGES].count);
	return pages > 0 ? pages : 0;
}

/* Notes the image's peak memory while its address space is still there to be asked. */
static __always_inline void note_peak(struct process *process, struct task_struct *task)
{
	struct mm_struct *mm = task->mm;

	if (!mm)
		return;
	__u64 pages = resident_pages(mm);
	process->peak_pages = pages > mm->hiwater_rss ? pages : mm->hiwater_rss;
}

/* The arguments are whether it is a preemption, the task that leaves the CPU, the next, and the first one's state. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[2];
	struct thread *thread = thread_of((struct task_struct *)arguments[1]);
	__u64 now = 0;

	if (thread) {
		thread->off_since = now = bpf_ktime_get_ns();
		if (!thread->call.first_off)
			thread->call.first_off = now;
		thread->call.slept |= !arguments[0] && arguments[3] != TASK_RUNNING;
	}
	thread = thread_of(task);
	if (thread) {
		now = now ?: bpf_ktime_get_ns();
		thread->off_ns += now - thread->off_since;
		anchor_cpu_time(thread, task, now);
	}
	return 0;
}

SEC("tp_btf/sched_stat_runtime")
int on_runtime(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct thread *thread = thread_of(task);

	if (thread)
		anchor_cpu_time(thread, task, bpf_ktime_get_ns());
	return 0;
}
