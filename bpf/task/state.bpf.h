/* What the hooks remember of threads, processes and entries. */
#pragma once

#include "bpf/abi/ea.h"
#include "bpf/abi/events.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/settings.h"
#include "bpf/base/kernel.h"

const volatile struct settings settings;
struct controls controls;
__u64 counters[COUNTERS];
__u64 last_serial;

#define IO_ARGUMENTS 4

/* The macro that a thread is in. */
struct call {
	__u32 macro;
	__u8 active; /* from its entry until its return has been handled */
	__u8 role;
	__u8 shared;		       /* it works for several requests at once */
	__u8 idle;		       /* it waits for work to come */
	__u16 source_mode, sink_mode;  /* of the files that it reads and writes, or 0 */
	__u32 slept;		       /* it left the CPU of its own accord */
	__u64 arguments[IO_ARGUMENTS]; /* if it has a role and files are looked at */
	__u64 began;		       /* 0 if nobody needs it, or it began before the run */
	__u64 off_ns, ready_ns;	       /* the thread's, at entry */
	__u64 first_off;	       /* when it first left the CPU, or 0 */
	__u64 socket;		       /* the key of the accepted socket that it works on, or 0 */
};

/* Whether a thread tries to read its next request before it waits for one, as PostgreSQL does. */
enum habit {
	HABIT_NONE,
	HABIT_READS_FIRST,
	HABIT_RELIED_ON, /* for the latest wait: wrongly, if a read follows it and not a write */
};

/* The hooks' own time in a thread's macro. */
struct timing {
	__u64 ns;
	__u8 on, traced;
	__u8 to_skip; /* macros before the next one that is timed */
};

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
	__u8 current_kind;
	__u8 has_served; /* it has opened an entry */
	struct call call;
	struct timing timing;
	__u64 followed_since;		/* with no rest of the hooks */
	__u64 current_key, current_id;	/* its request, function or marker, or 0 */
	struct cgroup *cgroup;		/* for BPF_CORE_READ */
	const struct cred *credentials; /* at its last macro's return, with settings.returns_only */
	__u32 cgroup_checked;		/* a value of controls.second */

	__u64 cpu_offset;	 /* while it runs, its CPU time less the monotonic clock */
	__u64 cpu_anchored;	 /* when that was last set */
	__u64 cpu_surplus;	 /* what entries were charged beyond the scheduler's figure */
	__u64 off_since, off_ns; /* time off the CPU */
	struct usage used;	 /* so far; the kernel's figures as of the last usage_update */
	struct usage charged;	 /* what has been given to an entry or to the ledger */
	struct usage at_start;	 /* of its own entry, and of its part in its process's */
	struct ledger cpu, cpu_sent;

	__u64 last_socket;   /* the accepted socket that it used last, until it closes it */
	__u64 ready_at_idle; /* its run-queue time when it last waited for work */
	__u32 unanswered;    /* requests that it has read since then, less those it has answered */
	__u32 juggles;	     /* it serves several connections at once */
	__u8 habit;
	__u8 rested;	    /* the hooks have missed some of its CPU time since its last ledger */
	__u8 found_nothing; /* its last read for a new request */

	struct tally tally;
	struct ea_thread ea;
	struct probes_thread probes;
};

struct process {
	__u64 serial;
	__u64 started;
	__u64 peak_pages;     /* when last seen */
	__u64 inherited_peak; /* what signal->maxrss held when the image began */
	__u64 code_pages;     /* when its files were last looked at after a rest */
	__u32 threads;
	__u32 origin;
	__u8 program_matches, announced, partial;
	__u8 serves;	   /* it has had a request, function or marker */
	struct usage used; /* by the threads that have left */
	struct identity identity;
};

/* An accepted socket, which holds its requests in turn, or one marker or function entry. */
struct entry {
	__u64 id;      /* 0 when nothing is open */
	__u64 touched; /* when a thread last worked on it */
	__u32 process_key;
	__s32 holders; /* threads whose current entry it is */
	__u8 replied;
	__u8 swept; /* its last request was ended for being idle */
	__u8 tls;
	__u8 latest_turn;
	__u32 arrival_slot;
	__u64 arrived;	   /* of the oldest bytes that no request has taken, if known */
	struct sock *sock; /* these three for BPF_CORE_READ */
	struct socket *socket;
	struct inode *inode;
	struct label label; /* not last: see label_append */
	struct entry_event record;
	struct tally tally;
};

_Static_assert(sizeof(struct entry) <= 4000, "the kernel allocates map elements of at most a page");

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/*
 * A call to reach a task's storage costs more than all that MA does with it, and an array needs none. So a thread whose
 * thread_slot here is free keeps its state in that, and leaves its storage unused.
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

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, __u64); /* a socket's inode number; with the top bit set, a marker or function entry */
	__type(value, struct entry);
} entries SEC(".maps");

/* Zeros to make new map elements from, which are too large for the stack. */
static __u64 blank[sizeof(struct entry) / sizeof(__u64)];

/* By the task's address, since exec can change its id. The thread_slot may be another's. */
static __always_inline struct thread_slot *thread_slot_for(struct task_struct *task)
{
	__u32 index;

	/* The verifier allows no arithmetic on a pointer, but takes half of one for a number. */
	asm volatile("%0 = %1" : "=w"(index) : "w"((__u32)(__u64)task));
	index = index * 0x9e3779b9 >> (32 - THREAD_SLOT_BITS);
	return settings.thread_slots ? bpf_map_lookup_elem(&thread_slots, &index) : NULL;
}

static __always_inline bool holds_task(const struct thread_slot *thread_slot, const struct task_struct *task)
{
	return thread_slot && thread_slot->task == task && thread_slot->tgid == (__u32)task->tgid;
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	if (!task->bpf_storage)
		return NULL;
	struct thread_slot *thread_slot = thread_slot_for(task);

	return holds_task(thread_slot, task) ? &thread_slot->thread : bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct process *process_of(const struct thread *thread)
{
	__u32 key = thread->key;

	return bpf_map_lookup_elem(&processes, &key);
}

static __always_inline struct entry *entry_at(__u64 key)
{
	return bpf_map_lookup_elem(&entries, &key);
}

/* The thread's request, function or marker, unless that has ended. */
static __always_inline struct entry *current_entry(const struct thread *thread)
{
	struct entry *entry = thread->current_id ? entry_at(thread->current_key) : NULL;

	return entry && entry->id == thread->current_id ? entry : NULL;
}

static __always_inline bool follows(enum entry_kind kind)
{
	return settings.kinds & 1U << kind;
}

/* Whether threads can have a current entry. */
static __always_inline bool follows_work(void)
{
	return settings.kinds & ~KINDS_OF_LIFE;
}

static __always_inline __u64 next_serial(void)
{
	return __sync_fetch_and_add(&last_serial, 1) + 1;
}

static __always_inline void count(enum counter counter, __u64 amount)
{
	__sync_fetch_and_add(&counters[counter], amount);
}

static __always_inline bool one_in(__u32 weight)
{
	return weight <= 1 || bpf_get_prandom_u32() % weight == 0;
}
