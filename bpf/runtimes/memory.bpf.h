/*
 * The process's memory, as one snapshot sees it. Copying from it costs 100 ns whatever the size, and a script's frame
 * takes several reads. So there are two ways to spare them:
 *
 * - A sample reads pages in place, through the kernel's map of physical memory. It runs with interrupts off, which
 *   keeps page tables from being freed, as it does for the kernel's own lockless walks. No page is freed either until
 *   its address space has counted a flush, so what was read holds if that count is the same afterwards.
 * - Anything else is copied by the block, and kept until the snapshot is complete.
 */
#pragma once

#include "bpf/arch/x86_64/page_tables.bpf.h"

#define PAGE_SLOT_BITS 9
#define BLOCK_SLOT_BITS 6
#define BLOCK_BYTES 512
#define VIEW_BYTES 192 /* the most that can be asked for. A copy goes this far past its block, if it can */
#define COPY_BYTES (BLOCK_BYTES + VIEW_BYTES)
#define LONGEST_FIELD_OFFSET 255

/* Added to a block's address in its tag. */
enum {
	BLOCK_IS_COPIED = 1,
	BLOCK_GOES_ON = 2,
};

struct user_memory {
	__u64 root; /* its top page table, while pages are read in place; else 0 */
	__u64 space, flushes;
	__u64 era; /* changes with either of those two */
	__u64 tags[1 << BLOCK_SLOT_BITS];
	struct page_place {
		__u64 page, era;
		__u64 place; /* in the map of physical memory */
	} pages[1 << PAGE_SLOT_BITS];
	__u8 copies[COPY_BYTES << BLOCK_SLOT_BITS];
	/* The verifier allows for any field of any view. */
	__u8 margin[LONGEST_FIELD_OFFSET + sizeof(__u64)];
};

/* Some of an object's bytes, for view_word. They are valid until the next call of memory_view. */
struct view;

static __always_inline __u64 flushes_of(struct task_struct *task)
{
	return READ_ONCE(task->mm->context.tlb_gen.counter);
}

/* `in_place` may be set only while interrupts are off. */
static __always_inline void memory_begin(struct user_memory *memory, bool in_place)
{
	struct task_struct *task = bpf_get_current_task_btf();

	__builtin_memset(memory->tags, 0, sizeof memory->tags);
	if (!can_cast() || !in_place || !direct_map)
		return;
	const __u64 space = task->mm->context.ctx_id, flushes = flushes_of(task);

	memory->era += space != memory->space || flushes != memory->flushes;
	memory->space = space;
	memory->flushes = flushes;
	memory->root = (__u64)task->mm->pgd;
}

/* Returns false if a page that was read in place may have been another's by then. */
static __always_inline bool memory_end(struct user_memory *memory)
{
	if (!can_cast() || !memory->root)
		return true;
	memory->root = 0;
	barrier();
	return flushes_of(bpf_get_current_task_btf()) == memory->flushes;
}

static __always_inline __u64 slot_of(__u64 number, const __u32 bits)
{
	return number * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

/* Returns whether the page is resident. */
GLOBAL place_page(struct user_memory *memory, __u64 page)
{
	if (!can_cast() || !memory || !is_user_address(page))
		return false;
	const __u64 physical = translate(memory->root, page);

	if (physical)
		memory->pages[slot_of(page / PAGE_BYTES, PAGE_SLOT_BITS)] =
			(struct page_place){page, memory->era, .place = direct_map + physical};
	return physical != 0;
}

/* Returns where the bytes are among the copies, or -1. */
GLOBAL copy_block(struct user_memory *memory, __u64 address, __u64 bytes)
{
	const __u64 offset = address % BLOCK_BYTES, block = address - offset;
	const __u64 slot = slot_of(block / BLOCK_BYTES, BLOCK_SLOT_BITS);
	const __u64 spare = offset + bytes > BLOCK_BYTES ? 0 : BLOCK_GOES_ON;

	if (!memory)
		return -1;
	if ((memory->tags[slot] | spare) != (block | BLOCK_IS_COPIED | BLOCK_GOES_ON)) {
		/* The next page may not exist. */
		const bool goes_on = !spare || (block + BLOCK_BYTES) % PAGE_BYTES;

		memory->tags[slot] = block | BLOCK_IS_COPIED | (goes_on ? BLOCK_GOES_ON : 0);
		if (bpf_probe_read_user(memory->copies + slot * COPY_BYTES, goes_on ? COPY_BYTES : BLOCK_BYTES,
					(void *)block)) {
			memory->tags[slot] = 0;
			return -1;
		}
	}
	return slot * COPY_BYTES + offset;
}

/* The `bytes` at `address`, or NULL if they cannot be read. */
static __always_inline const struct view *memory_view(struct user_memory *memory, __u64 address, __u64 bytes)
{
	const __u64 offset = address % PAGE_BYTES, page = address - offset;

	if (!can_cast() || !memory->root || offset + bytes > PAGE_BYTES) {
		const int at = copy_block(memory, address, bytes);

		return at < 0 ? NULL : (const struct view *)(memory->copies + at_most(at, sizeof memory->copies));
	}
	const struct page_place *known = &memory->pages[slot_of(page / PAGE_BYTES, PAGE_SLOT_BITS)];

	if ((known->page != page || known->era != memory->era) && !place_page(memory, page))
		return NULL;
	return (const struct view *)(known->place + offset);
}

/* The word at `offset`, which must lie within the view. A smaller field is in its low bits. */
static __always_inline __u64 view_word(const struct view *view, __u32 offset)
{
	const __u64 *word = (const __u64 *)((const __u8 *)view + (offset & LONGEST_FIELD_OFFSET));

	return can_cast() ? CAST_WORD(word) : *word;
}

/* 0 if it cannot be read. */
static __always_inline __u64 memory_word(struct user_memory *memory, __u64 address)
{
	const struct view *view = memory_view(memory, address, sizeof(__u64));

	return view ? view_word(view, 0) : 0;
}
