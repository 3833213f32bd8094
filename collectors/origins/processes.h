/* The selected program images that the kernel side has announced, and the cgroups and users that they run as. */
#pragma once

#include "collectors/loader/hooks.h"

struct processes;

struct process {
	struct who who; /* as of its announcement; who.process is its serial number */
	uint32_t key;	/* in the kernel side's map */
	enum process_origin origin;
	uint64_t started, ended; /* `ended` is 0 while it runs */
	char *program, *executable;
	struct tape_list ancestors;
};

struct processes *processes_new(void);

/* Takes in an announcement or an end. Returns the process if it is news that it began or ended; else NULL. */
const struct process *processes_hear(struct processes *processes, const struct event *event);

/* NULL if its announcement was lost. A process stays for a few seconds after its end, as its last events trail it. */
const struct process *processes_find(const struct processes *processes, uint64_t serial);

/* For visiting every process, ended ones too: the first after NULL, and NULL after the last. */
const struct process *processes_next(const struct processes *processes, const struct process *process);

/* How many have ever been announced. */
uint64_t processes_seen(const struct processes *processes);

/* Forgets those that ended some seconds before `now`. */
void processes_prune(struct processes *processes, uint64_t now);

/* A cgroup's path; NULL if its announcement was lost. Valid until the next call. */
const char *processes_cgroup(struct processes *processes, uint64_t id);

/* A user's name, or number if it has none. */
const char *processes_user(struct processes *processes, uint32_t uid);

void processes_free(struct processes *processes);
