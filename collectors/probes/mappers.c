/* Reads every process's mappings from /proc. */
#include "collectors/probes/mappers.h"

#include "collectors/stacks/proc.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <sys/pidfd.h>

enum probe_reach reach_of_process(int reaches, uint32_t pid)
{
	AUTO_CLOSE int pidfd = pidfd_open((pid_t)pid, 0);
	uint32_t reach;

	return pidfd >= 0 && bpf_map_lookup_elem(reaches, &pidfd, &reach) == 0 ? (enum probe_reach)reach : REACH_NONE;
}

static void add_mapper(struct mappers *mappers, int reaches, uint32_t pid)
{
	/* In this order, a process that ends meanwhile has no mappings, and is not taken for an unselected one. */
	struct mapper mapper = {.pid = pid, .reach = reach_of_process(reaches, pid)};
	struct mapping_reports reports = proc_read_mappings(pid);

	vec_for_each (report, &reports)
		if (report->file.inode)
			*vec_add(&mapper.inodes) = (uint32_t)report->file.inode;
	mapping_reports_clear(&reports);
	if (mapper.inodes.count)
		*vec_add(mappers) = mapper;
}

struct mappers mappers_read(int reaches)
{
	struct mappers mappers = {0};
	DIR *proc = opendir("/proc");

	if (!proc)
		return mappers;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);

		if (pid)
			add_mapper(&mappers, reaches, pid);
	}
	closedir(proc);
	return mappers;
}

bool mapper_has(const struct mapper *mapper, uint64_t inode)
{
	vec_for_each (own, &mapper->inodes)
		if (*own == (uint32_t)inode)
			return true;
	return false;
}

void mappers_clear(struct mappers *mappers)
{
	vec_for_each (mapper, mappers)
		free(mapper->inodes.items);
	free(mappers->items);
	*mappers = (struct mappers){0};
}
