/* What the hooks remember of threads and processes. They remember nothing of connections or requests. */
#pragma once

#include "bpf/abi/ea.h"
#include "bpf/abi/goroutines.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/settings.h"
#include "bpf/abi/slices.h"
#include "bpf/abi/tasks.h"
#include "bpf/base/kernel.h"

const volatile struct settings settings;
struct controls controls;
__u64 counters[COUNTERS];
static __u64 last_serial;

#define IO_ARGUMENTS 4

/* The macro that a thread is in. */
struct call {
	__u32 macro;
	__u8 active;  /* from its entry until its return has been handled */
	__u8 counted; /* a socket's hook has done that, before its return */
	__u8 role;
	__u8 source_kind, sink_kind;   /* enum socket_kind, of the next two */
	__u16 source_mode, sink_mode;  /* of the files that it reads and writes, or 0 */
	__u64 source, sink;	       /* the stream sockets whose transfers or close it is to report, or 0 */
	__u64 arguments[IO_ARGUMENTS]; /* if it has a role and files are looked at */
	__u64 began;		       /* 0 if nobody needs it, or it began before the run */
	struct instant entered;	       /* its time is 0 unless the call is to end a slice */
};

/* A thread's sleep, from when it leaves the CPU of its own accord until that has been reported. */
struct sleep {
	struct instant began; /* its time is 0 if there is none */
	struct waker waker;
	__u8 uninterruptible, reclaims;
};

/* The hooks' own time in a thread's macro. */
struct timing {
	__u64 ns;
	__u8 on, traced;
	__u8 to_skip; /* macros before the next one that is timed */
};

/* Where bytes are in a process's memory, and how far a copy of them has come. */
struct user_bytes {
	__u64 address, length; /* what is left of the buffer; an address of 0 if the bytes cannot be seen */
	__u64 vectors;	       /* the next struct iovec, or 0 if there is only that buffer */
	__u32 position, copied;
};

#define SMALL_PAYLOAD_BYTES 256

/* Every task within the selection's roots has one, from its birth or from the census. */
struct thread {
	struct who who;
	__u64 id;   /* of its own entry */
	__u32 key;  /* of its process */
	__u32 left; /* its end has been handled */
	__u8 program_matches, cgroup_matches, owner_matches;
	__u8 announced;	   /* the collector has been told of its process and cgroup */
	__u8 returns_free; /* its next return, from clone or exec, is not that of a macro of its own */
	__u8 partial;
	__u8 serves; /* it knows that its process has had a request, function or marker */
	__u8 named_kind;
	struct call call;
	struct timing timing;
	__u64 followed_since;		/* with no rest of the hooks */
	__u64 named_key, named_id;	/* its function or marker entry, or 0 */
	struct cgroup *cgroup;		/* for BPF_CORE_READ */
	const struct cred *credentials; /* at its last macro's return, with settings.returns_only */
	__u32 cgroup_checked;		/* a value of controls.second */
	__u16 lost_events, lost_steps;

	__u64 cpu_offset;   /* while it runs, its CPU time less the monotonic clock */
	__u64 cpu_anchored; /* when that was last set */
	__u64 cpu_surplus;  /* what it has reported beyond the scheduler's figure */
	__u64 throttled_ns; /* time that it was runnable, and its cgroup's quota kept it off the run queue */
	__u64 reported, reported_before; /* when its last two slices ended */
	struct usage used;		 /* so far; the kernel's figures as of the last usage_update */
	__u64 ready_since;		 /* when it last became runnable with no CPU; 0 while it has one, or sleeps */
	__u64 throttling_when_ready;	 /* its cgroups' total time in throttling, at that moment */
	struct instant preempted;	 /* in a send; its time is 0 if it last left the CPU in any other way */
	__u64 messages, next_message;	 /* the array of sendmmsg or recvmmsg that it is working through */
	__u64 uring_request;		 /* the last that it submitted */
	struct sleep sleep;
	__u8 dequeued_for_quota, off_cpu, small_events;
	__u64 passed_over_at; /* the time of its last TRANSFER_PASSED_OVER */

