/* What the runtimes share in the kernel. collectors/runtimes/runtime.h explains the whole. */
#pragma once

#include "bpf/abi/runtimes.h"
#include "bpf/arch/x86_64/registers.bpf.h"
#include "bpf/runtimes/memory.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 13);
	__type(key, __u32); /* the thread-group id, in the first namespace */
	__type(value, struct runtime_settings);
} runtimes SEC(".maps");

/* NULL if the task's process has none. Until the collector hears of a forked process, it has its parent's. */
static __always_inline struct runtime_settings *runtime_settings_of(struct task_struct *task)
{
	__u32 key = task->tgid;
	struct runtime_settings *found = bpf_map_lookup_elem(&runtimes, &key);

	if (found)
		return found;
	struct task_struct *parent = task->real_parent;
	key = parent->tgid;
	return parent->mm->start_stack == task->mm->start_stack ? bpf_map_lookup_elem(&runtimes, &key) : NULL;
}

/* The settings that the collector gave for the task's process, if its runtime is `id`; else NULL. */
static __always_inline const void *runtime_own_settings(struct task_struct *task, enum runtime_id id)
{
	const struct runtime_settings *found = runtime_settings_of(task);

	return found && found->runtime == id ? found->own : NULL;
}

/* 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof word, (void *)address);
	return word;
}

#define RUNTIME_SCRATCH_WORDS 56

/* The words that a runtime appends to the snapshot being taken. */
struct runtime_words {
	__u64 count;
	__u64 gap_start, gap_end; /* may be set to a large part of the thread's stack that holds no native frame */
	__u64 scratch[RUNTIME_SCRATCH_WORDS]; /* the runtime's to use meanwhile, as the BPF stack is nearly full */
	struct user_memory memory;
	__u64 items[SNAPSHOT_MAX_WORDS];
};

/* Appends `count` words, a constant, for the caller to fill. NULL if there is no room. */
static __always_inline __u64 *runtime_add_words(struct runtime_words *words, const __u32 count)
{
	__u64 used = words->count;

	barrier_var(used);
	if (used > SNAPSHOT_MAX_WORDS - count)
		return NULL;
	words->count = used + count;
	return words->items + used;
}
