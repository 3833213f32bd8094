/* Tells HTTP/2's frames from other bytes. */
#include "collectors/protocols/http2_frame.h"

#define USUAL_FRAME_SIZE 16384 /* the most, unless the peer allows more */

bool frame_is_plausible(struct frame frame, bool sent)
{
	bool has_stream = sent ? frame.stream : frame.stream % 2;

	if (frame.stream >> 31)
		return false;
	switch (frame.type) {
	case FRAME_DATA:
		return has_stream && !(frame.flags & ~(FRAME_END_STREAM | FRAME_PADDED));
	case FRAME_HEADERS:
		return has_stream &&
		       !(frame.flags & ~(FRAME_END_STREAM | FRAME_END_HEADERS | FRAME_PADDED | FRAME_HAS_PRIORITY));
	case FRAME_PRIORITY:
		return frame.stream && !frame.flags && frame.length == 5;
	case FRAME_RST_STREAM:
		return frame.stream && !frame.flags && frame.length == 4;
	case FRAME_SETTINGS:
		return !frame.stream && frame.flags <= 1 && frame.length % 6 == 0 &&
		       frame.length <= (frame.flags ? 0 : 600);
	case FRAME_PUSH_PROMISE:
		return sent && frame.stream % 2 && !(frame.flags & ~(FRAME_END_HEADERS | FRAME_PADDED));
	case FRAME_PING:
		return !frame.stream && frame.flags <= 1 && frame.length == 8;
	case FRAME_GOAWAY:
		return !frame.stream && !frame.flags && frame.length >= 8 && frame.length <= USUAL_FRAME_SIZE;
	case FRAME_WINDOW_UPDATE:
		return !frame.flags && frame.length == 4;
	case FRAME_CONTINUATION:
		return has_stream && !(frame.flags & ~FRAME_END_HEADERS);
	default:
		return false;
	}
}

struct frame_chain frame_chain(struct span bytes, bool sent, uint32_t highest_stream)
{
	struct frame_chain chain = {0};

	while (chain.end + FRAME_HEADER <= bytes.length) {
		struct frame frame = frame_at(bytes.text + chain.end);

		chain.broken = !frame_is_plausible(frame, sent) || frame.stream > highest_stream;
		if (chain.broken)
			break;
		chain.count++;
		chain.has_headers |= frame.type == FRAME_HEADERS && frame.length && frame.length <= USUAL_FRAME_SIZE;
		chain.end += FRAME_HEADER + frame.length;
	}
	return chain;
}

static bool begins_frame(const struct input *input, uint32_t highest_stream, bool at_start)
{
	struct frame first = frame_at(input->seen.text);

	/* A body with many zeros in it could pass for the frames that have no stream, or for empty ones. */
	if (first.type > FRAME_CONTINUATION || (!at_start && (!first.stream || (!first.length && !first.flags))))
		return false;
	struct frame_chain chain = frame_chain(input->seen, input->sent, highest_stream);

	if (chain.broken)
		return false;
	return chain.end == input_left(input) || chain.count > 1 || first.length == USUAL_FRAME_SIZE ||
	       (at_start && first.length < USUAL_FRAME_SIZE);
}

bool frame_find(struct input *input, uint32_t highest_stream, bool at_start)
{
	for (; input_left(input); at_start = false) {
		if (input->seen.length >= FRAME_HEADER && begins_frame(input, highest_stream, at_start))
			return true;
		input_skip(input, input->seen.length ? 1 : input->unseen);
	}
	return false;
}
