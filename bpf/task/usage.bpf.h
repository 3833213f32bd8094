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
 * Now and then the kernel does not run the hook for a switch to a thread. All of its sleep would then pass for CPU
 * time, so a thread that finds itself running, unannounced, starts again from the scheduler's figure.
 */
static __always_inline void notice_missed_switch(struct thread *thread, struct task_struct *task, __u64 now)
{
	if (!thread->off_cpu)
		return;
	anchor_cpu_time(thread, task, now);
	thread->off_cpu = false;
	thread->ready_since = 0;
}

/*
 * A new anchor can step back, as it does after the hypervisor has taken the CPU. Time that the thread has certainly
 * run is not held against that: the surplus is carried, and repaid in its waits.
 */
static __always_inline __u64 cpu_time_now(const struct thread *thread, __u64 now)
{
	const __u64 estimate = now + READ_ONCE(thread->cpu_offset) + thread->cpu_surplus;
	const __u64 least =
		thread->used.cpu_ns + MIN(excess(now, thread->cpu_anchored), excess(now, thread->used.wall_ns));

	return estimate > least ? estimate : least;
}

/* Brings the running thread's CPU time up to date, giving back as much of the surplus as it has used since last time.
 */
static __always_inline void usage_repay_surplus(struct thread *thread)
{
	if (!settings.usage || !thread->cpu_surplus || thread->off_cpu)
		return;
	const __u64 now = bpf_ktime_get_ns(), estimate = now + READ_ONCE(thread->cpu_offset);

	thread->used.cpu_ns = estimate > thread->used.cpu_ns ? estimate : thread->used.cpu_ns;
	thread->used.wall_ns = now;
	thread->cpu_surplus = thread->used.cpu_ns - estimate;
}

static __always_inline __u64 ready_time(const struct thread *thread, struct task_struct *task)
{
	return settings.usage ? task->sched_info.run_delay + thread->throttled_ns : 0;
}

/* Updates the kernel's figures in `thread->used`. Of a task that is not `running` here, CPU is as of its last tick. */
static __always_inline void usage_update(struct thread *thread, struct task_struct *task, __u64 now, bool running)
{
	if (settings.usage && running)
		notice_missed_switch(thread, task, now);
	if (settings.usage) {
		const __u64 estimate = running ? now + READ_ONCE(thread->cpu_offset) : task->se.sum_exec_runtime;
		const __u64 cpu_ns = running && thread->serves ? cpu_time_now(thread, now) : estimate;

		thread->used.cpu_ns = cpu_ns > thread->used.cpu_ns ? cpu_ns : thread->used.cpu_ns;
		thread->cpu_surplus = thread->used.cpu_ns - estimate;
		thread->used.ready_ns = ready_time(thread, task);
		thread->used.minor_faults = task->min_flt;
		thread->used.major_faults = task->maj_flt;
	}
	thread->used.wall_ns = now;
}

/* Adds what was used between `from` and `to` to a sum that other threads may be adding to. */
GLOBAL usage_add(struct usage *sum, struct usage *from, struct usage *to)
{
	if (!sum || !from || !to)
		return 0;
	__u64 *sums = (__u64 *)sum, *befores = (__u64 *)from, *afters = (__u64 *)to;

	for (__u32 i = 0; i < USAGE_FIGURES; i++)
		__sync_fetch_and_add(&sums[i], afters[i] - befores[i]);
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
