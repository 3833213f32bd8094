/* Follows threads and program images from birth to death. These are the `process` and `thread` entries. */
#pragma once

#include "bpf/sources/progress.bpf.h"
#include "bpf/sources/returns_only.bpf.h"
#include "bpf/task/identity.bpf.h"

#define THREAD_SLOT_TAKEN (~0U)

static __always_inline struct process *process_create(__u32 key)
{
	bpf_map_update_elem(&processes, &key, &blank, BPF_ANY);
	return bpf_map_lookup_elem(&processes, &key);
}

static __always_inline void image_begin(struct process *process, struct task_struct *task, enum process_origin origin,
					__u64 now)
{
	process->serial = next_serial();
	process->started = now;
	process->origin = origin;
	process->partial = !controls.collecting || origin == PROCESS_FOUND;
	process->inherited_peak = task->signal->maxrss;
	process->peak_pages = process->code_pages = 0;
	process->announced = process->serves = false;
	__builtin_memset(&process->used, 0, sizeof process->used);
}

static __always_inline void thread_count_from_here(struct thread *thread)
{
	thread->at_start = thread->used;
	thread->kernel_cpu_sent = thread->used.cpu_ns;
	thread->reported = thread->followed_since = thread->used.wall_ns;
}

/* Makes a thread part of its process's image. Its `used` is up to date. */
static __always_inline void thread_begin(struct thread *thread, struct task_struct *task, struct process *process)
{
	__sync_fetch_and_add(&process->threads, 1);
	thread->key = task->tgid;
	thread->id = follows(ENTRY_THREAD) ? next_serial() : 0;
	thread->who.process = process->serial;
	thread->who.followed = process->followed;
	thread->who.pid = visible_pid_of(task);
	thread->who.tid = visible_tid_of(task);
	thread->partial = !controls.collecting;
	thread_count_from_here(thread);
	thread->serves = process->serves;
	thread->named_id = 0;
	thread->left = false;
	thread->program_matches = process->program_matches;
	locate(thread, task);
	probes_thread_begins(thread, task, process);
	if (is_selected(thread))
		ea_thread_begins(thread, process);
}

/* How a thread leaves its image. */
struct parting {
	__u32 flags; /* ENTRY_EXECED, ENTRY_UNFINISHED or neither */
	__s32 exit;
	__u64 peak_pages; /* the kernel's figure for all of the process's images */
	bool others_live; /* the process has threads that the census has yet to reach */
};

/* Sends the entry of `process` or, if that is NULL, of the thread. */
GLOBAL send_life(struct thread *thread, struct process *process, struct parting *parting)
{
	if (!thread || !parting || !(follows(ENTRY_PROCESS) || follows(ENTRY_THREAD)))
		return 0;
	__u32 weight = controls.entry_weight;

	weight = one_in(weight) ? weight : 0;

	if (!weight && !settings.ea)
		return 0;
	struct life_event *entry = bpf_ringbuf_reserve(&ring, sizeof *entry, 0);
	if (!entry) {
		count_lost(EVENT_ENTRY);
		return 0;
	}
	__builtin_memset(entry, 0, sizeof *entry);
	entry->event.type = EVENT_ENTRY;
	entry->event.who = thread->who;
	entry->weight = weight;
	entry->ended = thread->used.wall_ns;
	entry->exit = parting->exit;
	entry->flags = parting->flags | ((process ? process->partial : thread->partial) ? ENTRY_PARTIAL : 0);
	if (process) {
		entry->kind = ENTRY_PROCESS;
		entry->event.entry = process->serial;
		entry->event.time = process->started;
		entry->event.who.tid = thread->who.pid;
		entry->used = process->used;
		entry->peak_pages =
			parting->peak_pages > process->inherited_peak ? parting->peak_pages : process->peak_pages;
	} else {
		entry->kind = ENTRY_THREAD;
		entry->event.entry = thread->id;
		entry->event.time = thread->at_start.wall_ns;
		for (__u32 i = 0; i < USAGE_FIGURES; i++)
			((__u64 *)&entry->used)[i] = ((__u64 *)&thread->used)[i] - ((__u64 *)&thread->at_start)[i];
	}
	entry->missed_macros = settings.light || works_in_shifts() || has_rested_since(entry->event.time);
	bpf_ringbuf_submit(entry, wake_flag());
	return 0;
}

