/* Decides which threads are selected, and tells the collector who they are. */
#pragma once

#include "bpf/task/cgroup.bpf.h"

#define MAX_PID_NAMESPACE_DEPTH 32

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);  /* a uid */
	__type(value, __u8); /* whether --owner matches it */
} owners SEC(".maps");

struct glob_run {
	const char *name;
	__u64 places[GLOB_WORDS];
};

static long glob_step(__u32 index, struct glob_run *run)
{
	__u8 byte = run->name[index & (NAME_SIZE - 1)];

	if (!byte)
		return 1;
	glob_advance(&settings.programs, run->places, byte);
	return 0;
}

static __always_inline bool glob_matches(const char *name)
{
	struct glob_run run = {.name = name};

	for (int word = 0; word < GLOB_WORDS; word++)
		run.places[word] = settings.programs.first[word];
	bpf_loop(NAME_SIZE, glob_step, &run, 0);
	return glob_has_matched(&settings.programs, run.places);
}

GLOBAL program_matches(struct identity *identity)
{
	if (!settings.by_program || !identity)
		return true;
	return glob_matches(identity->program) || glob_matches(identity->executable);
}

struct pid_search {
	struct upid *numbers;
	__u32 found;
};

static long try_pid_level(__u32 level, struct pid_search *search)
{
	struct upid *number = (void *)search->numbers + level * bpf_core_type_size(struct upid);

	if (BPF_CORE_READ(number, ns, ns.inum) != settings.pid_namespace)
		return 0;
	search->found = BPF_CORE_READ(number, nr);
	return 1;
}

/* The number that the collector knows a `struct pid` by, or 0 if it is outside the collector's namespace. */
GLOBAL visible_pid(__u64 address)
{
	struct pid *pid = (struct pid *)address;
	struct pid_search search = {.numbers = __builtin_preserve_access_index(&pid->numbers[0])};

	bpf_loop(MIN(BPF_CORE_READ(pid, level), MAX_PID_NAMESPACE_DEPTH) + 1, try_pid_level, &search, 0);
	return search.found;
}

static __always_inline __u32 visible_tid_of(struct task_struct *task)
{
	return visible_pid((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 visible_pid_of(struct task_struct *task)
{
	return visible_pid((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline bool announce_process(const struct thread *thread)
{
	struct process *process = process_of(thread);

	if (!process || process->announced)
		return true;
	struct process_event *event = bpf_ringbuf_reserve(&ring, sizeof *event, 0);
	if (!event)
		return false;
	event->event = (struct event){.type = EVENT_PROCESS, .time = process->started, .who = thread->who};
	event->key = thread->key;
	event->origin = process->origin;
	bpf_probe_read_kernel(&event->identity, sizeof event->identity, &process->identity);
	/* The collector must open a new program's files before they can vanish. */
	bpf_ringbuf_submit(event, process->origin == PROCESS_EXECED ? BPF_RB_FORCE_WAKEUP : wake_flag());
	process->announced = true;
	return true;
}

/* If the ring is full this is tried again before the thread's next event. */
GLOBAL announce(struct thread *thread)
{
	if (thread)
		thread->announced = announce_cgroup(thread) && announce_process(thread);
	return 0;
}

/* Whether the thread would be selected under the right owner, which a marker can give it. */
static __always_inline bool is_in_place(const struct thread *thread)
{
	return thread->program_matches && thread->cgroup_matches;
}

static __always_inline bool is_selected(const struct thread *thread)
{
	return is_in_place(thread) &&
	       (thread->owner_matches || (thread->named_id && thread->named_kind == ENTRY_MARKER));
}

/* Judges the owner and the cgroup that the thread has been given. */
GLOBAL judge(struct thread *thread)
{
	if (!thread)
		return 0;

	thread->cgroup_matches = thread->who.followed || !settings.cgroup_count || cgroup_matches(thread);

	__u32 uid = thread->who.uid;
	__u8 *verdict = settings.by_owner ? bpf_map_lookup_elem(&owners, &uid) : NULL;
	thread->owner_matches =
		thread->who.followed || (verdict ? *verdict : !settings.by_owner || settings.unlisted_owners);

	thread->announced = false;
	if (is_selected(thread))
		announce(thread);
	return 0;
}

/* A new cgroup can have the address of one that was removed, but its id is too dear to read in every macro. */
static __always_inline bool has_changed_cgroup(struct thread *thread, struct task_struct *task)
{
	struct cgroup *cgroup = task->cgroups->dfl_cgrp;

	if (thread->cgroup == cgroup && thread->cgroup_checked == controls.second)
		return false;
	thread->cgroup_checked = controls.second;
	return thread->who.cgroup != cgroup->kn->id;
}

static __always_inline bool has_changed_owner(const struct thread *thread, struct task_struct *task)
{
	return thread->who.uid != task->real_cred->euid.val;
}

static __always_inline bool has_moved(struct thread *thread, struct task_struct *task)
{
	return has_changed_owner(thread, task) || has_changed_cgroup(thread, task);
}

static __always_inline void locate(struct thread *thread, struct task_struct *task)
{
	thread->who.uid = task->real_cred->euid.val;
	thread->who.cgroup = task->cgroups->dfl_cgrp->kn->id;
	thread->cgroup = task->cgroups->dfl_cgrp;
	thread->credentials = NULL;
	judge(thread);
}

/* Each hook calls this before it sends anything of a thread. Linux 6.1's stack has no room for it further down. */
static __always_inline void announce_if_new(struct thread *thread)
{
	if (!thread->announced)
		announce(thread);
}

/* Fills the head of an event of `thread`. A struct that is assigned whole would be made on the stack. */
static __always_inline void event_begin(struct event *event, enum event_type type, const struct thread *thread,
					__u64 time)
{
	event->type = type;
	event->flags = thread->serves ? EVENT_OF_SERVER : 0;
	event->snapshot_at = 0;
	event->time = time;
	event->entry = 0;
	event->who = thread->who;
}

/* The thread's next reading shows the loss, so that the collector can mark the entry that it was part of. */
static __always_inline void lose_event(struct thread *thread, enum event_type type)
{
	count_lost(type);
	thread->lost_events++;
}

/* Sends an event of the current thread, with its stack. */
static __always_inline void send_with_stack(struct ring_message message, enum event_type type, struct thread *thread,
					    __u64 time)
{
	event_begin(message.event, type, thread, time);
	if (!try_send(message))
		lose_event(thread, type);
}
