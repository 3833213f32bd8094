/* Puts modules, frames, stacks and names on the tape, and remembers their ids. */
#pragma once

#include "collectors/stacks/module.h"
#include "collectors/stacks/naming.h"

#define RECENT_NODES 16384

/* Zero it, and set the first three. */
struct definitions {
	struct tape_writer *tape;
	struct naming *naming;
	uint64_t era;
	struct map owners; /* enum site_owner in a byte, by frame */
	unsigned namesakes;
	struct {
		uint32_t caller, frame, id;
	} recent[RECENT_NODES];
};

/* Forgets all ids if the writer has, and says whether it had. */
bool definitions_follow_era(struct definitions *definitions);

/* The stack that has `site` innermost, above `caller`. A new frame is sent to be named. */
uint32_t definitions_stack(struct definitions *definitions, uint32_t caller, struct site *site);

/* What a stack's outermost frame has for its caller: 0 for a whole one. */
uint32_t definitions_root(struct definitions *definitions, enum stack_cut cut);

/* Writes the names that are ready: with `wait`, all. */
void definitions_write_names(struct definitions *definitions, bool wait);

void definitions_clear(struct definitions *definitions);
