/*
 * Requests, functions and markers: entries that threads take up and set aside. All that a thread uses is charged to
 * its current entry or, when it has none, to its ledger.
 */
#pragma once

#include "bpf/task/shift.bpf.h"
#include "bpf/task/tally.bpf.h"
#include "bpf/task/usage.bpf.h"

/* Keeps the latest turn and the longest of the earlier ones. */
static __always_inline void note_turn(struct entry *entry, __u64 tid, __u64 from, __u64 to)
{
	struct entry_turn *turns = entry->record.turns, *latest = &turns[entry->latest_turn % ENTRY_TURNS];
	__u64 shortest = 0, least = ~0ULL;

	entry->touched = to;
	if (latest->to == from && latest->tid == tid) {
		latest->to = to;
		return;
	}
	for (int i = 0; i < ENTRY_TURNS; i++) {
		if (turns[i].to - turns[i].from < least) {
			least = turns[i].to - turns[i].from;
			shortest = i;
		}
	}
	entry->latest_turn = shortest;
	turns[READ_ONCE(entry->latest_turn) % ENTRY_TURNS] = (struct entry_turn){from, to, tid};
}

/* Hands out what the thread had used by its last usage_update. `entry` is its current one, or NULL. */
static __always_inline void settle(struct thread *thread, struct entry *entry)
{
	__u64 cpu_ns = thread->used.cpu_ns - thread->charged.cpu_ns;

	if (thread->call.shared) {
		thread->cpu.shared_ns += cpu_ns;
	} else if (entry) {
		thread->cpu.entries_ns += cpu_ns;
		usage_add(&entry->record.used, &thread->charged, &thread->used, entry->holders > 1);
		note_turn(entry, thread->who.tid, thread->charged.wall_ns, thread->used.wall_ns);
	} else {
		thread->cpu.between_ns += cpu_ns;
	}
	thread->charged = thread->used;
}

/* The same for the current thread, up to now. */
GLOBAL charge(struct thread *thread, struct entry *entry)
{
	if (!thread)
		return 0;
	usage_update(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns(), true);
	settle(thread, entry);
	return 0;
}

/* Makes an open entry current in a thread that has none, from the time of its last charge. */
static __always_inline void entry_take(struct thread *thread, struct entry *entry, __u64 key)
{
	__sync_fetch_and_add(&entry->holders, 1);
	thread->current_key = key;
	thread->current_kind = entry->label.kind;
	thread->current_id = entry->id;
}

/* Charges the current thread's entry and sets it aside. `next`, under `key`, becomes current if it is open. */
GLOBAL entry_switch(struct thread *thread, struct entry *next, __u64 key)
{
	if (!thread || (next && next->id && next->id == thread->current_id))
		return 0;
	struct entry *entry = current_entry(thread);

	charge(thread, entry);
	if (entry)
		__sync_fetch_and_add(&entry->holders, -1);
	thread->current_id = 0;
	if (next && next->id)
		entry_take(thread, next, key);
	return 0;
}

/* A zeroed entry under `key`, or the one that is there. NULL if there is no room. */
static __always_inline struct entry *entry_create(__u64 key)
{
	bpf_map_update_elem(&entries, &key, blank, BPF_NOEXIST);
	return entry_at(key);
}

/* The weight that RC gives an entry that is beginning: 0 for one that it passes over. */
static __always_inline __u32 draw_entry_weight(void)
{
	__u32 weight = controls.entry_weight;

	return one_in(weight) ? weight : 0;
}

/* Opens an entry that is not open, as of the thread's last charge. The caller fills the rest of its label. */
GLOBAL entry_open(struct entry *entry, struct thread *thread, enum entry_kind kind)
{
	if (!entry || !thread)
		return 0;
	if (!thread->has_served) {
		struct process *process = process_of(thread);

		if (process)
			process->serves = true;
		thread->has_served = true;
	}
	__u64 id = next_serial();

	__builtin_memset(&entry->record, 0, sizeof entry->record);
	event_begin(&entry->record.event, EVENT_ENTRY, thread, NULL, thread->charged.wall_ns);
	entry->record.event.entry = id;
	entry->record.kind = kind;
	entry->record.exit = EXIT_NONE;
	entry->record.shift_weight = shift_weight_at(thread->charged.wall_ns);
	entry->record.weight = draw_entry_weight() * entry->record.shift_weight;
	entry->process_key = thread->key;
	entry->touched = thread->charged.wall_ns;
	entry->holders = 0;
	entry->replied = false;
	entry->swept = false;
	entry->tally.used = 0;
	entry->label.kind = kind;
	entry->label.length = 0;
	entry->label.named = false;
	entry->label.total = 0;
	barrier();
	entry->id = id;
	return 0;
}

/* Moves the end of the entry's elapsed time to `time`, with what it has been charged so far. */
static __always_inline void entry_stamp(struct entry *entry, __u64 time)
{
	entry->record.done = time;
	entry->record.done_wall_ns = entry->record.used.wall_ns;
	entry->record.done_cpu_ns = entry->record.used.cpu_ns;
	entry->record.done_ready_ns = entry->record.used.ready_ns;
}

/*
 * Ends an entry, if it is open, and sends its record. The collector's sweep may race a thread to do this, and exactly
 * one of them succeeds. With no room in the ring, the entry stays open unless it `must` end.
 */
GLOBAL entry_close(struct entry *entry, int must)
{
	__u64 id = entry ? READ_ONCE(entry->id) : 0;

	if (!entry || !id)
		return 0;
	struct tally *tally = settings.ma && entry->tally.used ? &entry->tally : NULL;
	struct ring_message ring_message = {&entry->record.event, sizeof entry->record, &entry->label, tally,
					    .claim = &entry->id};
	bool wanted = entry->record.weight || settings.ea || tally;

	if ((wanted && (try_send(ring_message) || !must)) || __sync_val_compare_and_swap(&entry->id, id, 0) != id)
		return 0;
	if (entry->record.weight || settings.ea)
		count_lost(EVENT_ENTRY);
	if (tally)
		tally_count_lost(tally);
	return 0;
}

/* Ends a marker or function entry now, from the current thread, and frees it. */
static __always_inline void entry_finish(struct thread *thread, struct entry *entry, __u64 key)
{
	if (thread->current_id == entry->id)
		entry_switch(thread, NULL, 0);
	entry_stamp(entry, bpf_ktime_get_ns());
	entry_close(entry, true);
	bpf_map_delete_elem(&entries, &key);
}