/* If the ring is full, the collector finds that the image has gone by looking in the map. */
static __always_inline void announce_end(const struct thread *thread)
{
	struct event *event = bpf_ringbuf_reserve(&ring, sizeof *event, 0);

	if (!event) {
		count_lost(EVENT_PROCESS_END);
		return;
	}
	*event = (struct event){.type = EVENT_PROCESS_END, .time = thread->used.wall_ns, .who = thread->who};
	bpf_ringbuf_submit(event, wake_flag());
}

/* Takes a thread, whose `used` is up to date, out of its image, once. Returns whether that ended the image. */
GLOBAL thread_leave(struct thread *thread, struct parting *parting)
{
	struct process *process = thread ? process_of(thread) : NULL;

	if (!thread || !parting || !process || __sync_val_compare_and_swap(&thread->left, false, true))
		return false;
	/* The run has begun, and the fork was not just the first half of starting a program. */
	bool counts = (controls.collecting || controls.closing) &&
		      !(parting->flags & ENTRY_EXECED && process->origin == PROCESS_FORKED);
	bool wanted = counts && is_selected(thread);

	if (wanted)
		announce_if_new(thread);
	tally_flush(thread, thread->used.wall_ns, true);
	report_progress(thread, thread->used.cpu_ns - thread->cpu_surplus, true);
	usage_add(&process->used, &thread->at_start, &thread->used);

	bool last = __sync_fetch_and_add(&process->threads, -1) == 1 && !parting->others_live;
	ea_thread_leaves(thread, process, last);
	if (wanted && follows(ENTRY_THREAD))
		send_life(thread, NULL, parting);
	if (!last)
		return false;
	if (wanted && follows(ENTRY_PROCESS))
		send_life(thread, process, parting);
	if (process->announced && !(parting->flags & ENTRY_UNFINISHED))
		announce_end(thread);
	return true;
}

/* Returns the thread_slot's blank state, or NULL. No sweep can be at work on a task whose very memory has been used
 * again. */
static __always_inline struct thread *take_thread_slot(struct task_struct *task)
{
	struct thread_slot *thread_slot = thread_slot_for(task);
	const __u32 free_from = thread_slot ? READ_ONCE(thread_slot->free_from) : THREAD_SLOT_TAKEN;

	if (!thread_slot || free_from == THREAD_SLOT_TAKEN ||
	    (controls.second < free_from && thread_slot->task != task) ||
	    __sync_val_compare_and_swap(&thread_slot->free_from, free_from, THREAD_SLOT_TAKEN) != free_from)
		return NULL;
	bpf_probe_read_kernel(&thread_slot->thread, sizeof thread_slot->thread, &blank);
	thread_slot->task = task;
	barrier();
	thread_slot->tgid = task->tgid;
	return &thread_slot->thread;
}

static __always_inline void leave_thread_slot(struct task_struct *task)
{
	struct thread_slot *thread_slot = thread_slot_for(task);

	if (!holds_task(thread_slot, task))
		return;
	thread_slot->tgid = 0;
	barrier();
	thread_slot->free_from = controls.second + 1;
}

/* A task can be listed before its birth's hook runs. Of that and the census, only the first gets its storage here. */
static __always_inline struct thread *claim_task(struct task_struct *task)
{
	struct thread *stored = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* Of two that make the storage at once, one fails. */
	if (!stored && !bpf_task_storage_get(&threads, task, NULL, 0))
		count(COUNT_THREADS_LOST, 1);
	return stored && !__sync_val_compare_and_swap(&stored->adopted, false, true) ? stored : NULL;
}

