/* Walks a span of an address space, and puts a struct pr_table in the ring for each table that has resident pages. */
#pragma once

#include "bpf/abi/pr.h"
#include "bpf/pr/descriptors.bpf.h"
#include "bpf/task/state.bpf.h"

#define MAX_STEPS (1 << 20) /* tables and holes in one call */

#define PAGE_FLAG(name) (1ULL << bpf_core_enum_value(enum pageflags___pr, name##___pr))

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PR_RING_BYTES);
} pr_ring SEC(".maps");

struct walk {
	__u64 serial, mm;
	struct pr_span span; /* what is left to do */
	struct pr_span leaving;
	__u32 depth;
	__u32 budget; /* how many more tables it may take */
	bool last;    /* the space is being torn down, but nothing changes it meanwhile */
};

struct table_reading {
	struct pr_table *table;
	__u64 address; /* of the page table */
	__u32 depth, slice;
};

/* What a page's descriptor adds to its entry. */
struct page_notes {
	bool accessed, hinted, cached, skips_advice, listed;
};

static __always_inline __u64 young_flag(void)
{
	return bpf_core_enum_value_exists(enum pageflags___pr, PG_young___pr) ? PAGE_FLAG(PG_young) : 0;
}

/* The first two words of a descriptor. Bit 0 of `head` marks a tail page of a large folio. */
struct page_words {
	__u64 flags, head;
};

/* Plain loads, where the kernel allows them, wait for memory side by side; the helper waits for each in turn. */
static __always_inline struct page_words read_page_words(__u64 descriptor)
{
	struct page_words words;

	if (can_cast()) {
		/* Any type of two plain words will do, and struct page's second one is a pointer. */
		const struct timespec64 *pair = KERNEL_CAST(timespec64, (void *)descriptor);

		return (struct page_words){pair->tv_sec, pair->tv_nsec};
	}
	bpf_probe_read_kernel(&words, sizeof words, (const void *)descriptor);
	return words;
}

static __always_inline struct page_notes read_notes(__u64 entry, __u32 shift)
{
	struct page___pr *page = (void *)descriptor_of(entry, shift);
	struct page_words words = read_page_words((__u64)page);
	__u64 young = young_flag();

	/* A tail page holds its head's address or, in newer kernels, a mask. Folios are aligned, so either works. */
	bool tail = words.head & 1;
	__u64 flags = tail ? kernel_word((__u64)page & (words.head - 1)) : words.flags;
	struct page_notes notes = {.cached = !(flags & PAGE_FLAG(PG_swapbacked)), .listed = flags & PAGE_FLAG(PG_lru)};

	if (!PTE_BIT(entry, PTE_ACCESSED) && !(flags & (young | PAGE_FLAG(PG_referenced))))
		return notes;

	/* Whether this entry is the only one that maps any of the folio. */
	bool alone = shift == PAGE_SHIFT ? !(flags & PAGE_FLAG(PG_head)) && !BPF_CORE_READ(page, _mapcount.counter)
					 : BPF_CORE_READ(page, _refcount.counter) == 1;
	bool anonymous = !tail && (__u64)BPF_CORE_READ(page, mapping) & 1;

	/* DAMON moves an Accessed bit to PG_young. The kernel marks PG_referenced when it pins a page for I/O. */
	notes.accessed = flags & young && alone && anonymous;
	notes.hinted = flags & young || (flags & PAGE_FLAG(PG_referenced) && !notes.cached);
	notes.skips_advice = !alone || !notes.listed;
	return notes;
}

static long note_page(__u32 index, struct table_reading *reading)
{
	struct pr_table *table = reading->table;
	__u64 entry = table->entries[index % PR_SLICE_PAGES];
	__u32 slice = reading->slice % (PR_TABLE_PAGES / PR_SLICE_PAGES);

	if (!(PTE_BIT(entry, PTE_PRESENT) | PTE_BIT(entry, PTE_PROTECTED)) || PTE_BIT(entry, PTE_SPECIAL) ||
	    (PTE_BIT(entry, PTE_ACCESSED) && reading->depth != PR_SURVEY))
		return 0;

	struct page_notes notes = read_notes(entry, PAGE_SHIFT);

	table->accessed.slices[slice] |= notes.accessed << index;
	table->hinted.slices[slice] |= notes.hinted << index;
	table->cached.slices[slice] |= notes.cached << index;
	table->skips_advice.slices[slice] |= notes.skips_advice << index;
	return 0;
}

/* Whether any of the slice's `pages` is other than the usual kind: small, anonymous, and with no note of an access. */
GLOBAL has_notes(struct pr_table *table, __u64 pages)
{
	__u64 usual = PAGE_FLAG(PG_swapbacked), examined = usual | young_flag() | PAGE_FLAG(PG_referenced), found = 0;

	if (!table)
		return false;
#pragma unroll
	for (int page = 0; page < PR_SLICE_PAGES; page++) {
		__u64 wanted = -(pages >> page & 1);

		/* No branch, which would multiply the verifier's work: an unwanted page stands for frame 0. */
		barrier_var(wanted);
		__u64 entry = (READ_ONCE(table->entries[page]) & wanted) | (~wanted & 1 << PTE_PRESENT);
		struct page_words words = read_page_words(descriptor_of(entry, PAGE_SHIFT));

		found |= (((words.flags ^ usual) & examined) | (words.head & 1)) & wanted;
		barrier_var(found);
	}
	return found != 0;
}

