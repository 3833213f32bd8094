/* The event that tells which goroutine a thread runs. Go switches them in user mode, so each switch is seen late. */
#pragma once

#include "bpf/abi/go.h"
#include "bpf/abi/slices.h"

#define GOROUTINE_FRAMES 64

enum goroutine_flags {
	GOROUTINE_SAMPLED = 1 << 0,  /* it was seen at a tick of EI's timer, and not in a call */
	GOROUTINE_GONE = 1 << 1,     /* it has left again already, as the next event tells. It may have run elsewhere */
	GOROUTINE_COLLECTS = 1 << 2, /* it is one of the garbage collector's */
	GOROUTINE_STACK_CUT = 1 << 3, /* `frames` stops short */
	GOROUTINE_OF_POOL = 1 << 4,   /* it does the I/O of a connection of net/http's client */
};

/*
 * The thread has another goroutine than at its last such event, or has started some. The slice's `call` is when the old
 * one was last seen. Only `depth` of the frames cross the ring.
 *
 * As an EVENT_HANDOVER it ends no slice. The thread's goroutine, whose `frames` these are, has let go of a mutex, and
 * wakes the goroutine that has `id` and `switches`.
 */
struct goroutine_event {
	struct slice_event slice;
	__u64 id;     /* 0 while the thread is in Go's scheduler */
	__u64 parent; /* the goroutine that started it; 0 if unknown */
	__u64 caller; /* if it is of the pool, the goroutine that waits for its I/O; else 0 */

	__u64 processor;   /* the thread's, or 0 */
	struct go_ids ids; /* that processor's, which show what has been started */

	__u8 flags;
	__u8 gone_switches; /* with GOROUTINE_GONE, as `switches` */
	__u8 last_wait;	    /* else why it last parked, seen or not; GO_WAIT_RUNNABLE if it never has */

	/* Of the old goroutine. */
	__u8 switches; /* how often it has stopped running; it wraps around */
	__u8 wait;     /* enum go_wait */
	__u8 depth;
	__u32 place;				   /* a hash of where it waits */
	__u64 frames[GOROUTINE_FRAMES];		   /* return addresses, innermost first */
	__u64 copy[GO_COPY_BYTES / sizeof(__u64)]; /* of a g, to work in */
};

/* What the kernel side remembers of a thread that may run Go. */
struct go_thread {
	__u64 asked_at;		  /* when its process was last found not to be Go's; 0 if it is */
	__u64 address, id;	  /* of the goroutine in its last event, or zeros */
	__u64 processor, next_id; /* the same */
	__u64 gone_id;		  /* the latest goroutine that it has reported as parked or ended */
	struct instant seen;	  /* when it last had what its last event says */
	__u8 gone_switches;
	__u8 has_reported;
	__u8 seeks_caller;
};