	struct go_thread go;
	struct task_thread asyncio;
	struct tally tally;
	struct user_bytes bytes;
	/* These are too large for the stack, and a hook can be preempted, so the room for them is the thread's own. */
	union {
		struct {
			struct transfer_event transfer;
			__u8 payload[SMALL_PAYLOAD_BYTES];
		};
		struct wait_event wait;
		struct named_event named;
		struct goroutine_event goroutine;
		struct task_event task;
	};
	struct outsider waking_outsider;

	struct usage at_start; /* of its own entry, and of its part in its process's */
	__u64 kernel_cpu_sent; /* in its progress events, with what it had used at the start */
	__u32 adopted;	       /* only in the task's storage: its birth or the census has claimed it */
	struct ea_thread ea;
	struct probes_thread probes;
};

struct process {
	__u64 serial;
	__u64 started;
	__u64 peak_pages;     /* when last seen */
	__u64 inherited_peak; /* what signal->maxrss held when the image began */
	__u64 code_pages;     /* when its files were last looked at, with no hook on mmap */
	__u32 threads;
	__u32 origin;
	__u8 program_matches, announced, partial, followed;
	__u8 serves;	   /* it has had a request, function or marker */
	struct usage used; /* by the threads that have left */
	struct identity identity;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/*
 * A call to reach a task's storage costs more than all that MA does with it, and an array needs none. So a thread whose
 * slot here is free keeps its state in that, and leaves its storage unused.
 */
struct thread_slot {
	struct task_struct *task;
	__u32 tgid;	 /* 0 once the thread has gone */
	__u32 free_from; /* a value of controls.second: a sweep may still be at work on a thread that has gone */
	struct thread thread;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1); /* 1 << THREAD_SLOT_BITS with settings.thread_slots */
	__type(key, __u32);
	__type(value, struct thread_slot);
} thread_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u32); /* the thread-group id, in the first namespace */
	__type(value, struct process);
} processes SEC(".maps");

/* Zeros to make new map elements from, which are too large for the stack. */
static union {
	struct thread thread;
	struct process process;
} blank;

/* By the task's address, since exec can change its id. The slot may be another's. */
static __always_inline struct thread_slot *thread_slot_for(struct task_struct *task)
{
	__u32 index = low_half(task) * 0x9e3779b9 >> (32 - THREAD_SLOT_BITS);

	return settings.thread_slots ? bpf_map_lookup_elem(&thread_slots, &index) : NULL;
}

static __always_inline bool holds_task(const struct thread_slot *slot, const struct task_struct *task)
{
	return slot && slot->task == task && slot->tgid == (__u32)task->tgid;
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	if (!task->bpf_storage)
		return NULL;
	struct thread_slot *slot = thread_slot_for(task);

	return holds_task(slot, task) ? &slot->thread : bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct process *process_of(const struct thread *thread)
{
	__u32 key = thread->key;

	return bpf_map_lookup_elem(&processes, &key);
}

static __always_inline bool follows(enum entry_kind kind)
{
	return settings.kinds & 1U << kind;
}

/* Whether the run has requests, functions or markers. */
static __always_inline bool follows_work(void)
{
	return settings.kinds & ~KINDS_OF_LIFE;
}

/* The kernel side's ids are even, and those that the collector gives to requests are odd. */
static __always_inline __u64 next_serial(void)
{
	return __sync_fetch_and_add(&last_serial, 2) + 2;
}

static __always_inline void count(enum counter counter, __u64 amount)
{
	__sync_fetch_and_add(&counters[counter], amount);
}

static __always_inline bool one_in(__u32 weight)
{
	return weight <= 1 || bpf_get_prandom_u32() % weight == 0;
}
