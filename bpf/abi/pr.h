/* What PR's kernel side and its collector exchange. A space is the address space of one selected program image. */
#pragma once

#include "bpf/abi/events.h"

#include <linux/types.h>

#define PR_RING_BYTES (8 << 20)
#define PR_MAX_SPACES 32768
#define PR_MAX_SPANS 16
#define PR_PAGE 4096ULL
#define PR_TABLE_PAGES 512
#define PR_SLICE_PAGES 16			  /* entries that are read at a time */
#define PR_TABLE_BYTES (PR_TABLE_PAGES * PR_PAGE) /* what one page table maps */
#define PR_ADDRESS_END (1ULL << 56)

struct pr_span {
	__u64 start, end;
};

/* Where the kernel side looks by itself, just before pages are unmapped. Spans are in order. */
struct pr_plan {
	__u64 count;
	struct pr_span spans[PR_MAX_SPANS];
};

/* The system calls that can take pages away, and their Accessed bits with them. */
enum pr_unmapping {
	PR_KEEPS_PAGES,
	PR_MUNMAP,
	PR_MADVISE,
	PR_MMAP,
	PR_MREMAP,
	PR_BRK,
	PR_SHMDT,
	PR_EXEC,
};

/* A bit for each page of a table. */
union pr_bits {
	__u64 words[PR_TABLE_PAGES / 64];
	__u16 slices[PR_TABLE_PAGES / PR_SLICE_PAGES];
};

enum pr_depth {
	PR_QUICK,  /* reads the page tables alone */
	PR_DEEP,   /* and the kernel's notes on each page whose Accessed bit is clear */
	PR_SURVEY, /* and on the others too, to learn how they can be cleared */
};

enum pr_event_type {
	PR_EVENT_BEGIN,
	PR_EVENT_TABLE,
	PR_EVENT_END,
	PR_EVENT_HIT,
};

struct pr_event {
	__u64 serial; /* of the process */
	__u64 time;
	__u64 type;
};

enum pr_origin {
	PR_ADOPTED, /* it was running already, so its Accessed bits are of an earlier time */
	PR_EXECED,
	PR_FORKED,
};

struct pr_begin {
	struct pr_event event;
	__u64 mm;
	__u64 code; /* an address in the executable */
	__u64 origin;
	struct who who;
};

/* One table's worth of pages, of which some are resident. */
struct pr_table {
	struct pr_event event;
	__u64 address;
	__u64 page_size;
	__u64 last;		/* it is part of the last look */
	struct pr_span leaving; /* what the process is about to unmap or discard, if anything */
	union pr_bits resident, accessed, dirty;
	union pr_bits unclearable; /* nothing clears their Accessed bits: the zero page, device memory, hugetlb */
	union pr_bits hinted;	   /* the bit is clear, but the kernel noted an access that may be this process's */
	union pr_bits cached;	   /* the bit is clear, and the page is a file's, so reclaim needs no swap to take it */
	union pr_bits skips_advice;    /* MADV_COLD would skip them; set only at PR_SURVEY */
	__u64 entries[PR_SLICE_PAGES]; /* room to work in, which the BPF stack lacks */
};

enum pr_end_flags {
	PR_END_COMPLETE = 1 << 0,   /* the last look covered the whole plan */
	PR_END_EVERYWHERE = 1 << 1, /* and the rest of the space */
	PR_END_MISSED = 1 << 2,	    /* an earlier look before an unmapping was lost */
};

/* Follows the tables of the last look, which began at the event's time. */
struct pr_end {
	struct pr_event event;
	__u64 flags;
	__u64 mapped_at; /* a time at which the process still had this space's modules */
};

/* A watchpoint on `address` fired, after the instruction that ends at `ip`, or in the system call that it made. */
struct pr_hit {
	struct pr_event event;
	__u64 address, ip, in_kernel;
};

/* Asks for a look at a span. The program moves `span.start` on as far as it got, and returns an enum pr_outcome. */
struct pr_request {
	__u64 serial, mm;
	struct pr_span span;
	__u64 depth;
	__u64 missed; /* set if a look before an unmapping was lost */
};

enum pr_outcome {
	PR_LOOKED,
	PR_GONE,
};
