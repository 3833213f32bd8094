/* What /proc says about a process. Pids are those of the collector's namespace, whichever one /proc was mounted for. */
#pragma once

#include "collectors/stacks/mapping.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* The number in /proc of a thread of `pid` that still has its memory (the main one may have exited); 0 if none has. */
uint32_t proc_live_thread(uint32_t pid);

/* Opens `name` in the directory of such a thread. Returns -1 on failure. */
int proc_open(uint32_t thread, const char *name, int flags);

/* The same as a stream to read, or NULL. */
FILE *proc_open_text(uint32_t thread, const char *name);

struct mapping_reports {
	struct mapping_report *items;
	size_t count, room;
};

/* The executable mappings, by address; none if the process is gone, or is in the middle of an exec. */
struct mapping_reports proc_read_mappings(uint32_t pid);
void mapping_reports_clear(struct mapping_reports *reports);

/* The file that is mapped at exactly that range, without its offset. False if none is, or privilege is lacking. */
bool proc_read_mapping(uint32_t thread, uint64_t start, uint64_t end, struct mapping_report *report);

struct proc_identity {
	uint32_t own_pid; /* in the process's own namespace */
	uid_t uid;
	uint64_t started_wall_ns;
};

bool proc_read_identity(uint32_t thread, struct proc_identity *identity);
