/* Puts modules, frames, stacks and names on the tape, and remembers their ids. */
#pragma once

#include "collectors/stacks/module.h"
#include "collectors/stacks/naming.h"

#define RECENT_NODES 65536
#define OUTER_NODES 256

/* Zero it, and set the first three. */
struct definitions {
	struct tape_writer *tape;
	struct naming *naming;
	uint64_t era;
	struct map owners; /* enum site_owner in a byte, by frame */
	unsigned namesakes;
	struct {
		uint32_t caller, frame, id;
	} recent[RECENT_NODES],
		outer[OUTER_NODES]; /* the latter by depth, as the last stack that was so deep had them */
};

/* Forgets all ids if the writer has, and says whether it had. */
bool definitions_follow_era(struct definitions *definitions);

/* The stack that has `site` innermost, above `caller`. A new frame is sent to be named. */
uint32_t definitions_stack(struct definitions *definitions, uint32_t caller, struct site *site);

/* The stack of those sites, innermost first, with no caller. */
uint32_t definitions_whole_stack(struct definitions *definitions, struct site *const *sites, size_t count,
				 enum stack_cut cut);

/* Writes the names that are ready: with `wait`, all. */
void definitions_write_names(struct definitions *definitions, bool wait);

void definitions_clear(struct definitions *definitions);
