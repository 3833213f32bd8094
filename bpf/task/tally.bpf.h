/*
 * Counts macros, in a small table that belongs to a thread. The table goes to the collector when it is full, when a
 * slice ends, when the thread's owner changes, and at the collector's sweep.
 */
#pragma once

#include "bpf/task/select.bpf.h"

static __always_inline bool tally_lock(struct tally *tally)
{
	return __sync_val_compare_and_swap(&tally->lock, 0, 1) == 0;
}

static __always_inline void tally_unlock(struct tally *tally)
{
	barrier();
	READ_ONCE(tally->lock) = 0;
}

/* Sends and empties the thread's locked tally. With no room in the ring, it waits unless it `must` go. */
GLOBAL tally_send(struct thread *thread, __u64 time, int must)
{
	if (!settings.ma || !thread || !thread->tally.used)
		return 0;
	struct tally *tally = &thread->tally;
	struct event event;

	event_begin(&event, EVENT_TALLY, thread, time);
	if (!try_send((struct ring_message){&event, sizeof event, .tally = tally})) {
		if (!must)
			return 0;
		for (__u32 i = 0; i < TALLY_SLOTS && i < tally->used; i++)
			count(COUNT_MACROS_LOST, tally->slots[i].count);
		thread->lost_events++;
	}
	tally->used = 0;
	return 0;
}

static __always_inline void tally_flush(struct thread *thread, __u64 time, bool must)
{
	if (!settings.ma || !thread->tally.used || !tally_lock(&thread->tally))
		return;
	tally_send(thread, time, must);
	tally_unlock(&thread->tally);
}

/* For the rare macro that finds its tally locked: a tally of one. */
GLOBAL tally_send_one(struct thread *thread, __u32 key, __u32 weight, __u64 elapsed_ns)
{
	struct {
		__u32 lock, used;
		struct tally_slot slot;
	} one = {.used = 1, .slot = {key, weight, elapsed_ns}};
	struct event event;

	if (!thread)
		return 0;
	event_begin(&event, EVENT_TALLY, thread, bpf_ktime_get_ns());
	if (!try_send((struct ring_message){&event, sizeof event, .tally = (struct tally *)&one, .tally_room = 1}))
		count(COUNT_MACROS_LOST, weight);
	return 0;
}

/* Adds to the slot for `key`. Returns false if there is none. */
static __always_inline bool tally_raise(struct tally *tally, __u32 key, __u32 weight, __u64 elapsed_ns)
{
	for (__u32 i = 0; i < TALLY_SLOTS && i < tally->used; i++) {
		struct tally_slot *slot = &tally->slots[i];

		if (slot->key == key && slot->count <= ~0U - weight) {
			slot->count += weight;
			slot->elapsed_ns += elapsed_ns;
			return true;
		}
	}
	return false;
}

static __always_inline void tally_add(struct thread *thread, __u32 key, __u32 weight, __u64 elapsed_ns)
{
	struct tally *tally = &thread->tally;

	if (!tally_lock(tally)) {
		tally_send_one(thread, key, weight, elapsed_ns);
		return;
	}
	if (!tally_raise(tally, key, weight, elapsed_ns)) {
		if (tally->used >= TALLY_SLOTS)
			tally_send(thread, bpf_ktime_get_ns(), true);
		tally->slots[at_most(tally->used++, TALLY_SLOTS - 1)] = (struct tally_slot){key, weight, elapsed_ns};
	}
	tally_unlock(tally);
}
