/* Finds the kernel's descriptor of a physical page. */
#pragma once

#include "bpf/arch/x86_64/page_tables.bpf.h"
#include "bpf/base/kernel_memory.h"

__u64 page_array;

static __always_inline __u64 descriptor_of(__u64 entry, __u32 shift)
{
	return page_array + (physical_of(entry, shift) >> PAGE_SHIFT) * bpf_core_type_size(struct page___pr);
}

/* Call it after find_direct_map. The task's kernel stack is a page whose descriptor and frame can both be had. */
static __always_inline bool find_page_array(void)
{
	struct task_struct___pr *task = (void *)bpf_get_current_task();

	if (!bpf_core_field_exists(task->stack_vm_area))
		return false;
	__u64 descriptor = kernel_word((__u64)BPF_CORE_READ(task, stack_vm_area, pages));
	__u64 frame = translate((__u64)BPF_CORE_READ(task, mm, pgd), (__u64)BPF_CORE_READ(task, stack)) >> PAGE_SHIFT;

	page_array = descriptor - frame * bpf_core_type_size(struct page___pr);
	return descriptor && frame && page_array % PAGE_BYTES == 0;
}
