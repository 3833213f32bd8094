/* One entry's time as a tree of steps: what it did, what each thing that it waited for did meanwhile, and so on. */
#pragma once

#include "postproc/analyses/tail/pieces.h"

#define STORY_DEPTH 24 /* steps from an entry to a root; a lock or a CPU takes two, the wait and its holder */

enum step_kind {
	STEP_ENTRY, /* the first, and only the first */

	/* What an entry or a thread was doing. */
	STEP_CPU,
	STEP_READY,
	STEP_WAIT,
	STEP_CALL,
	STEP_BEHIND,	  /* another entry held its thread */
	STEP_PAUSE,	  /* stopped by garbage collection on other threads */
	STEP_UNEXPLAINED, /* in its state, with no record of why */
	STEP_TRANSIT,	  /* the part of a call that was outside its callee */
	STEP_IDLE,	  /* a holder was between the statements of a transaction */
	STEP_LOST,	  /* the entry that comes next is not on the tape */
	STEP_TOO_DEEP,
	STEP_CYCLE,

	/* Who made it wait. */
	STEP_HOLDER, /* ended a STEP_WAIT */
	STEP_RIVAL,  /* had the CPU during a STEP_READY */
	STEP_THROTTLED,
	STEP_NOBODY_KNOWN,
};

enum deed_flags {
	DEED_OF_THREAD = 1 << 0, /* done by the thread that the entry waited for, between entries */
	DEED_OUTSIDER = 1 << 1,	 /* its party was not profiled */
	DEED_NO_ENTRY = 1 << 2,	 /* its party is a thread that worked for no entry */
	DEED_TIMED_OUT = 1 << 3,
	DEED_LOSSY = 1 << 4,
	DEED_GOROUTINE = 1 << 5, /* its party is known only by the stack in which it let go of a mutex */
};

/* A function on the CPU, or the line that waited. It is by name, so that two builds of a program have the same. */
struct place {
	const char *module, *function, *file;
	uint64_t line;
};

/* All that makes two steps alike. It is a key, so it has no padding. */
struct deed {
	uint16_t kind, state, class, flags; /* step_kind, entry_state, wait_class and deed_flags */
	const char *host, *program, *action, *statement, *cgroup; /* of the other party; `host` only if it is another */
	const char *address, *macro, *reason, *activity;
	struct place place;
};

struct step {
	struct deed deed;
	size_t parent;
	unsigned depth;
	double ns;
	const struct stack *stack;
	const char *macro, *file;
	bool inferred;
	bool spread;  /* it is some of the time from `begin` to `end`, and not all of it */
	bool sampled; /* it has no time of its own: `ns` is its weight among the samples of its state's remainder */
	bool counted; /* it has no time, and only counts a call */

	/* Whose time its children divide: `when.entry` is the other party's, and the times are by `when.run`'s clock.
	 */
	struct fact when;
	uint64_t shift;	    /* from that clock to the first step's, modulo 2^64 */
	const void *source; /* a struct wait, call or delay, by its kind */
	bool by_samples;    /* only its thread's samples say what the party did */
};

/* A parent comes before its children. Empty when zeroed, but for `evidence`; its owner frees `steps.items`. */
struct story {
	const struct evidence *evidence;
	VEC(struct step) steps;
};

/* Replaces the steps with those of `job`. */
void story_tell(struct story *story, struct job *job);

/* For holders.c: adds a child that covers all of its time from `begin` to `end`. It lasts until the next is added. */
struct step *story_add(struct story *story, size_t parent, enum step_kind kind, uint64_t begin, uint64_t end);

/* The line that waited, or that let go. */
struct place place_of_stack(const struct stack *stack);

/* Makes `job` the step's other party. */
void step_set_party(struct step *step, const struct job *job);

static inline bool is_party(enum step_kind kind)
{
	return kind >= STEP_HOLDER;
}
