/* What marker and function entries share: their keys, their texts, and giving the thread back afterwards. */
#pragma once

#include "bpf/task/entry.bpf.h"

#define NAMED_KEY (1ULL << 63)

/* A bijection that spreads every bit of its argument over the result. */
static __always_inline __u64 scatter(__u64 value)
{
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15ULL;
	value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
	return value ^ value >> 32;
}

/* The key of the entry that the thread's process knows by `id`. */
static __always_inline __u64 named_key(const struct thread *thread, enum entry_kind kind, __u64 id)
{
	return scatter(scatter(id) + scatter(thread->who.process * ENTRY_KINDS + kind)) | NAMED_KEY;
}

static __always_inline struct outer_entry *outer_of(struct thread *thread, enum entry_kind kind)
{
	return kind == ENTRY_MARKER ? &thread->probes.around_marker : &thread->probes.around_function;
}

/* Sets the thread's entry aside for `entry`, which may be NULL. One of another kind gets the thread back afterwards. */
static __always_inline void named_take(struct thread *thread, enum entry_kind kind, struct entry *entry, __u64 key)
{
	if (!thread->current_id || thread->current_kind != kind)
		*outer_of(thread, kind) = (struct outer_entry){thread->current_key, thread->current_id};
	entry_switch(thread, entry, key);
}

/* The thread stops working for `entry`, if it was. */
static __always_inline void named_release(struct thread *thread, enum entry_kind kind, const struct entry *entry)
{
	if (!entry->id || thread->current_id != entry->id)
		return;
	struct outer_entry *outer = outer_of(thread, kind);
	struct entry *next = outer->id ? entry_at(outer->key) : NULL;

	entry_switch(thread, next && next->id == outer->id ? next : NULL, outer->key);
	outer->id = 0;
}

GLOBAL named_end(struct thread *thread, enum entry_kind kind, __u64 key)
{
	struct entry *entry = entry_at(key);

	if (!thread || !entry)
		return 0;
	named_release(thread, kind, entry);
	entry_finish(thread, entry, key);
	return 0;
}

/* Makes the label's names valid, and empty unless they were valid already. */
static __always_inline void label_begin_names(struct label *label)
{
	if (!label->named)
		label->names.action[0] = label->names.owner[0] = '\0';
	label->named = true;
}

/* Begins an entry with no action yet, ending any that has the same key. NULL if there is no room. */
static __always_inline struct entry *named_begin(struct thread *thread, enum entry_kind kind, __u64 key)
{
	named_end(thread, kind, key);

	struct entry *entry = entry_create(key);
	if (!entry) {
		count(COUNT_ENTRIES_LOST, 1);
		return NULL;
	}
	named_take(thread, kind, NULL, 0);
	entry_open(entry, thread, kind);
	label_begin_names(&entry->label);
	entry_take(thread, entry, key);
	return entry;
}
