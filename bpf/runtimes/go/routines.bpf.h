/* Reads goroutines. Other threads change them meanwhile, so all that is read may be stale. */
#pragma once

#include "bpf/abi/goroutines.h"
#include "bpf/runtimes/go/stacks.bpf.h"

#define GO_THREAD_AT offsetof(struct go_routine, thread)
#define GO_PARKED_SP_AT offsetof(struct go_routine, parked_sp)
#define GO_SELF_AT sizeof(struct go_routine) /* a g's saved registers hold its own address */
#define GO_POOL_FRAMES 32
#define GO_POOL_WAITERS 3

static __always_inline bool go_range_holds(const struct go_range *range, __u64 address)
{
	return address - range->start < range->size;
}

static __always_inline __u8 user_byte(__u64 address)
{
	__u8 byte = 0;

	bpf_probe_read_user(&byte, sizeof byte, (void *)address);
	return byte;
}

/* One read costs no more than that of one field. It leaves zeros if it fails. */
static __always_inline void go_copy(struct goroutine_event *event, __u64 address)
{
	bpf_probe_read_user(event->copy, sizeof event->copy, (void *)address);
}

static __always_inline __u64 go_copied(const struct goroutine_event *event, __u32 offset)
{
	return event->copy[at_most(offset / sizeof(__u64), GO_COPY_BYTES / sizeof(__u64) - 1)] >>
	       offset % sizeof(__u64) * 8;
}

/* GO_WAIT_UNSEEN if the goroutine is on a thread. */
static __always_inline enum go_wait go_wait_for(const struct go_settings *go, __u32 status, __u8 reason)
{
	switch (status & GO_STATUS_MASK) {
	case GO_WAITING:
		return go->waits[reason % GO_REASONS];
	case GO_RUNNABLE:
	case GO_PREEMPTED:
		return GO_WAIT_RUNNABLE;
	case GO_DEAD:
		return GO_WAIT_ENDED;
	default:
		return GO_WAIT_UNSEEN;
	}
}

static __always_inline enum go_wait go_wait_of(const struct go_settings *go, __u64 address)
{
	return go_wait_for(go, user_word(address + go->g_status), user_byte(address + go->g_reason));
}

static __always_inline enum go_wait go_copied_wait(const struct go_settings *go, const struct goroutine_event *event)
{
	return go_wait_for(go, go_copied(event, go->g_status), go_copied(event, go->g_reason));
}

/* Of a goroutine that waits for a semaphore: whether a mutex's function called the one that parked it. */
static __always_inline bool go_waits_for_mutex(const struct go_settings *go, __u64 address)
{
	const __u64 frame = user_word(user_word(address + go->g_frame));

	return go_range_holds(&go->mutex_wait, user_word(frame + offsetof(struct go_frame, return_address)));
}

/* The runtime leaves a goroutine's reason as it is when that runs again. */
static __always_inline enum go_wait go_last_wait(const struct go_settings *go, __u8 reason)
{
	return reason ? go->waits[reason % GO_REASONS] : GO_WAIT_RUNNABLE;
}

/*
 * The goroutine that last left a thread which is now in the scheduler, or 0. runtime.mcall pushes its address first of
 * all on the thread's own stack.
 */
static __always_inline __u64 go_last_gone(__u64 machine)
{
	const __u64 top = user_word(user_word(machine) + GO_PARKED_SP_AT);
	const __u64 address = top ? user_word(top - sizeof top) : 0;

	return address >= PAGE_BYTES && user_word(address + GO_SELF_AT) == address ? address : 0;
}

struct go_walk {
	struct goroutine_event *event;
	__u64 frame, stack_high;
};

static long go_add_frame(__u32 index, struct go_walk *walk)
{
	struct go_frame frame;

	if (index >= GOROUTINE_FRAMES - 1 || bpf_probe_read_user(&frame, sizeof frame, (void *)walk->frame))
		return 1;
	walk->event->frames[at_most(index + 1, GOROUTINE_FRAMES - 1)] = frame.return_address;
	walk->event->depth = index + 2;
	if (!frame.outer)
		walk->event->flags &= ~GOROUTINE_STACK_CUT;
	if (frame.outer <= walk->frame || frame.outer >= walk->stack_high)
		return 1;
	walk->frame = frame.outer;
	return 0;
}

/* Gives `event` the return addresses of a goroutine that is off its thread, from the frame pointer that it saved. */
static __always_inline void go_copy_frames(struct goroutine_event *event, const struct go_routine *routine, __u64 frame)
{
	struct go_walk walk = {event, frame, routine->stack_high};

	event->frames[0] = routine->parked_ip;
	event->depth = 1;
	event->flags |= GOROUTINE_STACK_CUT;
	if (go_stack_holds(routine, frame))
		bpf_loop(GOROUTINE_FRAMES, go_add_frame, &walk, 0);
}

struct go_pool_search {
	const struct go_settings *go;
	__u64 frame, connection;
};

/* A function keeps its first argument just above its return address. */
static long go_seek_connection(__u32 index, struct go_pool_search *search)
{
	struct go_frame frame;

	if (search->frame < PAGE_BYTES || bpf_probe_read_user(&frame, sizeof frame, (void *)search->frame))
		return 1;
	search->frame = frame.outer;
	if (!go_range_holds(&search->go->read_loop, frame.return_address) &&
	    !go_range_holds(&search->go->write_loop, frame.return_address))
		return 0;
	search->connection = user_word(frame.outer + sizeof frame);
	return 1;
}

static __always_inline bool go_is_of_pool(const struct go_settings *go, __u64 address)
{
	return go_range_holds(&go->dial, user_word(address + go->g_creator));
}

/*
 * net/http's client has two goroutines for each connection, which do the I/O of whoever borrows it. The borrower waits
 * for, among other things, the channel that is closed with the connection. Returns its id, or 0.
 */
static __always_inline __u64 go_pool_caller(const struct go_settings *go)
{
	struct go_pool_search search = {go, .frame = user_registers()->bp};

	bpf_loop(GO_POOL_FRAMES, go_seek_connection, &search, 0);
	if (!search.connection)
		return 0;
	__u64 waiter = user_word(user_word(search.connection + go->connection_closed) + go->channel_receivers);

	for (int i = 0; i < GO_POOL_WAITERS && waiter; i++) {
		const __u64 address = user_word(waiter);

		if (address && !go_is_of_pool(go, address))
			return user_word(address + go->g_id);
		waiter = user_word(waiter + go->waiter_next);
	}
	return 0;
}
