/* The watch over one address space, from its first look to its last. */
#pragma once

#include "collectors/analyses/pr/pages.h"
#include "collectors/analyses/pr/target.h"
#include "collectors/analyses/pr/walker.h"
#include "collectors/analyses/pr/watchpoints.h"
#include "collectors/collection/analysis.h"

/* What the spaces of a run share. */
struct pr_shared {
	struct collection *collection;
	struct pr_walker *walker;
	struct pr_layouts layouts;
	pr_spans ranges;
	bool by_module;	       /* symbols are watched, or the executable's writable segments */
	struct pr_scans scans; /* reclaim's counts, read early enough for new spaces to start from */
	bool watched_any;
	bool range_mapped; /* some process has had something in a range */
};

struct pr_placement {
	struct pr_layout *layout;
	uint64_t bias;
	bool on_tape;
};

struct pr_space {
	struct pr_shared *shared;
	struct pr_begin begin;
	struct pr_end end;
	bool started, ending, ended;
	uint64_t since, looked; /* when the watch started, and up to when it has seen every access */
	uint64_t gone_at;	/* when a look first found it gone */
	uint64_t interval_since;
	unsigned doubts; /* enum pr_doubt */
	int lock;
	bool may_clear;
	bool has_executable; /* it was found among the modules */
	struct pr_scans scans;
	VEC(struct pr_placement) placements;
	pr_regions regions;
	pr_spans tables; /* the spans of the page tables that hold the regions */
	struct pr_pages pages;
	struct pr_watchpoints watchpoints;
	unsigned last_volume;
};

void pr_space_init(struct pr_space *space, struct pr_shared *shared, const struct pr_begin *begin);

/* Takes one of the space's events from the ring: PR_EVENT_TABLE or PR_EVENT_END. */
void pr_space_take(struct pr_space *space, const struct pr_event *event);

/* Finds what there is to watch, from the process's mappings at `time`. It must have been alive then. */
void pr_space_refresh(struct pr_space *space, uint64_t time);

/* Starts the watch, clearing the bits of a process that was running before. Call pr_drain_page_lists first. */
void pr_space_start(struct pr_space *space, size_t most_threads);

/* Looks at every watched page. Returns false if it could not, as when the space has ended. */
bool pr_space_look(struct pr_space *space, enum pr_depth depth);

/* After a deep look: makes unsure the pages that reclaim may have scanned since the last one. */
void pr_space_allow_for_reclaim(struct pr_space *space, struct pr_scans scans);

/*
 * Ends an interval of --heat. If `clears` is set it also clears the bits for the next one, which needs a look of depth
 * PR_SURVEY first. Returns false if it could not.
 */
bool pr_space_end_interval(struct pr_space *space, bool clears, struct record_pr_interval *interval);

/* --who: gives the watchpoints their next turn. */
void pr_space_turn(struct pr_space *space, size_t most_threads);

/* Draws the conclusions from the last look of a space that has ended. */
void pr_space_conclude(struct pr_space *space);

/* When its watch is over: tells the report if it could not watch what was asked for. */
void pr_space_note_gaps(const struct pr_space *space);

/* Writes whatever of the space is not yet on the tape's open volume. */
void pr_space_write(struct pr_space *space, uint32_t context);

void pr_space_clear(struct pr_space *space);
