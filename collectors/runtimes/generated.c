/* Small helpers for HotSpot and V8. */
#include "collectors/runtimes/generated.h"

#define LONGEST_CALL 7
#define DIRECT_CALL 0xe8
#define DIRECT_CALL_BYTES 5

struct extent executable_extent(const struct image *image)
{
	struct extent code = {0};
	size_t count;

	for (const struct image_segment *segment = image_segments(image, &count); count--; segment++)
		if (segment->type == PT_LOAD && (segment->flags & PF_X))
			code = (struct extent){code.end ? code.start : segment->address,
					       segment->address + segment->memory_size, 0};
	return code;
}

bool target_follows_call(struct target *target, uint64_t address)
{
	unsigned char bytes[LONGEST_CALL], *end = bytes + sizeof bytes;

	target_read(target, address - sizeof bytes, bytes, sizeof bytes);
	/* An indirect call is 0xff, with 2 in the middle bits of the next byte. */
	for (int length = 2; length <= LONGEST_CALL; length++)
		if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2)
			return true;
	return end[-DIRECT_CALL_BYTES] == DIRECT_CALL;
}

const struct script_frame *unknown_frame(struct target *target)
{
	return script_frame(target->frames, (struct script_name){.library = true});
}

void stack_put_innermost(struct runtime_stack *stack, size_t place, const struct script_frame *frame)
{
	stack_put(stack, 0, frame);
	if (stack->placed.items[0].frame == frame)
		stack->placed.items[0].place = place;
}
