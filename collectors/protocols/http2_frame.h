/* The headers of HTTP/2's frames, and how to find one among other bytes. */
#pragma once

#include "collectors/protocols/input.h"

#define FRAME_HEADER 9

enum frame_type {
	FRAME_DATA,
	FRAME_HEADERS,
	FRAME_PRIORITY,
	FRAME_RST_STREAM,
	FRAME_SETTINGS,
	FRAME_PUSH_PROMISE,
	FRAME_PING,
	FRAME_GOAWAY,
	FRAME_WINDOW_UPDATE,
	FRAME_CONTINUATION,
};

enum frame_flag {
	FRAME_END_STREAM = 0x01,
	FRAME_END_HEADERS = 0x04,
	FRAME_PADDED = 0x08,
	FRAME_HAS_PRIORITY = 0x20,
};

struct frame {
	uint32_t length, stream;
	uint8_t type, flags;
};

static inline struct frame frame_at(const char *header)
{
	const uint8_t *bytes = (const uint8_t *)header;

	return (struct frame){big_endian(bytes, 3), big_endian(bytes + 5, 4), bytes[3], bytes[4]};
}

/* Whether it is of a standard type, and has the flags, length and kind of stream that the type calls for. */
bool frame_is_plausible(struct frame frame, bool sent);

/* A series of plausible frames. */
struct frame_chain {
	unsigned count;
	bool has_headers;
	bool broken; /* it ends at something else, rather than out of sight */
	uint64_t end;
};

/* Follows frames of streams up to `highest_stream` from the start of `bytes`. */
struct frame_chain frame_chain(struct span bytes, bool sent, uint32_t highest_stream);

/* Steps to the next place where a frame very likely begins, or else to the end. Returns whether there is one. */
bool frame_find(struct input *input, uint32_t highest_stream, bool at_start);
