/* What each address in the code cache stands for: its Java frames, and how to reach its caller. */
#pragma once

#include "collectors/runtimes/hotspot/blobs.h"
#include "collectors/runtimes/way_out.h"

struct place {
	uint64_t address;
	bool returned_to;
	bool follows_call; /* or is a safepoint, where HotSpot makes a frame look as if it had made one */
	struct blob *blob; /* NULL in the interpreter */
	uint32_t turn;	   /* the blob's */
	struct way_out way;
	VEC(const struct script_frame *) frames; /* innermost first */
};

/* For the current stack; NULL if no code is known to have been there. Valid until places_clear. */
const struct place *place_find(struct hotspot *vm, uint64_t address, bool returned_to);

void places_clear(struct hotspot *vm);
