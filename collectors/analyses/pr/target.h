/* A watched process as /proc shows it, and the two ways to clear its Accessed bits and flush its TLB. */
#pragma once

#include "collectors/analyses/pr/regions.h"

typedef VEC(uint32_t) pr_threads;

/* Replaces `threads` with the process's; there are none once it is gone. */
void pr_target_threads(uint32_t pid, pr_threads *threads);

/*
 * Runs keep out of each other's way with flock on this descriptor: shared to rely on the process's Accessed bits,
 * exclusive to clear them. It is negative if the process has gone.
 */
int pr_target_open_lock(uint32_t pid);

/* Puts pages that wait in a CPU's batch on the kernel's lists, where MADV_COLD takes them. Call it before a survey. */
void pr_drain_page_lists(void);

/* Clears just these pages, with MADV_COLD. Returns false if they are too scattered, or the kernel refused any. */
bool pr_target_clear_runs(uint32_t pid, const pr_spans *runs);

/*
 * Clears the whole process. Where the kernel has soft-dirty bits that resets them too, so a process that relies on them
 * is left alone, with -EBUSY.
 */
int pr_target_clear_all(uint32_t pid);

/* How many pages of each kind reclaim has scanned on this machine. */
struct pr_scans {
	uint64_t file, anonymous;
};

struct pr_scans pr_reclaim_scans(void);
