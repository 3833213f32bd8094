/* The parts of the memory manager's types that PR reads. CO-RE matches them to the running kernel's by name. */
#pragma once

#include "bpf/base/kernel.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct___pr {
	void *pgd;
	atomic_t mm_users;
	atomic64_t pgtables_bytes;
	unsigned long start_code, brk;
};

struct vm_area_struct___pr {
	unsigned long vm_pgoff;
	struct file *vm_file;
};

struct page___pr {
	void *mapping;
	atomic_t _mapcount, _refcount;
};

struct vm_struct___pr {
	struct page___pr **pages;
};

struct task_struct___pr {
	struct mm_struct___pr *mm;
	void *stack;
	struct vm_struct___pr *stack_vm_area;
};

#pragma clang attribute pop

enum pageflags___pr {
	PG_referenced___pr,
	PG_lru___pr,
	PG_head___pr,
	PG_swapbacked___pr,
	PG_young___pr,
};
