/* Copies the current thread's registers and the used part of its stack into the ring. */
#pragma once

#include "bpf/runtimes/go/span.bpf.h"
#include "bpf/task/runtime_words.bpf.h"

/* Returns whether the thread is on an alternate signal stack. */
GLOBAL choose_ranges(struct stack_span *span, __u64 limit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 sp = user_registers()->sp, alternate_top = task->sas_ss_sp + task->sas_ss_size;

	if (!span)
		return false;
	if (sp - task->sas_ss_sp >= task->sas_ss_size) {
		choose_range(&span->first, sp, bytes_above(task, sp), limit);
		skip_gap(span, sp, bytes_above(task, sp), limit);
		return false;
	}
	choose_range(&span->first, sp, alternate_top - sp, limit);
	sp = interrupted_sp(alternate_top);
	if (sp)
		choose_range(&span->second, sp, bytes_above(task, sp), limit);
	return true;
}

/*
 * Chooses about `limit` bytes at most to copy from each of the current thread's stacks. Its steps are called in turn,
 * and not from one another, since all the frames of a chain of calls must fit in 512 bytes.
 */
static __always_inline void choose_span(struct stack_span *span, __u64 limit, const bool interrupts_are_off)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER))
		return;
	span->flags = SNAPSHOT_USER;
	if (!interrupts_are_off || !gather_words(span, true))
		gather_words(span, false);
	if (!choose_ranges(span, limit))
		choose_go_span(span, limit);
}

/* The room that a snapshot needs behind its header and its kernel frames. */
static __always_inline __u32 span_bytes(const struct stack_span *span)
{
	return span->first.bytes + span->second.bytes + span->words * sizeof(__u64);
}

struct stack_copy {
	struct bpf_dynptr *ring;
	__u64 start;
	__u64 missing_low, missing_high;
	__u32 offset;
	__u32 whole_slices; /* before the first that is missing */
};

static long copy_slice(__u32 index, struct stack_copy *copy)
{
	__u64 address = copy->start + (__u64)index * SLICE;
	__u64 page = address / SNAPSHOT_PAGE - copy->start / SNAPSHOT_PAGE;

	/* A failed read costs a page fault, so try each page once. */
	if ((page < 64 ? copy->missing_low : copy->missing_high) >> (page & 63) & 1)
		return 0;
	void *slice = bpf_dynptr_data(copy->ring, copy->offset + index * SLICE, SLICE);
	if (!slice)
		return 1;
	if (bpf_probe_read_user(slice, SLICE, (void *)address)) {
		copy->missing_low |= (__u64)(page < 64) << (page & 63);
		copy->missing_high |= (__u64)(page >= 64) << (page & 63);
	} else if (!copy->missing_low && !copy->missing_high) {
		copy->whole_slices = index + 1;
	}
	return 0;
}

/* Writes the snapshot at `offset`, leaving room for `kernel_frames` addresses behind its header. */
static __always_inline void snapshot_write(struct bpf_dynptr *ring, __u32 offset, const struct stack_span *span,
					   __u32 kernel_frames)
{
	__u32 first_at = offset + sizeof(struct snapshot) + kernel_frames * sizeof(__u64);
	struct stack_copy copy = {.ring = ring, .start = span->second.start, .offset = first_at + span->first.bytes};

	bpf_loop(span->second.bytes / SLICE, copy_slice, &copy, 0);
	__u32 second_bytes = copy.whole_slices * SLICE;

	copy = (struct stack_copy){.ring = ring, .start = span->first.start, .offset = first_at};
	bpf_loop(span->first.bytes / SLICE, copy_slice, &copy, 0);

	__u32 words = write_words(ring, first_at + span->first.bytes + second_bytes, span);
	struct snapshot *snapshot = bpf_dynptr_data(ring, offset, sizeof *snapshot);
	if (!snapshot)
		return;
	snapshot->flags = span->flags | save_registers(snapshot->registers);
	snapshot->stack_start = span->first.start;
	snapshot->stack_bytes = span->first.bytes;
	snapshot->second_start = span->second.start;
	snapshot->second_bytes = second_bytes + words * sizeof(__u64);
	snapshot->words = words;
	snapshot->parked_sp = span->parked_sp;
	snapshot->parked_ip = span->parked_ip;
	snapshot->missing[0] = copy.missing_low;
	snapshot->missing[1] = copy.missing_high;
	snapshot->kernel_frames = kernel_frames;
}
