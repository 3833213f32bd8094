/* Sends events to the collector. */
#pragma once

#include "bpf/task/snapshot.bpf.h"
#include "bpf/task/state.bpf.h"

#define MAX_KERNEL_FRAMES 127
#define SMALL_EVENTS_PER_LOOK 8
#define TALLY_SIZE(used) (offsetof(struct tally, slots) + (used) * sizeof(struct tally_slot))

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* Events that the ring had no room for, by type. */
__u64 lost_events[EVENT_TYPES];

/* An event and what goes with it. Whatever is left zero is left out. */
struct ring_message {
	struct event *event;
	__u32 size; /* of the struct that `event` begins: a multiple of 8 */
	struct tally *tally;
	__u32 tally_room;  /* the slots that it has, if fewer than TALLY_SLOTS */
	__u32 stack_limit; /* adds a snapshot of the current thread, with at most this much of its stack */
	__u64 *kernel_stack;
	__u32 kernel_frames;
	bool interrupts_are_off;
};

/* The collector polls, since a wake-up for each event would cost the target more than the event does. */
static __always_inline __u64 wake_flag(void)
{
	const __u64 filled = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);

	if (filled > settings.ring_bytes / 2)
		controls.crowded = true;
	return filled > settings.ring_bytes / 4 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Asking how full the ring is costs a third as much as sending a small event. */
static __always_inline __u64 wake_flag_now_and_then(struct thread *thread)
{
	return ++thread->small_events % SMALL_EVENTS_PER_LOOK ? BPF_RB_NO_WAKEUP : wake_flag();
}

/* Asks for hooks that are attached only on demand. The first time it wakes the collector, with an empty record. */
static __always_inline void ask_for_hooks(__u8 *need)
{
	if (*need)
		return;
	*need = true;

	void *record = bpf_ringbuf_reserve(&ring, sizeof(__u64), 0);

	if (record)
		bpf_ringbuf_discard(record, BPF_RB_FORCE_WAKEUP);
}

/* Returns false if the ring has no room. The caller then tries again later, or counts the loss. */
static __always_inline bool try_send(const struct ring_message ring_message)
{
	__u64 tally_size = 0, kernel_size = 0;
	struct stack_span span = {0};
	struct bpf_dynptr space;

	if (ring_message.tally)
		tally_size = at_most(TALLY_SIZE(ring_message.tally->used),
				     TALLY_SIZE(ring_message.tally_room ?: TALLY_SLOTS));
	if (ring_message.kernel_stack)
		kernel_size = at_most(ring_message.kernel_frames * sizeof(__u64), MAX_KERNEL_FRAMES * sizeof(__u64));
	__u32 tally_at = ring_message.size, snapshot_at = tally_at + tally_size, size = snapshot_at;
	if (ring_message.stack_limit) {
		choose_span(&span, ring_message.stack_limit, ring_message.interrupts_are_off);
		size += sizeof(struct snapshot) + kernel_size + span_bytes(&span);
	}
	ring_message.event->size = size;
	ring_message.event->snapshot_at = ring_message.stack_limit ? snapshot_at : 0;

	if (bpf_ringbuf_reserve_dynptr(&ring, size, 0, &space)) {
		bpf_ringbuf_discard_dynptr(&space, BPF_RB_NO_WAKEUP);
		return false;
	}
	bpf_dynptr_write(&space, 0, ring_message.event, ring_message.size, 0);
	if (ring_message.tally)
		bpf_dynptr_write(&space, tally_at, ring_message.tally, tally_size, 0);
	if (ring_message.kernel_stack)
		bpf_dynptr_write(&space, snapshot_at + sizeof(struct snapshot), ring_message.kernel_stack, kernel_size,
				 0);
	if (ring_message.stack_limit)
		snapshot_write(&space, snapshot_at, &span, kernel_size / sizeof(__u64));

	bpf_ringbuf_submit_dynptr(&space, wake_flag());
	return true;
}

static __always_inline void count_lost(enum event_type type)
{
	__sync_fetch_and_add(&lost_events[type], 1);
}
