/* What the runtimes that compile code share. */
#pragma once

#include "collectors/runtimes/stack.h"
#include "collectors/runtimes/target.h"
#include "formats/elf/extents.h"

static inline bool extent_holds(const struct extent *extent, uint64_t address)
{
	return address >= extent->start && address < extent->end;
}

/* From the first of a file's executable segments to the last. */
struct extent executable_extent(const struct image *image);

/* Whether the bytes before `address` could be a call instruction. */
bool target_follows_call(struct target *target, uint64_t address);

/* Stands for a function that could not be named. It is no call site. */
const struct script_frame *unknown_frame(struct target *target);

/* As stack_put, for a frame that goes inside all that have been put, none of which is at an earlier place. */
void stack_put_innermost(struct runtime_stack *stack, size_t place, const struct script_frame *frame);
