/* The files that selected processes run: each is planned once, and the kernel side is told what its probes mean. */
#pragma once

#include "bpf/abi/probes.h"
#include "collectors/probes/probe_specs.h"
#include "collectors/probes/remarks.h"
#include "collectors/probes/uprobes.h"

#include <sys/stat.h>

#define MOST_SITES (1 << 17)
#define MOST_MARKER_SITES (1 << 13) /* in a run that probes nothing else */

/* A file that has probes. It lasts as long as the catalog. */
struct probed_file {
	uint32_t number;
	char *path;
	const char *name; /* within `path` */
	struct stat status;
	enum probe_reach reach; /* the least that a process needs to have for them */
	bool has_functions;
	struct uprobe_places own, everywhere; /* the same places, for one process and for all */

	/* The rest belongs to coverage.c. */
	enum {
		PLACED_NOWHERE,
		PLACED_EVERYWHERE,
		PLACED_BY_PROCESS,
		PLACED_NO_MORE,
	} placed;
	int everywhere_link, change_watch;
	VEC(struct file_key) settled_keys;
};

struct function_place {
	int file;
	const char *path;
	uint64_t offset;
};

struct catalog;

/* The descriptors are those of the maps of sites and of function names. Nothing is taken over. */
struct catalog *catalog_new(struct probe_specs *probe_specs, struct remarks *remarks, int sites, int names);

/* How to get at a file. */
struct file_way {
	const char *link; /* opens it */
	struct stat status;
	const char *path, *root; /* as its process sees it, and that process's root or NULL */
};

/* Finds what a process with `reach` needs of a file: `*out` is NULL for nothing. -ESRCH: the link has gone. */
int catalog_find(struct catalog *catalog, const struct file_way *way, enum probe_reach reach, struct probed_file **out,
		 struct error *err);

/* The same for a file that is out of reach, by its inode number alone. False if no such file has been searched. */
bool catalog_recall(const struct catalog *catalog, uint64_t inode, struct probed_file **out);

/* By number, from 0; NULL past the last. */
struct probed_file *catalog_file(const struct catalog *catalog, uint32_t number);

/* Where a probed function begins. Any thread may ask. */
bool catalog_function(struct catalog *catalog, uint32_t number, struct function_place *place);

void catalog_free(struct catalog *catalog);
