/* The header of the PROXY protocol, versions 1 and 2, which a load balancer puts before the client's bytes. */
#include "collectors/protocols/protocol.h"

#define SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define BINARY_HEADER 16

struct proxy {
	enum {
		PROXY_START,
		PROXY_LINE,
		PROXY_BINARY_HEADER,
		PROXY_ADDRESSES
	} place;
	uint64_t owed;
};

static enum recognition recognise(const struct opening *opening)
{
	static const struct span starts[] = {
		{SIGNATURE, sizeof SIGNATURE - 1}, {"PROXY TCP", 9}, {"PROXY UNKNOWN", 13}};

	for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
		if (span_may_begin(opening->bytes, starts[i].text, starts[i].length))
			return opening->bytes.length >= starts[i].length ? RECOGNISED_SURELY : RECOGNISED_NOT_YET;
	return RECOGNISED_NOT;
}

/* It gives its place up once the header has ended. */
static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct proxy *proxy = state;
	struct span header;

	(void)conversation;
	if (input->sent) {
		input_skip(input, input_left(input));
		return true;
	}
	if (proxy->place == PROXY_START)
		proxy->place = span_begins(input->seen, "P") ? PROXY_LINE : PROXY_BINARY_HEADER;
	if (proxy->place == PROXY_LINE)
		return input_skip_line(input) == GATHERED_PART;
	if (proxy->place == PROXY_BINARY_HEADER) {
		enum gathered gathered = input_bytes(input, BINARY_HEADER, &header);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART;
		proxy->owed = big_endian((const uint8_t *)header.text + BINARY_HEADER - 2, 2);
		proxy->place = PROXY_ADDRESSES;
	}
	return !input_skip_owed(input, &proxy->owed);
}

static void forget_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct proxy *)state = (struct proxy){0};
}

const struct protocol protocol_proxy = {
	.state_size = sizeof(struct proxy),
	.gives_way = true,
	.recognise = recognise,
	.take = take,
	.forget_place = forget_place,
};
