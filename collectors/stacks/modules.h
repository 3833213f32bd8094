/* The modules in use. Processes that map the same file share one. */
#pragma once

#include "collectors/stacks/module.h"
#include "collectors/stacks/naming.h"
#include "collectors/stacks/spaces.h"

/* Zero it, and set `naming`. */
struct modules {
	struct naming *naming;
	VEC(struct module *) all;
	struct map by_file, by_path; /* struct module *, by device and inode; or, where there is no file, by path */
	uint64_t swept_at;
	uint64_t stacks;      /* the number of the one being unwound, whose modules stay open */
	size_t open_files;    /* modules with an image of a file */
	size_t closing_names; /* of closed modules, whose descriptors the naming thread may still hold */
};

/* The module behind a mapping of a selected process, opened if need be. It is one without an image if that fails. */
struct module *modules_for_mapping(struct modules *modules, const struct spaces *spaces, struct space *space,
				   const struct mapping *mapping);

/* How many descriptors this process may have. */
size_t descriptor_limit(void);

/* Whether the caller should wait for the naming thread, so that it lets go of descriptors. It is then taken to have. */
bool modules_need_names_flushed(struct modules *modules);

/* The module for an open file, valid until the next sweep; NULL if it is no ELF file. */
struct module *modules_for_file(struct modules *modules, int fd, const char *path);

/* Takes over a module that no mapping leads to, and keeps it to the end. */
struct module *modules_keep(struct modules *modules, struct module *module);

/* Frees modules that have been unused for a while, and forgets generated code that has been replaced. */
void modules_sweep(struct modules *modules, uint64_t now);

/* Forgets every id. */
void modules_forget(struct modules *modules);

void modules_clear(struct modules *modules);
