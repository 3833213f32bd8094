/* Reads a snapshot's copy of the stack, and keeps a runtime's frames in order. */
#include "collectors/runtimes/stack.h"

#include <string.h>

void stack_put(struct runtime_stack *stack, size_t place, const struct script_frame *frame)
{
	if (stack->placed.count == STACK_MAX_FRAMES) {
		stack->cut = CUT_DEPTH;
		return;
	}
	struct placed_frame *at = vec_add(&stack->placed);

	for (; at > stack->placed.items && at[-1].place > place; at--)
		at[0] = at[-1];
	*at = (struct placed_frame){place, frame};
}

static bool page_is_missing(const struct snapshot *snapshot, uint64_t address)
{
	uint64_t page = address / SNAPSHOT_PAGE - snapshot->stack_start / SNAPSHOT_PAGE;

	return page >= 8 * sizeof snapshot->missing || (snapshot->missing[page / 64] >> page % 64 & 1);
}

static bool holds(uint64_t start, uint32_t bytes, uint64_t address, size_t size)
{
	return address - start < bytes && size <= bytes - (address - start);
}

static bool first_holds(const struct snapshot *snapshot, uint64_t address, size_t size)
{
	if (!holds(snapshot->stack_start, snapshot->stack_bytes, address, size))
		return false;
	for (uint64_t page = address - address % SNAPSHOT_PAGE; page < address + size; page += SNAPSHOT_PAGE)
		if (page_is_missing(snapshot, page))
			return false;
	return true;
}

bool snapshot_read(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
	const char *copy = (const char *)(snapshot + 1) + snapshot->kernel_frames * sizeof(uint64_t);

	if (first_holds(snapshot, address, size))
		copy += address - snapshot->stack_start;
	else if (holds(snapshot->second_start, snapshot->second_bytes - snapshot->words * sizeof(uint64_t), address,
		       size))
		copy += snapshot->stack_bytes + (address - snapshot->second_start);
	else
		return false;
	if (size == sizeof(uint64_t)) /* nearly always, and a constant size needs no call */
		memcpy(bytes, copy, sizeof(uint64_t));
	else
		memcpy(bytes, copy, size);
	return true;
}
