/*
 * PR's records, as part of the list in records.h. Its types are numbered from 32 to 47. A `space` is the address space
 * of one process, by the process's serial. Pages are counted in units of 4,096 bytes, huge ones too.
 *
 * What PR says of a space holds from the start of its watch. Each volume states it all once, and then what changes.
 */
#pragma once

#define PR_TAPE_PAGE 4096

enum pr_page_state {
	PR_PAGE_RESIDENT = 1 << 0,
	PR_PAGE_ACCESSED = 1 << 1,
	PR_PAGE_UNSURE = 1 << 2, /* it may have been accessed; never set with PR_PAGE_ACCESSED */
};

/* The numbers that describe a run of like pages in record_pr_pages. */
enum pr_run_field {
	PR_RUN_SKIP, /* pages since the last run, or since `address` */
	PR_RUN_PAGES,
	PR_RUN_STATE,
	PR_RUN_FIRST_MS, /* when an access was first seen, from the start of the watch */
	PR_RUN_HEAT,	 /* in how many intervals of --heat one was seen */
	PR_RUN_FIELDS,
};

/* Why any page of a space may have been accessed unseen. */
enum pr_doubt {
	PR_DOUBT_END = 1 << 0,	 /* it ended without a last look */
	PR_DOUBT_UNMAP = 1 << 1, /* pages went without a look before */
	PR_DOUBT_HEAT = 1 << 2,	 /* --heat had to clear every page, and an access between look and clear is lost */
	PR_DOUBT_RIVAL = 1 << 3, /* another run clears its Accessed bits */
};

/* clang-format off */

/* A watched data symbol of a module. `layout` stands for the module within the run. */
#define RECORD_FIELDS_pr_symbol(F) F(TIME, time) F(NUMBER, layout) F(TEXT, module) F(TEXT, name) \
	F(NUMBER, displacement) F(NUMBER, size)

/* The symbols of `layout` lie in a space at their displacements plus `bias`. */
#define RECORD_FIELDS_pr_placement(F) F(TIME, time) F(NUMBER, space) F(NUMBER, layout) F(NUMBER, bias)

/*
 * Watched pages of one mapping; `mapping` is empty if none was seen there. When a space's regions change they are all
 * written again, in order, with `index` counting from 0.
 */
#define RECORD_FIELDS_pr_region(F) F(TIME, time) F(NUMBER, space) F(NUMBER, index) F(NUMBER, address) F(NUMBER, size) \
	F(TEXT, mapping)

/* The new state of pages in the 2 MiB at `address`. A page of which nothing is said is neither resident nor accessed. */
#define RECORD_FIELDS_pr_pages(F) F(TIME, time) F(NUMBER, space) F(NUMBER, address) F(NUMBER, page_size) F(LIST, runs)

/*
 * Follows a space's other records. It was watched for the `watched_ns` before `time`, and `unobserved_ns` more went by
 * before it ended.
 */
#define RECORD_FIELDS_pr_space(F) F(TIME, time) F(ID, context) F(NUMBER, space) F(NUMBER, watched_ns) \
	F(NUMBER, unobserved_ns) F(NUMBER, doubts) F(NUMBER, ended)

/* --heat: the pages that were accessed in the `span_ns` before `time`, and those resident at its end. */
#define RECORD_FIELDS_pr_interval(F) F(TIME, time) F(ID, context) F(NUMBER, span_ns) F(NUMBER, accessed) \
	F(NUMBER, resident)

/* One piece of work over every space: `kind` is "quick", "deep" or "clear". `pages` were resident. */
#define RECORD_FIELDS_pr_pass(F) F(TIME, time) F(TEXT, kind) F(NUMBER, pages) F(NUMBER, elapsed_ns)

/*
 * --who: over the whole watch so far, a symbol's bytes were under watchpoints for `watched_ns` on average, and were
 * caught `hits` times. `unbroken` is 1 if every byte was, on every thread, all the time.
 */
#define RECORD_FIELDS_pr_watch(F) F(TIME, time) F(NUMBER, space) F(NUMBER, layout) F(NUMBER, displacement) \
	F(NUMBER, size) F(NUMBER, watched_ns) F(NUMBER, hits) F(NUMBER, unbroken)

/* --who: an access to a symbol by the instruction of `stack`, or by its system call if `in_kernel`. */
#define RECORD_FIELDS_pr_hit(F) F(TIME, time) F(ID, context) F(ID, stack) F(TEXT, module) F(TEXT, symbol) \
	F(NUMBER, in_kernel)

#define RECORD_TYPES_PR(R) \
	R(32, PR_SYMBOL, pr_symbol) \
	R(33, PR_REGION, pr_region) \
	R(34, PR_PAGES, pr_pages) \
	R(35, PR_SPACE, pr_space) \
	R(36, PR_INTERVAL, pr_interval) \
	R(37, PR_PASS, pr_pass) \
	R(38, PR_WATCH, pr_watch) \
	R(39, PR_HIT, pr_hit) \
	R(40, PR_PLACEMENT, pr_placement)

/* clang-format on */
