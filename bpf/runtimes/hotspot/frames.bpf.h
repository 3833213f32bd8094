/* Copies what the collector needs of HotSpot's state at the moment of a snapshot. */
#pragma once

#include "bpf/abi/hotspot.h"
#include "bpf/runtimes/runtime.bpf.h"

/* A failed read zeroes its result too, but costs a page fault. */
static __always_inline void hotspot_read(void *to, const __u32 size, __u64 base, __u64 offset)
{
	if (base)
		bpf_probe_read_user(to, size, (void *)(base + offset));
}

GLOBAL hotspot_copy_words(struct runtime_words *words, struct runtime_settings *given)
{
	if (!words || !given)
		return 0;
	const struct hotspot_settings *vm = (const void *)given->own;
	struct hotspot_moment *moment = (void *)runtime_add_words(words, HOTSPOT_MOMENT_WORDS);
	__u64 *pointer = words->scratch;

	if (!moment)
		return 0;
	__builtin_memset(moment, 0, sizeof *moment);
	bpf_get_current_comm(moment->thread_name, sizeof moment->thread_name);
	hotspot_read(&moment->compilations, sizeof(__u32), vm->compilations, 0);
	hotspot_read(&moment->collections, sizeof(__u32), vm->collections, 0);
	hotspot_read(&moment->unloads, sizeof(__u32), vm->unloads, 0);
	hotspot_read(&moment->safepoints, sizeof(__u32), vm->safepoints, 0);
	hotspot_read(&moment->collecting, sizeof(__u8), vm->collecting, 0);
	hotspot_read(&moment->operation, sizeof(__u64), vm->operation, 0);
	hotspot_read(&moment->operation, sizeof(__u64), moment->operation, 0);

	*pointer = 0;
	hotspot_read(pointer, sizeof *pointer, vm->thread_slot, bpf_get_current_task_btf()->thread.fsbase);
	const __u64 thread = *pointer;
	hotspot_read(&moment->last_sp, 3 * sizeof(__u64), thread, vm->anchor);
	hotspot_read(&moment->pending_monitor, sizeof(__u64), thread, vm->pending_monitor);
	return 0;
}
