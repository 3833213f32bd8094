/* What the uprobes' kernel side shares with the collector and keeps in the common state. */
#pragma once

#include "bpf/abi/events.h"
#include "bpf/abi/probe_site.h"
#include "bpf/abi/settings.h"

/* Fixed before the programs load. */
struct probes_settings {
	__u8 on;
	__u8 traces;	       /* --functions */
	__u8 whole_cookies;    /* a probe's cookie holds its offset; else the kernel's record of the probe does */
	__u8 owners_by_marker; /* a process of another owner may yet name one that is selected */
};

/* Which of a process's files are to be probed. */
enum probe_reach {
	REACH_NONE,
	REACH_MARKED, /* only those that have markers */
	REACH_ALL,
};

/* In MA's tallies, each traced function has two macros of its own after the system calls. */
#define CALL_MACRO(function, back) (MACROS + 2 * (function) + (back))
#define CALL_FUNCTION(macro) (((macro)-MACROS) / 2)
#define CALL_IS_BACK(macro) (((macro)-MACROS) % 2)

/* A file's contents, as far as its inode shows them. */
struct file_key {
	__u64 inode;
	__u64 modified_ns; /* within the second */
	__u32 device, generation;
};

enum notice_kind {
	NOTICE_FOUND,  /* the process was running before the hooks were attached */
	NOTICE_BEGAN,  /* it was forked, or has become selected */
	NOTICE_MAPPED, /* it has mapped `key` to run it, by exec or mmap */
	NOTICE_STRAY,  /* the probe `cookie` was hit by a process that it is not meant for */
};

/* These go through a ring of their own, which wakes the thread that attaches probes. */
struct notice {
	__u32 kind, pid;
	__u64 time;
	__u64 cookie;
	struct file_key key;
	__u64 start; /* of the mapping, if the file is all that is new; else 0 */
	__u32 reach;
	__u32 pages;
};

struct probes_counters {
	__u64 notices_lost;
	__u64 unseen_returns; /* function entries that ended when they were found to be gone */
	__u64 unseen_reads;   /* of the TLS library, which were under way when the probes came */
	__u64 handovers;      /* hits of the probes that have COOKIE_HANDOVER */
};

/* Where a call is on a stack. A goroutine's stack moves, so its places are counted from its top. */
struct stack_place {
	__u64 sp;
	__u64 goroutine; /* 0 outside Go */
};

/* The function entry that a thread began last, until it ends. */
struct open_call {
	struct stack_place place; /* of its return address; zero if there is none */
	__u64 return_address;
	__u64 deepest; /* the lowest stack pointer seen within it */
	__u64 key;
	__u8 tail_called; /* so its own start may be reached again without a new call */
};

/* The thread's call into the TLS library. */
struct tls_thread {
	__u64 sp; /* 0 outside one */
	__u64 session, buffer, count_at;
	__u64 began;
	__u8 call;
};

/* An entry that waits for one of another kind to end. */
struct outer_entry {
	__u64 key, id;
};

struct probes_thread {
	__u64 last_own_probe; /* the cookie of the probe that was placed for its process and has just been handled */
	__u64 code_pages;     /* of its process, when it last looked */
	__u32 looping;	      /* the function that has just jumped back to its own start */
	__u8 reach;
	struct outer_entry around_function, around_marker;
	struct open_call call;
	struct tls_thread tls;
};
