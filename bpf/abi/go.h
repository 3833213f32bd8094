/* Where a Go program keeps what txprof reads. Go calls a goroutine g, a thread m, and the right to run one p. */
#pragma once

#include <linux/types.h>

/* How a g begins, in every version. An m begins with the g of the thread's own stack. */
struct go_routine {
	__u64 stack_low, stack_high, guards_panic_defer[4];
	__u64 thread;
	__u64 parked_sp, parked_ip;
};

#define GO_STATUS_MASK 0xfff /* the garbage collector adds a bit while it scans the stack */

enum go_status {
	GO_RUNNABLE = 1,
	GO_WAITING = 4,
	GO_DEAD = 6,
	GO_PREEMPTED = 9,
};

struct go_frame {
	__u64 outer, return_address;
};

/* Why a goroutine is off its thread. */
enum go_wait {
	GO_WAIT_UNSEEN,
	GO_WAIT_OTHER,
	GO_WAIT_RUNNABLE, /* it was preempted, or has been woken already */
	GO_WAIT_SLEEP,
	GO_WAIT_NETWORK,
	GO_WAIT_CHANNEL,
	GO_WAIT_SELECT,
	GO_WAIT_CONDITION,
	GO_WAIT_GROUP,
	GO_WAIT_SEMAPHORE, /* which is also what older versions call a wait for a group */
	GO_WAIT_MUTEX,
	GO_WAIT_GARBAGE_COLLECTION,
	GO_WAIT_ENDED,
};

#define GO_REASONS 64

/* The ids that a processor has yet to hand out, in order: from `next` up to but not including `end`. */
struct go_ids {
	__u64 next, end;
};

/* Offsets in bytes, unless they say otherwise. */
#define GO_COPY_BYTES 384 /* of a g, which hold all the fields that are read */

struct go_settings {
	__s64 running; /* of the pointer to the running g, from the thread pointer */
	__u16 g_id, g_status, g_reason, g_frame, g_switches, g_creator;
	__u16 g_parent; /* 0 before Go 1.21 */
	__u16 m_current, m_processor, m_vdso_sp;
	__u16 m_old_processor; /* where it is during a system call */
	__u16 p_ids;

	/* net/http's pool of connections. The ranges are addresses in the process, and empty if it has none. */
	__u16 connection_closed, channel_receivers, waiter_next;
	struct go_range {
		__u64 start, size;
	} dial, read_loop, write_loop;

	struct go_range collector_start; /* the function that starts the garbage collector's goroutines */
	struct go_range mutex_wait;	 /* before Go 1.20, only this function tells a mutex from other semaphores */
	__u8 waits[GO_REASONS];		 /* an enum go_wait for each of the runtime's reasons */
};
