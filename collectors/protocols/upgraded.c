/*
 * What follows an HTTP upgrade: WebSocket, and tunnels of any other bytes. Nothing in them says which write answers
 * which read, so what the server reads is a request with no reply, and what it writes is part of none.
 */
#include "collectors/protocols/protocol.h"

#define LIMIT_WEBSOCKET                                                                                                \
	"WebSocket does not pair replies with messages, so a message is a request with no reply; markers from "        \
	"txprof.h can time what the server does with it"
#define LIMIT_TUNNEL                                                                                                   \
	"after CONNECT or an upgrade, nothing pairs the server's writes with its reads, so each read is a request "    \
	"with no reply"

enum frame_bits {
	FINAL = 0x80, /* of the first byte */
	RESERVED = 0x30,
	CONTROL = 0x08,
	OPCODE = 0x0f,
	MASKED = 0x80, /* of the second */
	LENGTH = 0x7f,
};

struct websocket {
	uint64_t owed;
	uint8_t first, second; /* bytes of the frame, once `second` is not 0 */
	bool in_frame, in_message;
	bool lost;
};

static bool is_clients_frame(uint8_t first, uint8_t second)
{
	return !(first & RESERVED) && (first & 7) <= 2 && second & MASKED &&
	       (!(first & CONTROL) || (first & FINAL && (second & LENGTH) <= 125));
}

/* How many bytes of length follow the first two. */
static unsigned length_bytes(uint8_t second)
{
	return (second & LENGTH) == 127 ? 8 : (second & LENGTH) == 126 ? 2 : 0;
}

/* The mask and the data, which follow the length. */
static uint64_t rest_of_frame(uint8_t second, const uint8_t *length)
{
	switch (length_bytes(second)) {
	case 8:
		return 4 + ((uint64_t)big_endian(length + 2, 2) << 32 | big_endian(length + 4, 4));
	case 2:
		return 4 + big_endian(length, 2);
	default:
		return 4 + (second & LENGTH);
	}
}

static bool is_one_whole_frame(struct span bytes, uint64_t size)
{
	const uint8_t *frame = (const uint8_t *)bytes.text;

	return bytes.length >= 6 && frame[0] & FINAL && frame[0] & OPCODE && is_clients_frame(frame[0], frame[1]) &&
	       bytes.length >= 2 + length_bytes(frame[1]) &&
	       size == 2 + length_bytes(frame[1]) + rest_of_frame(frame[1], frame + 2);
}

/* For a connection that was upgraded before the run. */
static enum recognition recognise_websocket(const struct opening *opening)
{
	if (opening->first)
		return RECOGNISED_NOT;
	return opening->expected || is_one_whole_frame(opening->bytes, opening->size) ? RECOGNISED_PERHAPS
										      : RECOGNISED_NOT;
}

static void begin_one_way(struct conversation *conversation, const char *verb, const char *limit)
{
	struct exchange *exchange = batch_command(conversation);

	exchange->verb = conversation_text(conversation, verb);
	exchange->limit = limit;
}

static void begin_message(struct conversation *conversation, struct websocket *websocket)
{
	if (websocket->in_message && batch_more(conversation))
		return;
	begin_one_way(conversation, "WebSocket message", LIMIT_WEBSOCKET);
	batch_newest(conversation)->commands++;
	websocket->in_message = true;
}

static void end_message(struct conversation *conversation, struct websocket *websocket)
{
	batch_no_reply(conversation);
	websocket->in_message = false;
}

/* Returns false if it is malformed. */
static bool read_frame_header(struct websocket *websocket, struct input *input)
{
	struct span bytes;
	enum gathered gathered = GATHERED_WHOLE;

	if (!websocket->second && (gathered = input_bytes(input, 2, &bytes)) == GATHERED_WHOLE) {
		websocket->first = bytes.text[0];
		websocket->second = bytes.text[1];
		if (!is_clients_frame(websocket->first, websocket->second))
			return false;
	}
	if (gathered == GATHERED_WHOLE &&
	    (gathered = input_bytes(input, length_bytes(websocket->second), &bytes)) == GATHERED_WHOLE) {
		websocket->owed = rest_of_frame(websocket->second, (const uint8_t *)bytes.text);
		websocket->in_frame = true;
	}
	websocket->lost = gathered == GATHERED_CUT;
	return true;
}

static bool take_websocket(struct conversation *conversation, void *state, struct input *input)
{
	struct websocket *websocket = state;

	if (!input->sent && websocket->lost && is_one_whole_frame(input->seen, input_left(input)))
		*websocket = (struct websocket){.in_message = websocket->in_message};
	if (input->sent || websocket->lost) {
		if (!input->sent) {
			begin_message(conversation, websocket);
			end_message(conversation, websocket);
		}
		input_skip(input, input_left(input));
		return true;
	}
	if (!websocket->in_frame && !read_frame_header(websocket, input))
		return false;
	if (!websocket->in_frame)
		return true;
	if (!(websocket->first & CONTROL))
		begin_message(conversation, websocket);
	if (input_skip_owed(input, &websocket->owed)) {
		if ((websocket->first & (CONTROL | FINAL)) == FINAL)
			end_message(conversation, websocket);
		websocket->in_frame = false;
		websocket->second = 0;
	}
	return true;
}

static bool websocket_survives_loss(struct conversation *conversation, void *state)
{
	batch_end(conversation, EXCHANGE_ONE_WAY);
	*(struct websocket *)state = (struct websocket){.lost = true};
	return true;
}

static void forget_websocket_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct websocket *)state = (struct websocket){.lost = true};
}

const struct protocol protocol_websocket = {
	.state_size = sizeof(struct websocket),
	.recognise = recognise_websocket,
	.take = take_websocket,
	.survive_loss = websocket_survives_loss,
	.forget_place = forget_websocket_place,
};

static enum recognition recognise_tunnel(const struct opening *opening)
{
	(void)opening;
	return RECOGNISED_NOT;
}

static bool take_tunnel(struct conversation *conversation, void *state, struct input *input)
{
	(void)state;
	if (!input->sent) {
		begin_one_way(conversation, "tunnel data", LIMIT_TUNNEL);
		batch_no_reply(conversation);
	}
	input_skip(input, input_left(input));
	return true;
}

static bool tunnel_survives_loss(struct conversation *conversation, void *state)
{
	(void)conversation;
	(void)state;
	return true;
}

const struct protocol protocol_tunnel = {
	.recognise = recognise_tunnel,
	.take = take_tunnel,
	.survive_loss = tunnel_survives_loss,
};
