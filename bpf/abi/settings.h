/* What the collector tells the hooks, and what they count for it. */
#pragma once

#include "bpf/abi/glob.h"

/* A macro is its x86-64 number, its i386 number with MACRO_COMPAT, or MACRO_OTHER. */
#define MACRO_COMPAT 0x200
#define MACRO_OTHER 0x400
#define MACROS (MACRO_OTHER + 1)

/* What a macro means to the hooks. Unless it says otherwise, the descriptor is the first argument. */
enum role {
	ROLE_NONE,
	ROLE_READ, /* into a buffer */
	ROLE_RECV, /* the same, with flags fourth */
	ROLE_READV,
	ROLE_RECVMSG, /* with flags third */
	ROLE_RECVMMSG,
	ROLE_SPLICE,   /* reads the first argument and writes the third */
	ROLE_SENDFILE, /* reads the second argument and writes the first */
	ROLE_WRITE,    /* from a buffer */
	ROLE_WRITEV,
	ROLE_SENDMSG,
	ROLE_SENDMMSG,
	ROLE_OPEN,
	ROLE_FALLOCATE,
	ROLE_SYNC,
	ROLE_LOCK,
	ROLE_SLEEP,
	ROLE_CLOSE,
	ROLE_ACCEPT,
	ROLE_EPOLL,  /* the fourth argument is its timeout in milliseconds */
	ROLE_SELECT, /* any other wait whose descriptors are not counted */
	ROLE_POLL,   /* the second argument counts the descriptors */
	ROLE_URING,
	/* From here on, the caller's stack is gone by the time the macro returns, if it does. */
	ROLE_SIGRETURN,
	ROLE_EXEC,
	ROLE_EXIT,
};

static inline int role_reads(enum role role)
{
	return role >= ROLE_READ && role <= ROLE_SENDFILE;
}

static inline int role_writes(enum role role)
{
	return role >= ROLE_SPLICE && role <= ROLE_SENDMMSG;
}

#define ARRIVAL_BITS 15
#define THREAD_SLOT_BITS 9
#define MAX_ROOTS 64
#define MAX_CGROUPS 16

/* Fixed before the programs load, so the verifier removes whatever is off. */
struct settings {
	__u8 ei, ea, ma, rc;
	__u8 finds_server;  /* EA asks whether the selection holds one */
	__u8 watches_moves; /* PR must hear of a process that becomes selected, which only its next macro shows */
	__u8 latency;	    /* MA times each macro */
	__u8 returns_only;  /* there is no hook on the entry to a macro */
	__u8 thread_slots;  /* see struct thread_slot */
	__u8 may_rest;	    /* the hooks on macros may work in shifts */
	__u8 usage;	    /* entries' time and resources are measured */
	__u8 tls;	    /* TLS libraries are probed for plain text */
	__u8 light;	    /* there are no hooks on macros, or they count nothing */
	__u8 socket_source; /* transfers come from the sockets' hooks, and not from the hooks on macros */
	__u8 rooted;	    /* only controls.roots and their descendants can be selected */
	__u8 entries_only;  /* nothing outside requests, functions and markers can be selected */
	__u8 by_program, by_owner;
	__u8 unlisted_owners; /* the verdict on a uid that the map of owners lacks */
	__u32 kinds;	      /* of the entries to follow: bits by enum entry_kind */
	__u32 ring_bytes;
	__u32 pid_namespace; /* the collector's inode: every pid in an event is of this namespace */
	__u32 collector_pid;
	__u32 command_pid; /* not selected until its exec */
	__u32 cgroup_count;
	__u64 cgroups[MAX_CGROUPS]; /* hashes of their paths */
	__u64 top_cgroup;	    /* what the collector sees as "/" */
	char kernel_program[16];    /* the program of every kernel thread */
	__u8 roles[MACROS];
	struct glob_automaton programs;
};

#define RESTING (~0ULL)

/* What the collector changes during a run. */
struct controls {
	__u32 collecting;
	__u32 closing; /* the last sweep: whatever is open ends, unfinished */
	struct {
		__u32 count, pids[MAX_ROOTS];
	} roots, followed;
	/* The kernel side sets these when it first has a use for a program that is otherwise left off. */
	struct {
		__u8 unix_arrivals, uring, named_sweep;
	} needs;
	__u32 connection_halvings;	/* see is_taken_connection */
	__u32 crowded;			/* the kernel side sets it when the ring is over half full */
	__u32 second;			/* counts ticks */
	__u32 site_weight;		/* MA takes one call site in this many, at least */
	__u32 sites_adapt;		/* and fewer of a frequent macro */
	__u32 entry_weight;		/* RC takes one process or thread in this many */
	__u32 wait_thinning;		/* and draws waits as if they were this many times shorter */
	__u64 period_ns;		/* of EI's timers: their ticks say only the period that they were opened with */
	__u64 window_ns, window_origin; /* EI takes one sample a window; 0 takes every one */
	__u64 rested_until; /* when the hooks on macros were last attached again; RESTING while they are not */
	struct {
		__u64 begins, ends;
		__u32 weight; /* 0 while the hooks work without rests */
	} shift;
};

/* Whatever goes wrong or is left out, other than an event that the ring has no room for; and the hooks' own time. */
enum counter {
	COUNT_THREADS_LOST, /* no memory for a thread's or a process's state */
	COUNT_ENTRIES_LOST, /* no room for a marker's or a function entry's state */
	COUNT_MACROS_LOST,  /* in tallies that the ring had no room for */
	COUNT_URING,
	COUNT_MACROS, /* of selected threads, estimated from those that were timed */
	COUNT_MACROS_NS,
	COUNT_TRACED, /* those of them that EA traced */
	COUNT_TRACED_NS,
	COUNTERS,
};
