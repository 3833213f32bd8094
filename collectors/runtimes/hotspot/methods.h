/* Java methods by their addresses: names, files and lines. */
#pragma once

#include "collectors/runtimes/hotspot/vm.h"

#define NO_BYTECODE UINT64_MAX

struct source_line {
	uint32_t bytecode, line;
	const struct script_frame *frame; /* made when first needed */
};

struct method {
	const struct script_frame *frame; /* with no line */
	uint64_t pool, name_index;
	uint32_t loading; /* tells its class from an earlier one of that name at that address */
	struct extent bytecodes;
	VEC(struct source_line) lines;
	bool is_proven; /* to have been at its address at these two counts of unloaded classes: */
	uint32_t first_unloads, last_unloads;
	uint64_t held_since, checked_at;
};

/*
 * The method that was at `address` when the current stack was taken; NULL if there is none, or if a class was unloaded
 * meanwhile and it may have been another. `is_kept` says that code which still exists refers to it.
 */
struct method *method_find(struct hotspot *vm, uint64_t address, bool is_kept);

/* `bytecode` is an offset in the method's bytecodes. */
const struct script_frame *method_frame(struct hotspot *vm, struct method *method, uint64_t bytecode);

void methods_clear(struct hotspot *vm);
