/*
 * Decides which processes get a file's probes. The kernel can place them in one process, or in every process that maps
 * the file. Only the second covers a new process from its first instruction, and only the first spares those that are
 * not selected. So probes go everywhere when new processes are expected and no other process has the file, and are
 * narrowed to single processes as soon as another one hits them.
 */
#pragma once

#include "collectors/probes/catalog.h"

/* The kernel side, and the rest that coverage works with. All of it stays the caller's. */
struct coverage_parts {
	struct uprobes *uprobes;
	struct catalog *catalog;
	struct remarks *remarks;
	int program, settled_files, reaches;
	volatile uint32_t *forks_need_probes;
	uint32_t command_pid; /* or 0 */
};

/* A process that needs a file's probes. */
struct need {
	uint32_t pid;	   /* 0 if no process does yet */
	bool expects_more; /* other selected processes may come to need them */
	uint64_t since;	   /* when it began to run without them; 0 if the run has yet to begin */
};

struct coverage;

int coverage_open(const struct coverage_parts *parts, struct coverage **out, struct error *err);

/* Sees to it that the process has the file's probes. -ESRCH: it ended first, which has been remarked on. */
int coverage_cover(struct coverage *coverage, struct probed_file *file, const struct need *need, struct error *err);

/* Spares the collector notices of `key`, if a process that maps it needs nothing done. `file` is NULL for no probes. */
void coverage_settle(struct coverage *coverage, struct probed_file *file, const struct file_key *key,
		     enum probe_reach reach);

/* Takes the probe `cookie` away from a process that it is not meant for. */
void coverage_spare(struct coverage *coverage, uint32_t pid, uint64_t cookie);

/* Whether the process has, or had when it ended just now, probes of its own for `file`. */
bool coverage_has(const struct coverage *coverage, uint32_t pid, const struct probed_file *file);

/* Readable when one of the next two has work. */
int coverage_descriptor(const struct coverage *coverage);

/* Removes the probes of files that are being overwritten. */
void coverage_drop_changed(struct coverage *coverage);

void coverage_drop_ended(struct coverage *coverage);

/* Detaches every probe. */
void coverage_free(struct coverage *coverage);
DEFINE_AUTO(coverage)