static long read_slice(__u32 index, struct table_reading *reading)
{
	struct pr_table *table = reading->table;
	__u32 slice = index % (PR_TABLE_PAGES / PR_SLICE_PAGES);
	__u64 resident = 0, accessed = 0, dirty = 0, special = 0;

	bpf_probe_read_kernel(table->entries, sizeof table->entries,
			      (const void *)(reading->address + slice * sizeof table->entries));
#pragma unroll
	for (int page = 0; page < PR_SLICE_PAGES; page++) {
		__u64 entry = READ_ONCE(table->entries[page]);

		resident |= (PTE_BIT(entry, PTE_PRESENT) | PTE_BIT(entry, PTE_PROTECTED)) << page;
		accessed |= PTE_BIT(entry, PTE_ACCESSED) << page;
		dirty |= PTE_BIT(entry, PTE_DIRTY) << page;
		special |= PTE_BIT(entry, PTE_SPECIAL) << page;
		/* This keeps them off the stack. */
		asm volatile("" : "+r"(resident), "+r"(accessed), "+r"(dirty), "+r"(special));
	}
	table->resident.slices[slice] = resident;
	table->accessed.slices[slice] = accessed & resident;
	table->dirty.slices[slice] = dirty & resident;
	table->unclearable.slices[slice] = special & resident;
	table->hinted.slices[slice] = table->cached.slices[slice] = table->skips_advice.slices[slice] = 0;

	__u64 quiet = resident & ~accessed & ~special;

	if ((reading->depth != PR_QUICK && quiet && has_notes(table, quiet)) ||
	    (reading->depth == PR_SURVEY && accessed)) {
		reading->slice = slice;
		bpf_loop(PR_SLICE_PAGES, note_page, reading, 0);
	}
	return 0;
}

static __always_inline void fill_bits(union pr_bits *bits, bool set)
{
	for (int word = 0; word < PR_TABLE_PAGES / 64; word++)
		bits->words[word] = -(__u64)set;
}

static __noinline void read_huge_page(struct pr_table *table, __u64 entry, __u32 shift)
{
	struct page_notes notes = read_notes(entry, shift);

	fill_bits(&table->resident, true);
	fill_bits(&table->accessed, PTE_BIT(entry, PTE_ACCESSED) | notes.accessed);
	fill_bits(&table->dirty, PTE_BIT(entry, PTE_DIRTY));
	fill_bits(&table->unclearable, !notes.listed);
	fill_bits(&table->hinted, notes.hinted);
	fill_bits(&table->cached, notes.cached & notes.listed);
	fill_bits(&table->skips_advice, notes.skips_advice);
}

static __always_inline bool any_bit(const union pr_bits *bits)
{
	__u64 any = 0;

	for (int word = 0; word < PR_TABLE_PAGES / 64; word++)
		any |= bits->words[word];
	return any;
}

/* Whether what was read under `entry` was a page table all the while, and not memory freed and used again. */
static __noinline bool still_holds(const struct walk *walk, __u64 root, __u64 entry)
{
	struct mm_struct___pr *mm = (void *)walk->mm;

	return walk->last || (!((descend(root, walk->span.start).entry ^ entry) & (physical_mask | 1 << PTE_HUGE)) &&
			      BPF_CORE_READ(mm, mm_users.counter));
}

static long walk_step(__u32 step, struct walk *walk)
{
	if (walk->span.start >= walk->span.end || !walk->budget)
		return 1;

	struct mm_struct___pr *mm = (void *)walk->mm;
	__u64 root = (__u64)BPF_CORE_READ(mm, pgd);
	struct table_entry at = descend(root, walk->span.start);
	bool huge = PTE_BIT(at.entry, PTE_HUGE);

	if (!huge && !leads_to_table(at.entry)) {
		walk->span.start = ((walk->span.start >> at.shift) + 1) << at.shift;
		return 0;
	}

	struct pr_table *table = bpf_ringbuf_reserve(&pr_ring, sizeof *table, 0);

	if (!table)
		return 1;
	table->event = (struct pr_event){walk->serial, bpf_ktime_get_ns(), PR_EVENT_TABLE};
	table->address = walk->span.start;
	table->page_size = huge ? 1ULL << at.shift : PR_PAGE;
	table->leaving = walk->leaving;
	table->last = walk->last;
	if (huge) {
		read_huge_page(table, at.entry, at.shift);
	} else {
		struct table_reading reading = {.table = table, .address = table_under(at.entry), .depth = walk->depth};

		bpf_loop(PR_TABLE_PAGES / PR_SLICE_PAGES, read_slice, &reading, 0);
	}

	/* A table that was replaced meanwhile is read again at the next step. */
	bool sound = still_holds(walk, root, at.entry);

	if (sound && any_bit(&table->resident))
		bpf_ringbuf_submit(table, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(table, BPF_RB_NO_WAKEUP);
	walk->span.start += sound * PR_TABLE_BYTES;
	walk->budget--;
	return 0;
}

/* Walks the tables from `start` to `end`. Returns false if the budget or the ring ran out first. */
GLOBAL walk_span(struct walk *caller, __u64 start, __u64 end)
{
	if (!caller)
		return false;

	struct walk walk = *caller;
	__u64 user_end = 1ULL << (top_shift + LEVEL_BITS - 1); /* the upper half of the root table is the kernel's */

	walk.span = (struct pr_span){start & -PR_TABLE_BYTES, MIN(end, user_end)};
	bpf_loop(MAX_STEPS, walk_step, &walk, 0);

	bool done = walk.span.start >= walk.span.end;

	caller->span.start = done ? end : walk.span.start;
	caller->budget = walk.budget;
	return done;
}
