/* Sees threads leave and get a CPU, who woke them, and who had the CPU while they waited for it. */
#pragma once

#include "bpf/task/goroutines.bpf.h"

/* A shorter wait for a CPU is in its request's `ready_ns`, and has no event of its own. */
#define LONG_DELAY_NS 500000
/* A thread that had the CPU for less is not remembered as having held it. */
#define LONG_HOLD_NS 100000
#define HOLDERS 64 /* stretches, so about 200 ms of a busy CPU */
#define RIVALS 12
#define MOST_CGROUP_LEVELS 6
/* A task's kernel stack is no larger, even with KASAN. */
#define KERNEL_STACK_BYTES 32768

struct processor {
	__u64 switched;	 /* when its current task got it */
	__u64 timed_out; /* the task that the timer which is expiring would wake, if it is a sleeper's */
	__u32 next_holder;
	struct cpu_holder holders[HOLDERS];
	/* For one delay at a time: each party's stretches, added up. */
	struct rival {
		__u32 party, longest; /* the index of its longest stretch */
		__u64 held_ns, longest_ns;
	} rivals[RIVALS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct processor);
} processors SEC(".maps");

static __always_inline struct processor *this_processor(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&processors, &zero);
}

static __always_inline bool reports_delays(void)
{
	return settings.rc && follows_work();
}

/* Names the current task. */
GLOBAL describe_outsider(struct outsider *outsider)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!outsider)
		return 0;
	bpf_probe_read_kernel_str(outsider->program, sizeof outsider->program, task->group_leader->comm);
	bpf_probe_read_kernel_str(outsider->cgroup, sizeof outsider->cgroup, task->cgroups->dfl_cgrp->kn->name);
	return 0;
}

/* For how long the task's CPU cgroup and those above it have been throttled, in all. It is the same in v1 and v2. */
static __always_inline __u64 throttling_of(struct task_struct *task)
{
	struct task_group *group = NULL;
	__u64 total = 0;

	if (!bpf_core_field_exists(group->cfs_bandwidth.throttled_time) ||
	    !bpf_core_field_exists(task->sched_task_group))
		return 0;
	group = task->sched_task_group;
	/* The kernel's `hierarchical_quota` could spare us this walk, but in Linux 6.1 it misses a v2 group's quota. */
	for (int level = 0; level < MOST_CGROUP_LEVELS && group; level++) {
		total += group->cfs_bandwidth.throttled_time;
		group = group->parent;
	}
	return total;
}

static __always_inline void become_ready(struct thread *thread, struct task_struct *task, __u64 now)
{
	thread->ready_since = now;
	if (reports_delays() && thread->serves)
		thread->throttling_when_ready = throttling_of(task);
}

/* The current thread leaves the CPU, in `state`; if that is TASK_RUNNING, against its will. */
GLOBAL leave_cpu(struct thread *thread, __u64 now, __u32 state)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!thread)
		return 0;
	notice_missed_switch(thread, task, now);

	const struct instant instant = {now, settings.usage ? cpu_time_now(thread, now) : 0, ready_time(thread, task)};

	if (state == TASK_RUNNING) {
		const __u32 macro = macro_of(task, user_registers()->orig_ax);

		become_ready(thread, task, now);
		thread->dequeued_for_quota = bpf_core_field_exists(task->throttled) && task->throttled;
		if (!thread->preempted.time || instant.cpu_ns - thread->preempted.cpu_ns > LONG_HOLD_NS)
			thread->preempted = instant;
		if (!role_writes(settings.roles[at_most(macro, MACRO_OTHER)]))
			thread->preempted.time = 0;
		return 0;
	}
	thread->preempted.time = 0;
	if (thread->sleep.began.time)
		return 0;
	usage_update(thread, task, now, true);
	thread->sleep.began = (struct instant){now, thread->used.cpu_ns, instant.ready_ns};
	thread->sleep.uninterruptible = state & TASK_UNINTERRUPTIBLE;
	thread->sleep.reclaims = task->reclaim_state != NULL;
	/* On another CPU, a waker can be quicker than this hook. */
	if (thread->sleep.waker.time < thread->reported)
		thread->sleep.waker = (struct waker){0};
	return 0;
}

/* The current task leaves the CPU. `thread` is its state, or NULL. */
GLOBAL note_holder(struct processor *processor, struct thread *thread, __u64 now)
{
	if (!processor)
		return 0;
	struct cpu_holder *holder = &processor->holders[processor->next_holder++ % HOLDERS];
	const bool selected = thread && is_selected(thread);

	holder->from = processor->switched;
	holder->to = now;
	holder->process = selected ? thread->who.process : 0;
	holder->tid = selected ? thread->who.tid : 0;
	holder->party = bpf_get_current_pid_tgid() >> (selected ? 0 : 32);
	describe_outsider(&holder->outsider);
	return 0;
}

/* Adds the stretch that many before the latest to its party's time. Returns whether the delay reaches back to it. */
GLOBAL weigh_holder(struct processor *processor, __u32 age, __u64 since)
{
	if (!processor)
		return false;
	const __u32 index = at_most((processor->next_holder - 1 - age) % HOLDERS, HOLDERS - 1);
	const struct cpu_holder *holder = &processor->holders[index];
	const __u64 held_ns = excess(holder->to, holder->from > since ? holder->from : since);

	for (int i = 0; held_ns && i < RIVALS; i++) {
		struct rival *rival = &processor->rivals[i];

		if (rival->held_ns && rival->party != holder->party)
			continue;
		rival->party = holder->party;
		rival->held_ns += held_ns;
		if (held_ns > rival->longest_ns) {
			rival->longest_ns = held_ns;
			rival->longest = index;
		}
		break;
	}
	return held_ns > 0;
}

