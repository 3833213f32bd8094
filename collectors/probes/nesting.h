/*
 * Works out how deep an event lies among the traced calls that are open. A call is known by the top of its frame, and
 * encloses an event only if that frame is on the event's own stack. So nothing depends on seeing every return, and
 * longjmp, exceptions and fibers cannot make the level drift.
 */
#pragma once

#include "collectors/stacks/stacks.h"
#include "formats/base/map.h"
#include "formats/base/memory.h"

enum nesting_kind {
	NESTING_MACRO,
	NESTING_ENTER,
	NESTING_BACK,
};

struct nesting_event {
	enum nesting_kind kind;
	uint64_t time;
	uint64_t sp;	  /* for an enter or a back, the address of the return address */
	uint64_t address; /* handed back if the call is abandoned */
	struct stack_shape shape;
};

/* A call that was left with no return. */
struct abandoned_call {
	uint64_t address;
	unsigned nest;
};

struct nested {
	unsigned nest;	     /* the open calls around the event; the same for an enter and its back */
	uint64_t elapsed_ns; /* for a back whose enter was seen; else TAPE_UNKNOWN */
	const struct abandoned_call *abandoned; /* those that this event shows to be gone, innermost first */
	size_t abandoned_count;
};

/* The open calls of one entry; none when zeroed. */
struct nesting {
	struct map calls;  /* by the top of the frame */
	struct map stacks; /* the outermost call of each stack, by the top of the stack */
	VEC(struct abandoned_call) abandoned;
};

/* Takes an entry's events in order. The result is valid until the next call. */
struct nested nesting_step(struct nesting *nesting, const struct nesting_event *event);

void nesting_clear(struct nesting *nesting);
