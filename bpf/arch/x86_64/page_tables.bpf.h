/*
 * Reads x86-64 page tables, with no lock: every read may fail or be stale, and none can fault. Kernel data symbols are
 * not always in kallsyms, so where the kernel keeps physical memory is found by search.
 */
#pragma once

#include "bpf/abi/landmark.h"
#include "bpf/arch/x86_64/registers.bpf.h"

#define PTE_PRESENT 0
#define PTE_WRITABLE 1
#define PTE_ACCESSED 5
#define PTE_DIRTY 6
#define PTE_HUGE 7
#define PTE_PROTECTED 8 /* resident but PROT_NONE, which NUMA balancing uses too; the frame number is inverted */
#define PTE_SPECIAL 9
#define PTE_BIT(entry, bit) (((entry) >> (bit)) & 1)

#define PAGE_SHIFT 12
#define TABLE_SHIFT 21
#define LEVEL_BITS 9
#define GIB (1ULL << 30)
#define MAX_MEMORY_GIB 65536

/* `direct_map` is 0 until find_direct_map has set all three. */
__u64 direct_map, physical_mask;
__u32 top_shift;

/* The entry on the way to `address` at which a descent ends, and how many bits of address lie below that entry. */
struct table_entry {
	__u64 entry;
	__u32 shift;
};

static __always_inline bool leads_to_table(__u64 entry)
{
	return PTE_BIT(entry, PTE_PRESENT) && PTE_BIT(entry, PTE_WRITABLE) && !PTE_BIT(entry, PTE_HUGE);
}

static __always_inline __u64 table_under(__u64 entry)
{
	return direct_map + (entry & physical_mask);
}

static __always_inline __u64 entry_in(__u64 table, __u64 address, __u32 shift)
{
	return kernel_word(table + (address >> shift) % (1 << LEVEL_BITS) * sizeof(__u64));
}

/* Goes down to a hole, a huge page, or the entry that leads to a table of small pages. */
static __always_inline struct table_entry descend(__u64 root, __u64 address)
{
	struct table_entry at = {.shift = top_shift};

	at.entry = entry_in(root, address, at.shift);
	for (int level = 0; level < 3 && at.shift > TABLE_SHIFT && leads_to_table(at.entry); level++) {
		at.shift -= LEVEL_BITS;
		at.entry = entry_in(table_under(at.entry), address, at.shift);
	}
	return at;
}

static __always_inline __u64 physical_of(__u64 entry, __u32 shift)
{
	__u64 inversion = PTE_BIT(entry, PTE_PRESENT) - 1;

	return ((entry ^ inversion) & physical_mask) >> shift << shift;
}

static __always_inline bool is_user_address(__u64 address)
{
	return !(address >> top_shift >> (LEVEL_BITS - 1));
}

/* The physical address of a resident byte, or 0. */
static __always_inline __u64 translate(__u64 root, __u64 address)
{
	struct table_entry at = descend(root, address);

	if (at.shift == TABLE_SHIFT && leads_to_table(at.entry))
		at = (struct table_entry){entry_in(table_under(at.entry), address, PAGE_SHIFT), PAGE_SHIFT};
	else if (!PTE_BIT(at.entry, PTE_HUGE) || at.shift > TABLE_SHIFT + LEVEL_BITS)
		return 0;
	if (!PTE_BIT(at.entry, PTE_PRESENT))
		return 0;
	return physical_of(at.entry, at.shift) + (address & ((1ULL << at.shift) - 1));
}

struct search {
	struct landmark landmark;
	__u64 root;
};

/* The root table is in the direct map, which starts on a GiB. Each distance is tried with four levels and with five. */
static long try_layout(__u32 guess, struct search *search)
{
	direct_map = (search->root & -GIB) - guess / 2 * GIB;
	top_shift = TABLE_SHIFT + (2 + guess % 2) * LEVEL_BITS;

	__u64 physical = translate(search->root, search->landmark.address);

	if (physical && kernel_word(direct_map + physical) == search->landmark.value)
		return 1;
	direct_map = 0;
	return 0;
}

/* The landmark is in the current task's memory. */
static __always_inline bool find_direct_map(const struct landmark *landmark)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct search search = {{landmark->address, .value = landmark->value}, (__u64)BPF_CORE_READ(task, mm, pgd)};

	physical_mask = landmark->physical_mask;
	bpf_loop(2 * MAX_MEMORY_GIB, try_layout, &search, 0);
	return direct_map;
}