/* Leaves the party that had the CPU for longest since then in the first place among the rivals. */
GLOBAL find_rival(struct processor *processor, __u64 since)
{
	if (!processor)
		return 0;
	__builtin_memset(processor->rivals, 0, sizeof processor->rivals);
	for (__u32 age = 0; age < HOLDERS && weigh_holder(processor, age, since); age++)
		continue;
	for (int i = 1; i < RIVALS; i++)
		if (processor->rivals[i].held_ns > processor->rivals[0].held_ns)
			processor->rivals[0] = processor->rivals[i];
	return 0;
}

GLOBAL report_delay(struct thread *thread, struct processor *processor, __u64 now, __u64 throttling)
{
	if (!thread || !processor || !controls.collecting || !is_selected(thread) || !serves(thread))
		return 0;
	const __u64 since = thread->ready_since;
	struct delay_event *delay = bpf_ringbuf_reserve(&ring, sizeof *delay, 0);
	const struct rival *rival = processor->rivals;

	if (!delay) {
		lose_event(thread, EVENT_DELAY);
		return 0;
	}
	find_rival(processor, since);
	delay->held_ns = rival->held_ns;
	delay->event =
		(struct event){EVENT_DELAY, EVENT_OF_SERVER, .size = sizeof *delay, .time = now, .who = thread->who};
	delay->elapsed_ns = now - since;
	delay->throttled =
		thread->dequeued_for_quota || excess(throttling, thread->throttling_when_ready) > delay->elapsed_ns / 2;
	bpf_probe_read_kernel(&delay->holder, sizeof delay->holder,
			      rival->held_ns ? &processor->holders[at_most(rival->longest, HOLDERS - 1)] : NULL);
	bpf_ringbuf_submit(delay, wake_flag());
	return 0;
}

/* The arguments are whether it is a preemption, the task that leaves the CPU, the next, and the first one's state. */
SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
	struct task_struct *previous = (struct task_struct *)arguments[1], *next = (struct task_struct *)arguments[2];
	struct thread *leaving = thread_of(previous), *coming = thread_of(next);
	struct processor *processor = reports_delays() ? this_processor() : NULL;

	if (!leaving && !coming && !processor)
		return 0;
	/* With no hook on system calls, this is the only sight of a thread whose goroutines have all parked. */
	if (settings.socket_source && leaving && !arguments[0] && arguments[3] != TASK_RUNNING && controls.collecting &&
	    !leaving->sleep.began.time && !leaving->left && is_selected(leaving))
		notice_goroutine(leaving, GO_AT_CALL);
	const __u64 now = bpf_ktime_get_ns();

	if (leaving) {
		leave_cpu(leaving, now, arguments[0] ? TASK_RUNNING : arguments[3]);
		leaving->off_cpu = true;
	}
	if (processor && previous->pid && now - processor->switched >= LONG_HOLD_NS)
		note_holder(processor, leaving, now);
	if (processor)
		processor->switched = now;
	if (!coming)
		return 0;
	anchor_cpu_time(coming, next, now);
	coming->off_cpu = false;
	if (processor && coming->ready_since && excess(now, coming->ready_since) >= LONG_DELAY_NS)
		report_delay(coming, processor, now, throttling_of(next));
	if (coming->dequeued_for_quota)
		coming->throttled_ns += now - coming->ready_since;
	coming->ready_since = coming->dequeued_for_quota = 0;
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

/*
 * In an interrupt the current task is a bystander. One that came in the kernel, and every soft interrupt, runs on a
 * stack of its own; one that came in user mode finds the task in no system call.
 */
static __always_inline bool is_in_interrupt(struct task_struct *task, const void *on_this_stack)
{
	if (low_half(on_this_stack) - low_half(task->stack) >= KERNEL_STACK_BYTES)
		return true;
	return task->flags & PF_KTHREAD ? !task->pid : (long)user_registers()->orig_ax < 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0], *current = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;
	struct waker *waker = &thread->sleep.waker;
	const struct processor *processor = this_processor();
	struct thread *waking = thread_of(current);

	/* With no hook on system calls, this is the only sight of an asyncio task that hands work to a pool. */
	if (settings.light && waking && waking->asyncio.state && !waking->asyncio.asked_at && current_futex() &&
	    !is_in_interrupt(current, arguments) && is_selected(waking))
		look_at_asyncio_task(waking, false);
	*waker = (struct waker){.time = bpf_ktime_get_ns()};
	if (task != current)
		become_ready(thread, task, waker->time);
	if (is_in_interrupt(current, arguments)) {
		waker->kind =
			processor && (__u32)processor->timed_out == low_half(task) ? WAKER_TIMER : WAKER_INTERRUPT;
	} else if (waking && is_selected(waking)) {
		waker->kind = WAKER_THREAD;
		waker->process = waking->who.process;
		waker->tid = waking->who.tid;
	} else {
		waker->kind = WAKER_OUTSIDER;
		if (settings.rc)
			describe_outsider(&thread->waking_outsider);
	}
	return 0;
}

/* A sleep's timer lies just before a pointer to its task. For any other timer this reads something that matches none.
 */
SEC("raw_tp/hrtimer_expire_entry")
int on_timeout(__u64 *arguments)
{
	struct processor *processor = this_processor();

	if (processor)
		processor->timed_out = KERNEL_POINTER(hrtimer_sleeper, arguments[0], task);
	return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int on_timeout_done(void *context)
{
	struct processor *processor = this_processor();

	if (processor)
		processor->timed_out = 0;
	return 0;
}
