/* One look at who listens where on this machine. It reads only as much as it is asked about, and never reads again. */
#pragma once

#include "collectors/follow/network.h"
#include "formats/base/map.h"

/* Empty when zeroed. */
struct survey {
	struct map namespaces; /* by inode */
	pid_list processes;
	bool has_all_namespaces;
};

/* NULL if the process has gone. */
struct namespace *survey_namespace_of(struct survey *survey, uint32_t pid);

/* Every namespace that has a process, as values of the map. */
struct map *survey_namespaces(struct survey *survey);

/* Appends the listening sockets that a connection from that namespace reaches, if they are on this machine. */
void survey_find_listeners(struct survey *survey, struct namespace *from, const struct endpoint *to, inode_list *out);

/* Appends those that a process has open connections to, over TCP and Unix sockets. */
void survey_find_callees(struct survey *survey, uint32_t pid, inode_list *out);

struct holder {
	uint64_t inode;
	uint32_t pid;
};

typedef VEC(struct holder) holder_list;

/*
 * Appends the servers of some sockets: for each socket, the processes that hold it and whose parents do not. A service
 * manager is none, though it holds the sockets of the services that it starts. It sorts `sockets`.
 */
void survey_find_servers(struct survey *survey, inode_list *sockets, holder_list *out);

/* Whether a program of that name is part of the system, which nearly every process connects to. */
bool is_system_service(const char *name);

void survey_clear(struct survey *survey);
