/* What /proc says of processes and their sockets. A process that has gone, or may not be read, has nothing. */
#pragma once

#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef VEC(uint32_t) pid_list;
typedef VEC(uint64_t) inode_list;

struct process_facts {
	uint32_t parent; /* 0 if unknown */
	char name[32];
};

/* Appends every process, lowest first. */
void proc_list_processes(pid_list *out);

struct process_facts proc_facts(uint32_t pid);

/* Its name and, for an interpreter, what it runs, as in "python3 shop.py". The caller frees it. */
char *proc_describe(uint32_t pid);

/* The inode of its network namespace, or 0. */
uint64_t proc_network_of(uint32_t pid);

/* Appends the sockets that it holds from descriptor `first` on, and sorts the list. */
void proc_list_sockets(uint32_t pid, int first, inode_list *out);

void inodes_sort(inode_list *inodes);
bool inodes_hold(const inode_list *sorted, uint64_t inode);
bool pids_hold(const pid_list *pids, uint32_t pid);