/* Gives a task that has been claimed its state. NULL, counted as a loss, if there is no `process`. */
static __always_inline struct thread *thread_create(struct task_struct *task, struct thread *thread,
						    const struct process *process, __u64 now)
{
	if (!process) {
		count(COUNT_THREADS_LOST, 1);
		return NULL;
	}
	thread = take_thread_slot(task) ?: thread;
	anchor_cpu_time(thread, task, now);
	usage_update(thread, task, now, false);
	return thread;
}

/* Unlike sched_process_fork, this also sees the kernel's io_uring workers. */
SEC("tp_btf/task_newtask")
int on_birth(__u64 *arguments)
{
	struct task_struct *creator = bpf_get_current_task_btf(), *task = (struct task_struct *)arguments[0];
	struct thread *parent = thread_of(creator);
	struct process *process = parent ? process_of(parent) : NULL;

	if (!parent || !process || controls.closing)
		return 0;
	struct thread *claimed = claim_task(task);
	__u64 now = bpf_ktime_get_ns();

	if (!claimed)
		return 0;
	if (task->tgid != creator->tgid) {
		const struct process *origin = process;

		process = process_create(task->tgid);
		if (process) {
			inherit_identity(&process->identity, &origin->identity, parent->who.pid);
			process->program_matches = origin->program_matches;
			process->followed = origin->followed;
			image_begin(process, task, PROCESS_FORKED, now);
		}
	}
	struct thread *thread = thread_create(task, claimed, process, now);
	if (!thread || !process)
		return 0;
	thread->returns_free = true;
	thread_begin(thread, task, process);
	return 0;
}

/* A function of its own, so that its frame is not on the stack while the call's last snapshot is taken. */
GLOBAL replace_image(struct thread *thread, struct exec_path *path)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process *process = thread ? process_of(thread) : NULL;

	if (!thread || !process || !path)
		return 0;
	struct parting parting = {.flags = ENTRY_EXECED, .exit = EXIT_NONE, .peak_pages = task->signal->maxrss};
	const __u64 now = bpf_ktime_get_ns();

	thread->returns_free = true;
	usage_update(thread, task, now, true);
	thread_leave(thread, &parting);
	name_process(process, path, (__u64)BPF_CORE_READ(task, mm, exe_file));
	image_begin(process, task, PROCESS_EXECED, now);
	thread_begin(thread, task, process);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
	struct linux_binprm *binary = (struct linux_binprm *)arguments[2];
	struct thread *thread = thread_of(bpf_get_current_task_btf());
	struct exec_path *path = exec_path(PATH_FOR_EXEC);

	if (!thread || !path || !process_of(thread) || controls.closing)
		return 0;
	call_cut_short(thread, true);
	bpf_probe_read_kernel_str(path->bytes, PATH_SIZE, binary->filename);
	return replace_image(thread, path);
}

static __always_inline void thread_die(struct thread *thread, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	struct parting parting = {
		.exit = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code,
		.peak_pages = signal->maxrss,
		.others_live = signal->live.counter > 0 && !controls.collecting && !controls.closing,
	};
	__u32 key = thread->key;

	if (thread_leave(thread, &parting))
		bpf_map_delete_elem(&processes, &key);
	leave_thread_slot(task);
}

SEC("tp_btf/sched_process_exit")
int on_death(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	struct process *process = thread ? process_of(thread) : NULL;

	if (!thread || !process)
		return 0;
	if (settings.returns_only)
		join_last_call(thread, ROLE_EXIT);
	call_cut_short(thread, false);
	if (settings.rc)
		note_peak(process, task);
	usage_update(thread, task, bpf_ktime_get_ns(), true);
	thread_die(thread, task);
	return 0;
}
