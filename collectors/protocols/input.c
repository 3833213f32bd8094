/* Gathers what is split over payloads, and steps over bodies. */
#include "collectors/protocols/input.h"

#include "formats/base/memory.h"

#include <sys/param.h>

#define LEAST_ROOM 32

bool held_add(struct held *held, size_t *room, struct span bytes)
{
	size_t length = held->length + bytes.length;

	if (length > held->room) {
		size_t wanted = MAX(length + length / 2, LEAST_ROOM);

		if (wanted - held->room > *room)
			return false;
		*room -= wanted - held->room;
		held->bytes = xrealloc(held->bytes, wanted, 1);
		held->room = wanted;
	}
	if (bytes.length)
		memcpy(held->bytes + held->length, bytes.text, bytes.length);
	held->length = length;
	return true;
}

void held_clear(struct held *held, size_t *room)
{
	*room += held->room;
	free(held->bytes);
	*held = (struct held){0};
}

static uint64_t skip_in(struct span *span, uint64_t count)
{
	count = MIN(count, span->length);
	span->text += count;
	span->length -= count;
	return count;
}

uint64_t input_skip_far(struct input *input, uint64_t count)
{
	uint64_t skipped = skip_in(&input->seen, count);

	if (input->seen.length)
		return skipped;
	uint64_t unseen = MIN(count - skipped, input->unseen);

	input->unseen -= unseen;
	skipped += unseen;
	if (input->unseen || !input->tail.length)
		return skipped;
	input->seen = input->tail;
	input->tail.length = 0;
	return skipped + skip_in(&input->seen, count - skipped);
}

static bool hold(struct input *input, size_t count)
{
	if (!held_add(input->held, input->room, (struct span){input->seen.text, count}))
		return false;
	input_skip(input, count);
	return true;
}

static enum gathered release(struct input *input, struct span *out, enum gathered result)
{
	*out = (struct span){input->held->bytes ?: "", input->held->length};
	input->held->length = 0;
	return result;
}

/* Takes `count` bytes where they lie. */
static enum gathered lend(struct input *input, size_t count, struct span *out, enum gathered result)
{
	*out = (struct span){input->seen.text, count};
	input_skip(input, count);
	return result;
}

enum gathered input_bytes(struct input *input, size_t count, struct span *out)
{
	struct held *held = input->held;

	if (!held->length && count <= input->seen.length)
		return lend(input, count, out, GATHERED_WHOLE);
	if (!held->length && input->unseen)
		return lend(input, input->seen.length, out, GATHERED_CUT);
	while (held->length < count) {
		if (!input_left(input))
			return GATHERED_PART;
		if (input_is_blind(input) || !hold(input, MIN(count - held->length, input->seen.length)))
			return release(input, out, GATHERED_CUT);
	}
	return release(input, out, GATHERED_WHOLE);
}

static enum gathered without_line_end(struct span *line)
{
	line->length -= line->length > 1 && line->text[line->length - 2] == '\r' ? 2 : 1;
	return GATHERED_WHOLE;
}

enum gathered input_line(struct input *input, size_t limit, struct span *out)
{
	struct held *held = input->held;

	while (input_left(input)) {
		if (input_is_blind(input) || held->length >= limit)
			return release(input, out, GATHERED_CUT);
		size_t count = MIN(limit - held->length, input->seen.length);
		const char *end = memchr(input->seen.text, '\n', count);

		if (end)
			count = end - input->seen.text + 1;
		if (!held->length && end) {
			lend(input, count, out, GATHERED_WHOLE);
			return without_line_end(out);
		}
		if (!held->length && (count == limit || input->unseen))
			return lend(input, count, out, GATHERED_CUT);
		if (!hold(input, count))
			return release(input, out, GATHERED_CUT);
		if (end) {
			release(input, out, GATHERED_WHOLE);
			return without_line_end(out);
		}
	}
	return GATHERED_PART;
}

enum gathered input_skip_line(struct input *input)
{
	while (input->seen.length) {
		const char *end = memchr(input->seen.text, '\n', input->seen.length);

		input_skip(input, end ? (size_t)(end - input->seen.text) + 1 : input->seen.length);
		if (end)
			return GATHERED_WHOLE;
	}
	return input->unseen ? GATHERED_CUT : GATHERED_PART;
}

void input_skip_rest(struct input *input, struct last_bytes *last)
{
	while (input_left(input)) {
		size_t added = MIN(input->seen.length, sizeof last->bytes);
		size_t kept = added ? MIN(last->length, sizeof last->bytes - added) : 0;

		memmove(last->bytes, last->bytes + last->length - kept, kept);
		memcpy(last->bytes + kept, input->seen.text + input->seen.length - added, added);
		last->length = kept + added;
		input_skip(input, input->seen.length ?: input->unseen);
	}
}
