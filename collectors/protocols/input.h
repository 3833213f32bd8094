/*
 * Takes a payload apart. What is split over payloads is gathered, so a protocol repeats the same call with the next
 * payload; what lies within one is not copied. A payload may have an unseen middle, which can only be skipped.
 */
#pragma once

#include "collectors/protocols/span.h"
#include "formats/base/memory.h"

/* The start of something that the last payload did not complete. */
struct held {
	char *bytes;
	uint32_t length, room;
};

struct input {
	bool sent;	  /* by the server; else received */
	struct span seen; /* the next bytes. It is empty only at an unseen middle, or at the end */
	uint64_t unseen;  /* the bytes after those */
	struct span tail; /* and the bytes after those */
	struct held *held;
	size_t *room; /* how many more bytes all conversations may hold */
};

enum gathered {
	GATHERED_WHOLE,
	GATHERED_PART, /* the payload has ended, and what it had is held for the same call with the next */
	GATHERED_CUT,  /* it met an unseen middle or a limit. `out` has the bytes before that, which are consumed */
};

static inline uint64_t input_left(const struct input *input)
{
	return input->seen.length + input->unseen + input->tail.length;
}

/* Whether the next byte is in an unseen middle. Then input_skip(input, input->unseen) goes on to the tail. */
static inline bool input_is_blind(const struct input *input)
{
	return !input->seen.length && input->unseen;
}

uint64_t input_skip_far(struct input *input, uint64_t count);

/* Steps over `count` bytes, seen or not, or as many as are left. Returns how many. */
static inline uint64_t input_skip(struct input *input, uint64_t count)
{
	if (count > input->seen.length || (count == input->seen.length && RARELY(input->unseen || input->tail.length)))
		return input_skip_far(input, count);
	input->seen.text += count;
	input->seen.length -= count;
	return count;
}

/* Steps over the rest of a body, counting `*owed` down. Returns whether it has ended. */
static inline bool input_skip_owed(struct input *input, uint64_t *owed)
{
	*owed -= input_skip(input, *owed);
	return !*owed;
}

/* Consumes `count` bytes. `out` is valid until the next call that gathers, and at most until `take` returns. */
enum gathered input_bytes(struct input *input, size_t count, struct span *out);

/* The same for a line, which is cut after `limit` bytes. A whole one leaves its LF or CRLF just after `out`. */
enum gathered input_line(struct input *input, size_t limit, struct span *out);

/* Steps past the next LF, and holds nothing. */
enum gathered input_skip_line(struct input *input);

/* The last bytes that went by in one direction, for a protocol that has lost its place and looks for a message's end.
 */
struct last_bytes {
	char bytes[16];
	uint8_t length; /* those before them were not seen */
};

/* Steps over all that is left. */
void input_skip_rest(struct input *input, struct last_bytes *last);

static inline bool last_bytes_are(const struct last_bytes *last, const char *ending, size_t length)
{
	return last->length >= length && !memcmp(last->bytes + last->length - length, ending, length);
}

/* Adds to what is held. Returns false, and adds nothing, if there is no room. */
bool held_add(struct held *held, size_t *room, struct span bytes);

void held_clear(struct held *held, size_t *room);
