/* What the collector and the kernel side tell each other about a HotSpot virtual machine. */
#pragma once

#include <linux/types.h>

/* Addresses are the process's, and 0 where this build does not show them. */
struct hotspot_settings {
	__u64 compilations, collections, unloads, safepoints; /* addresses of 32-bit counters */
	__u64 collecting;				      /* address of a bool */
	__u64 operation;	       /* address of the pointer to what the VM thread is doing */
	__s64 thread_slot;	       /* where a thread keeps its Thread, counted from fsbase; or 0 */
	__u32 anchor, pending_monitor; /* offsets in a JavaThread */
};

/* The words of a snapshot. */
struct hotspot_moment {
	char thread_name[16];
	__u64 last_sp, last_ip, last_fp; /* the Java frame that called out of Java code; 0 if there is none */
	__u64 pending_monitor;
	__u64 operation;    /* the vtable of the VM thread's operation; 0 if there is none */
	__u32 compilations; /* the newest compilation's number */
	__u32 collections, unloads, safepoints;
	__u64 collecting;
};

#define HOTSPOT_MOMENT_WORDS (sizeof(struct hotspot_moment) / sizeof(__u64))
