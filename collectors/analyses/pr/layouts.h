/* What PR watches in each module: the data symbols that were asked for, or else its writable segments. */
#pragma once

#include "collectors/analyses/pr/regions.h"
#include "collectors/stacks/stacks.h"
#include "formats/base/map.h"

struct pr_symbol {
	char *name;
	uint64_t displacement, size;
};

/* Addresses here are those in the ELF file, before it is loaded. */
struct pr_layout {
	uint64_t number;
	char *module;
	VEC(struct pr_symbol) symbols; /* by displacement */
	pr_regions regions;
	bool stripped, noted; /* it has only dynamic symbols; a note in the report says so */
	unsigned last_volume; /* the last volume that its symbols were written to */
};

struct pr_layouts {
	const char *const *globs;
	size_t glob_count;
	bool *matched; /* for each glob, whether any symbol has matched it */
	struct map known;
};

/* `globs` must outlive it. */
void pr_layouts_init(struct pr_layouts *layouts, const char *const *globs, size_t glob_count);

/* Reads the symbols of a module of `pid`, unless they have been read before. */
struct pr_layout *pr_layouts_get(struct pr_layouts *layouts, const struct loaded_module *module, uint32_t pid);

bool pr_module_holds(const struct loaded_module *module, uint64_t address);

void pr_layouts_clear(struct pr_layouts *layouts);
