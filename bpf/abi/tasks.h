/* The event that tells which asyncio task a thread runs. Tasks take turns in user mode, so each turn is seen late. */
#pragma once

#include "bpf/abi/python.h"
#include "bpf/abi/slices.h"

#define TASK_ANCESTORS 3

/* The thread runs another task than at its last such event. The slice's `call` is when it was last looked at. */
struct task_event {
	struct slice_event slice;
	__u64 id;   /* the address of its context, which a later one may have too; 0 outside every task */
	__u64 kind; /* the address of its outermost coroutine's code */
	__u64 ancestors[TASK_ANCESTORS]; /* the ids of the task that awaits it and so on, then zeros */
	__u64 socket;			 /* under uvloop, the one that it or such a task serves; or 0 */
	__u32 sampled, old_sampled;	 /* it, and the one before it, were last seen at a tick of EI's timer */
	__u64 room[PYTHON_FRAME_WORDS];	 /* to work in; it does not cross the ring */
};

/* What the kernel side remembers of a thread that may run asyncio. */
struct task_thread {
	__u64 asked_at; /* when it was last found to have no tasks; 0 if it may */
	__u64 state;	/* the address of its Python thread state */
	__u64 turns;	/* the count there of changes of context, when it was last looked at */
	__u64 id;	/* in its last event */
	struct instant seen;
	__u32 sampled;
};
