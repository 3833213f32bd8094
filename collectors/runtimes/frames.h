/* The frames that runtimes put in stacks. Equal names give one frame, in all processes, for the whole run. */
#pragma once

#include "formats/base/map.h"

#include <stdint.h>

#define SCRIPT_NAME_BYTES 1024 /* a longer function or file is cut */

struct script_name {
	const char *function; /* NULL if it is unknown */
	const char *file;     /* may be NULL */
	unsigned line;	      /* 0 if it is unknown */
	bool library;	      /* of the standard library or an installed package, and so no call site */
};

struct script_frame {
	struct script_name name;
	uint64_t number; /* stands for an address: made from the name, so it is the same on every tape */
	bool is_activity;
};

/* A runtime's own work. */
enum activity {
	ACTIVITY_GARBAGE_COLLECTION,
	ACTIVITY_GIL,
	ACTIVITY_COMPILING,
	ACTIVITY_SLEEP, /* Thread.sleep */
	ACTIVITY_MONITOR,
	ACTIVITY_SAFEPOINT,
};

/* Empty when zeroed. */
struct script_frames {
	struct map by_name;
	size_t bytes;
};

/* Copies the name. A program that keeps making new functions comes to get one frame for all the rest. */
__attribute__((returns_nonnull)) const struct script_frame *script_frame(struct script_frames *frames,
									 struct script_name name);

__attribute__((returns_nonnull)) const struct script_frame *activity_frame(enum activity activity);

void script_frames_clear(struct script_frames *frames);
