/* Walks a snapshot's user stack from site to site. */
#pragma once

#include "collectors/stacks/attachments.h"
#include "collectors/stacks/stacks.h"

/* Returns the site for an address of the process being unwound, or NULL if nothing is mapped there. */
typedef struct site *site_finder(void *context, uint64_t address, bool returned_to);

/* Ready when zeroed. The results are those of the latest walk, innermost first. */
struct unwinder {
	struct site *sites[STACK_MAX_FRAMES];
	struct frame_shape shapes[STACK_MAX_FRAMES];
	size_t count;
	enum stack_cut cut;
	struct runtime_stack stack;	     /* the same frames for a runtime, if the walk had one */
	struct frame_rule *frame_pointer[2]; /* for 64 and 32 bits */
};

/* Starts from `first`, the site of the snapshot's instruction pointer. */
void unwinder_walk(struct unwinder *unwinder, const struct snapshot *snapshot, struct site *first,
		   enum unwind_extent extent, site_finder *find, void *context);

/* The same, in a process whose runtime is attached and may take steps of its own. */
void unwinder_walk_attached(struct unwinder *unwinder, const struct snapshot *snapshot, struct site *first,
			    enum unwind_extent extent, const struct attachment *attachment, site_finder *find,
			    void *context);

/* Takes return addresses in place of a walk. `attachment` may be NULL. */
void unwinder_list(struct unwinder *unwinder, const uint64_t *addresses, size_t count, enum stack_cut cut,
		   const struct attachment *attachment, site_finder *find, void *context);

void unwinder_clear(struct unwinder *unwinder);
