/*
 * What the looks at one address space add up to. A page counts as untouched only while nothing can have hidden an
 * access to it; otherwise it is unsure.
 */
#pragma once

#include "collectors/analyses/pr/regions.h"
#include "formats/base/map.h"
#include "formats/tape/records.h"

/* Empty when zeroed. */
struct pr_pages {
	struct map chunks; /* by the address of their table */
	uint64_t pass;
	bool vanished;	/* in this pass, anonymous pages were found gone with no warning */
	bool uncleared; /* the Accessed bits from before the watch could not be cleared */
};

/* Takes in one table, seen `ms` into the watch. */
void pr_pages_absorb(struct pr_pages *pages, const struct pr_table *table, uint32_t ms);

/* Between these two calls, every table of `spans` that has resident pages is absorbed; so the others have none. */
void pr_pages_begin_pass(struct pr_pages *pages);
void pr_pages_end_pass(struct pr_pages *pages, const pr_spans *spans);

/*
 * Call it after a look of depth PR_SURVEY. It lists, in order, the runs of watched pages whose bits need clearing.
 * Returns false if MADV_COLD would skip some of them.
 */
bool pr_pages_to_clear(const struct pr_pages *pages, const pr_regions *regions, pr_spans *runs);

/* The watch starts now: forgets every access so far. `cleared` says whether the Accessed bits went too. */
void pr_pages_start(struct pr_pages *pages, bool cleared);

/* A module was found at `span`. Pages there that were touched and then unmapped may have been another mapping's. */
void pr_pages_recycle(struct pr_pages *pages, struct pr_span span);

/* Makes the resident pages of these kinds unsure. Reclaim has scanned such pages, and it clears the bits that it reads.
 */
void pr_pages_doubt(struct pr_pages *pages, bool file, bool anonymous);

/* Ends an interval of --heat, after the bits were cleared again, and returns how many watched pages it had accessed. */
uint64_t pr_pages_end_interval(struct pr_pages *pages, const pr_regions *regions);

uint64_t pr_pages_resident(const struct pr_pages *pages, const pr_regions *regions);

/*
 * Calls `emit` with records of the pages that changed since the last call, or of all pages if `everything` is set.
 * `emit` must fill in each record's time and space.
 */
void pr_pages_emit(struct pr_pages *pages, const pr_regions *regions, bool everything,
		   void (*emit)(void *argument, struct record_pr_pages *record), void *argument);

void pr_pages_clear(struct pr_pages *pages);
