/* What marker and function entries share: their keys, their events, and giving the thread back afterwards. */
#pragma once

#include "bpf/task/slice.bpf.h"

/* A marker or function entry that is open. */
struct named_entry {
	__u64 id;
	__u64 process;
	__u32 process_key, kind;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* the collector sizes it */
	__type(key, __u64);
	__type(value, struct named_entry);
} named_entries SEC(".maps");

static __always_inline struct named_entry *named_at(__u64 key)
{
	return bpf_map_lookup_elem(&named_entries, &key);
}

/* The id of the entry under `key` if that is `id`, and so has not ended; else 0. */
static __always_inline __u64 id_if_open(__u64 key, __u64 id)
{
	const struct named_entry *entry = id ? named_at(key) : NULL;

	return entry && entry->id == id ? id : 0;
}

/* The key of the entry that the thread's process knows by `id`. */
static __always_inline __u64 named_key(const struct thread *thread, enum entry_kind kind, __u64 id)
{
	return scatter(scatter(id) + scatter(thread->who.process * ENTRY_KINDS + kind));
}

/*
 * Ends the current thread's slice with news of the entry `id`, and from then on it works for `next_id` under
 * `next_key`. The text, if the change has one, is already in the thread's event.
 */
GLOBAL report_named(struct thread *thread, enum named_change change, __u64 id, __u64 next_key, __u64 next_id)
{
	if (!thread)
		return 0;
	struct named_event *named = &thread->named;
	const struct named_entry *next = id_if_open(next_key, next_id) ? named_at(next_key) : NULL;

	begin_serving(thread);
	usage_update(thread, bpf_get_current_task_btf(), bpf_ktime_get_ns(), true);
	thread->named_key = next_key;
	thread->named_id = next ? next_id : 0;
	thread->named_kind = next ? next->kind : 0;
	slice_begin(&named->slice, EVENT_NAMED, thread);
	named->slice.event.entry = id;
	named->slice.event.size = sizeof *named;
	named->slice.call = (struct instant){0};
	named->current = thread->named_id;
	named->change = change;
	named->kind = thread->named_kind;
	if (bpf_ringbuf_output(&ring, named, sizeof *named, wake_flag()))
		lose_event(thread, change == NAMED_BEGIN ? EVENT_ENTRY : EVENT_NAMED);
	return 0;
}

static __always_inline struct outer_entry *outer_of(struct thread *thread, enum entry_kind kind)
{
	return kind == ENTRY_MARKER ? &thread->probes.around_marker : &thread->probes.around_function;
}

/* The thread works for an entry of `kind`. If it was in one of the other kind, that gets it back afterwards. */
static __always_inline void named_take(struct thread *thread, enum named_change change, enum entry_kind kind, __u64 key,
				       __u64 id)
{
	if (!thread->named_id || thread->named_kind != kind)
		*outer_of(thread, kind) = (struct outer_entry){thread->named_key, thread->named_id};
	report_named(thread, change, id, key, id);
}

/* The thread stops working for the entry `id`, if it was. `change` is NAMED_SWITCH or NAMED_END. */
static __always_inline void named_release(struct thread *thread, enum named_change change, enum entry_kind kind,
					  __u64 id)
{
	struct outer_entry *outer = outer_of(thread, kind);

	if (thread->named_id == id) {
		report_named(thread, change, id, outer->key, outer->id);
		outer->id = 0;
	} else if (change == NAMED_END) {
		report_named(thread, change, id, thread->named_key, thread->named_id);
	}
}

GLOBAL named_end(struct thread *thread, enum entry_kind kind, __u64 key)
{
	const struct named_entry *entry = named_at(key);

	if (!thread || !entry)
		return 0;
	const __u64 id = entry->id;

	if (!bpf_map_delete_elem(&named_entries, &key))
		named_release(thread, NAMED_END, kind, id);
	return 0;
}

/* Begins an entry, whose action is in the thread's event. No other may be open under `key`. Returns whether it could.
 */
static __always_inline bool named_begin(struct thread *thread, enum entry_kind kind, __u64 key)
{
	const struct named_entry entry = {next_serial(), thread->who.process, thread->key, kind};

	if (bpf_map_update_elem(&named_entries, &key, &entry, BPF_ANY)) {
		count(COUNT_ENTRIES_LOST, 1);
		return false;
	}
	controls.needs.named_sweep = true;
	named_take(thread, NAMED_BEGIN, kind, key, entry.id);
	return true;
}

static long forget_if_abandoned(void *map, __u64 *key, struct named_entry *entry, void *nothing)
{
	__u32 process_key = entry->process_key;
	const struct process *process = bpf_map_lookup_elem(&processes, &process_key);

	if (!process || process->serial != entry->process)
		bpf_map_delete_elem(map, key);
	return 0;
}

/* Frees the entries that their processes left open. The collector has ended them already. */
SEC("raw_tp")
int sweep_named(void *context)
{
	bpf_for_each_map_elem(&named_entries, forget_if_abandoned, NULL, 0);
	return 0;
}
