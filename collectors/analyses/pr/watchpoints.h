/*
 * --who: takes the processor's few watchpoints in turns over one process's symbols. A hit costs the thread a trap, so a
 * watchpoint turns itself off after a few, until its next turn.
 */
#pragma once

#include "collectors/analyses/pr/layouts.h"
#include "collectors/analyses/pr/x86_64.h"

struct pr_watched {
	const struct pr_layout *layout;
	const struct pr_symbol *symbol;
	uint64_t address;
	uint64_t next;	/* the offset of the piece whose turn comes next */
	double byte_ns; /* bytes watched, times for how long */
	uint64_t hits;
	bool unbroken; /* all of it has been watched, on every thread, from the start, with no hit */
	bool needs_writing;
};

struct pr_watchpoint {
	size_t watched;		  /* an index */
	uint64_t address, length; /* the length is 0 while it is free */
	VEC(int) events;	  /* one a thread */
	double threads_share;
	uint64_t since, hits;
	bool lasting; /* it stays until its first hit, and new threads inherit it */
};

/* Empty when zeroed, but for `pid`. */
struct pr_watchpoints {
	uint32_t pid;
	VEC(struct pr_watched) watched;
	uint64_t pieces; /* watchpoints needed to cover every symbol; exact only while they are few enough */
	size_t next;	 /* the symbol whose turn comes next */
	uint64_t turns;
	struct pr_watchpoint points[PR_WATCHPOINTS];
};

/* Adds the symbols of a module that is loaded at `bias`. */
void pr_watchpoints_add(struct pr_watchpoints *points, const struct pr_layout *layout, uint64_t bias);

/*
 * Begins the next turn, on at most `most_threads`, with the BPF `program` to report hits. `first` says that the
 * process's watch starts after this call. Returns 0, or the negative errno with which a watchpoint was refused.
 */
int pr_watchpoints_turn(struct pr_watchpoints *points, int program, size_t most_threads, bool first);

/* Counts a hit, and returns its symbol; NULL if it has none. */
const struct pr_watched *pr_watchpoints_hit(struct pr_watchpoints *points, uint64_t address, uint64_t time);

/* Brings every `byte_ns` up to `time`. */
void pr_watchpoints_account(struct pr_watchpoints *points, uint64_t time);

void pr_watchpoints_clear(struct pr_watchpoints *points);
