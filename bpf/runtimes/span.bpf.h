/* The parts of a thread's stacks that a snapshot copies. */
#pragma once

#include "bpf/base/kernel.h"

/* The unit of copying. It divides the page size, so a slice is readable either whole or not at all. */
#define SLICE 512
/* How far below a known top a stack pointer may be and still belong to that stack. */
#define LARGEST_STACK (1UL << 30)
/* How much to copy of a stack whose top is unknown, such as a fiber's. */
#define FOREIGN_STACK_BYTES (64 * 1024)

struct stack_range {
	__u64 start;
	__u32 bytes;
};

/* The second range is the stack that a handler on an alternate stack interrupted, or that Go's runtime left; or it is
 * what lies beyond a gap. */
struct stack_span {
	struct stack_range first, second;
	__u64 parked_sp, parked_ip;
	__u16 flags;
	__u16 words;  /* that the process's runtime appends */
	__u32 ticket; /* of the buffer that holds them */
};

/* The first thread's stack ends at its arguments, and a pthread's at its thread-control block. */
static __always_inline __u64 bytes_above(struct task_struct *task, __u64 sp)
{
	return MIN(task->mm->start_stack + sizeof(__u64) - sp, task->thread.fsbase - sp);
}

static __always_inline void choose_range(struct stack_range *range, __u64 sp, __u64 above, __u64 limit)
{
	above = MIN(above > LARGEST_STACK ? FOREIGN_STACK_BYTES : above, limit);
	range->start = sp & -(__u64)SLICE;
	range->bytes = (sp + above - range->start + SLICE - 1) & -(__u64)SLICE;
}
