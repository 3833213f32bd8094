/*
 * TLS, seen from outside. Requests go by turns, but the types and lengths of records show which of them are no part of
 * one: the handshake, session tickets and alerts. TLS 1.3 sends all of those as data, so there only lengths tell.
 */
#include "collectors/protocols/http2_frame.h"
#include "collectors/protocols/protocol.h"

#include <sys/param.h>

#define HEADER 5
#define LONGEST_RECORD (16384 + 2048)
#define MOST_HELLO_BYTES 2560
#define LONGEST_FINISHED 96
#define ALPN_EXTENSION 16
#define EARLY_RECORDS 6 /* an HTTP/2 server acknowledges the client's settings in one of these */

#define SEAL 17		/* what TLS 1.3 adds to a record's contents: their true type, and a tag */
#define OLD_SEAL 24	/* what TLS 1.2 adds with AES-GCM: a nonce, and a tag */
#define JAVA_PADDING 16 /* and what Java adds to each record of TLS 1.3 */
#define ALERT_BYTES 2

#define REMEDY "--tls gives their actions for a server that uses OpenSSL or Go's crypto/tls"
#define LIMIT_ENCRYPTED "encrypted requests are split by turns and named after their port; " REMEDY
#define LIMIT_MAY_OVERLAP                                                                                              \
	"encrypted requests are split by turns, but their client offered HTTP/2, where a turn may hold several "       \
	"requests or part of one; " REMEDY
#define LIMIT_NOT_TURNS                                                                                                \
	"some encrypted traffic does not look like turns (HTTP/2, or messages that the server pushes), so its "        \
	"entries are not requests and their times mean little; " REMEDY
#define LIMIT_HANDSHAKE "a TLS handshake adds turns of its own, which are named \"TLS handshake\""

enum record_type {
	CHANGE_CIPHER = 20,
	ALERT,
	HANDSHAKE,
	DATA,
};

enum purpose {
	FOR_NOTHING,
	FOR_HANDSHAKE,
	FOR_DATA,
};

/* The record that one direction is in. */
struct record {
	uint64_t owed;
	uint16_t length; /* 0 between records */
	uint8_t purpose;
	bool is_hello, lost;
};

struct tls {
	struct record records[2]; /* received, and sent */
	uint16_t first_ticket;	  /* the length of what may have been one */
	uint8_t tickets_left;	  /* how many of the server's next records may be tickets */
	uint8_t data_sent;	  /* records, of the first few */
	uint8_t odd_signs;	  /* that the traffic is not in turns */
	bool handshaking, cipher_changed, client_is_sealed;
	bool server_never_pads;
	bool offers_http2;
	bool replied;	    /* to the open exchange */
	bool only_an_alert; /* or two bytes of data, is all of that reply */
	bool after_control; /* the client's last record has had no reply, and is as long as HTTP/2's control frames */
};

static bool is_header(const uint8_t *header)
{
	uint32_t length = big_endian(header + 3, 2);

	return header[0] >= CHANGE_CIPHER && header[0] <= DATA && header[1] == 3 && header[2] <= 4 && length &&
	       length <= LONGEST_RECORD;
}

static enum recognition recognise(const struct opening *opening)
{
	const uint8_t *header = (const uint8_t *)opening->bytes.text;

	if (opening->bytes.length >= HEADER)
		return is_header(header) ? RECOGNISED_SURELY : RECOGNISED_NOT;
	return header[0] >= CHANGE_CIPHER && header[0] <= DATA ? RECOGNISED_NOT_YET : RECOGNISED_NOT;
}

/* Takes a field that follows `size` bytes of length, or what is left of it. */
static struct span take_field(struct span *rest, unsigned size)
{
	size_t length = rest->length >= size ? big_endian((const uint8_t *)rest->text, size) : 0;
	struct span field = span_after(*rest, size);

	*rest = span_after(field, length);
	return (struct span){field.text, MIN(length, field.length)};
}

static bool hello_offers_http2(struct span hello)
{
	hello = span_after(hello, 4 + 2 + 32); /* its type and length, version and random bytes */
	take_field(&hello, 1);		       /* the session */
	take_field(&hello, 2);		       /* the ciphers */
	take_field(&hello, 1);		       /* the kinds of compression */
	for (struct span extensions = take_field(&hello, 2); extensions.length >= 4;) {
		uint32_t type = big_endian((const uint8_t *)extensions.text, 2);

		extensions = span_after(extensions, 2);
		struct span extension = take_field(&extensions, 2);

		for (struct span names = take_field(&extension, 2); type == ALPN_EXTENSION && names.length;)
			if (span_is(take_field(&names, 1), "h2"))
				return true;
	}
	return false;
}

static bool holds_http2_frame(unsigned length, unsigned content)
{
	return length == FRAME_HEADER + content + SEAL || length == FRAME_HEADER + content + OLD_SEAL;
}

/* An acknowledgement of settings, a window update or a ping. */
static bool may_be_http2_control(unsigned length)
{
	return holds_http2_frame(length, 0) || holds_http2_frame(length, 4) || holds_http2_frame(length, 8);
}

/* It has its own header, and a hash of 32 or 48 bytes. */
static bool is_unpadded_finished(unsigned length)
{
	return length == 4 + 32 + SEAL || length == 4 + 48 + SEAL;
}

static bool may_be_finished(unsigned length)
{
	return is_unpadded_finished(length) || is_unpadded_finished(length - JAVA_PADDING);
}

static const char *limit_of(const struct tls *tls)
{
	if (tls->odd_signs >= (tls->offers_http2 ? 1 : 2))
		return LIMIT_NOT_TURNS;
	return tls->offers_http2 ? LIMIT_MAY_OVERLAP : LIMIT_ENCRYPTED;
}

static void note_odd_sign(struct tls *tls)
{
	tls->odd_signs += tls->odd_signs < UINT8_MAX;
}

static void end_turn(struct conversation *conversation, struct tls *tls)
{
	const struct exchange *open = batch_newest(conversation);

	if (open)
		batch_end(conversation, tls->replied	  ? EXCHANGE_ANSWERED
					: open->handshake ? EXCHANGE_ONE_WAY
							  : EXCHANGE_UNANSWERED);
	tls->replied = tls->only_an_alert = false;
}

/* Puts the bytes being received in the open turn, or in a new one. */
static void receive_for(struct conversation *conversation, struct tls *tls, enum purpose purpose, bool new_record)
{
	struct exchange *exchange = batch_newest(conversation);
	bool handshake = purpose == FOR_HANDSHAKE;

	if (!new_record || (exchange && !tls->replied && exchange->handshake == handshake)) {
		exchange = batch_more(conversation);
	} else {
		end_turn(conversation, tls);
		exchange = batch_command(conversation);
		exchange->verb = handshake ? conversation_text(conversation, "TLS handshake") : NULL;
		exchange->handshake = handshake;
		exchange->by_turns = !handshake;
	}
	if (exchange)
		exchange->limit = exchange->handshake ? LIMIT_HANDSHAKE : limit_of(tls);
}

static void send_for(struct conversation *conversation, struct tls *tls, enum purpose purpose, bool new_record)
{
	struct exchange *exchange = batch_newest(conversation);

	if (!exchange || exchange->handshake != (purpose == FOR_HANDSHAKE))
		return;
	batch_reply(conversation);
	if (new_record)
		tls->replied = exchange->open_ended = true;
	if (!exchange->handshake)
		exchange->limit = limit_of(tls);
}

static void receive_alert(struct conversation *conversation, struct tls *tls)
{
	if (tls->replied)
		end_turn(conversation, tls);
	struct exchange *exchange = conversation_begin(conversation);

	exchange->verb = conversation_text(conversation, "TLS close");
	exchange->handshake = true;
	conversation_end(conversation, exchange, EXCHANGE_ONE_WAY);
}

static void end_handshake(struct tls *tls, bool tickets_follow)
{
	tls->handshaking = tls->cipher_changed = tls->client_is_sealed = false;
	tls->tickets_left = tickets_follow ? 2 : 0;
}

static enum purpose begin_received(struct conversation *conversation, struct tls *tls, uint8_t type, unsigned length)
{
	enum purpose purpose = type != DATA || tls->handshaking ? FOR_HANDSHAKE : FOR_DATA;

	if (type == ALERT || (type == DATA && length == ALERT_BYTES + SEAL)) {
		receive_alert(conversation, tls);
		return FOR_NOTHING;
	}
	if (type == HANDSHAKE && tls->cipher_changed && length <= LONGEST_FINISHED) {
		end_handshake(tls, false);
		tls->server_never_pads = true;
	} else if (type != DATA) {
		tls->records[0].is_hello = type == HANDSHAKE && !tls->handshaking;
		tls->handshaking = true;
		tls->cipher_changed = type == CHANGE_CIPHER;
	} else if (tls->handshaking && may_be_finished(length)) {
		end_handshake(tls, true);
	} else if (tls->handshaking) {
		tls->client_is_sealed = true;
	} else {
		if (tls->after_control)
			note_odd_sign(tls);
		tls->after_control = may_be_http2_control(length);
	}
	receive_for(conversation, tls, purpose, true);
	return purpose;
}

static bool may_be_alert(const struct tls *tls, unsigned length)
{
	return length == ALERT_BYTES + SEAL || (length == ALERT_BYTES + SEAL + JAVA_PADDING && !tls->server_never_pads);
}

/* A server may write its tickets after it has read the first request. Two records of one length are taken for them. */
static void take_back_tickets(struct conversation *conversation, struct tls *tls, unsigned length)
{
	struct exchange *exchange = batch_newest(conversation);

	if (--tls->tickets_left)
		tls->first_ticket = length;
	else if (exchange && !exchange->handshake && length == tls->first_ticket && length < 2048)
		tls->replied = exchange->open_ended = false;
}

static enum purpose begin_sent(struct conversation *conversation, struct tls *tls, uint8_t type, unsigned length)
{
	const struct exchange *open = batch_newest(conversation);
	bool request = open && !open->handshake, alert = type == DATA && may_be_alert(tls, length);

	if (type == DATA && (length <= SEAL + JAVA_PADDING || (tls->handshaking && is_unpadded_finished(length))))
		tls->server_never_pads = true;
	if (type == ALERT || (alert && (!request || tls->replied)))
		return FOR_NOTHING;
	if (type == DATA && tls->client_is_sealed)
		end_handshake(tls, true); /* the client's Finished shared a record with its certificate */
	if (type != DATA || tls->handshaking) {
		send_for(conversation, tls, FOR_HANDSHAKE, true);
		return FOR_HANDSHAKE;
	}
	enum purpose purpose = !request && tls->tickets_left ? FOR_HANDSHAKE : FOR_DATA;

	bool early = tls->data_sent < EARLY_RECORDS;

	if ((!request && !tls->tickets_left) || (tls->offers_http2 && early && holds_http2_frame(length, 0)))
		note_odd_sign(tls);
	tls->data_sent += early;
	tls->only_an_alert = length == ALERT_BYTES + SEAL;
	tls->after_control = false;
	send_for(conversation, tls, purpose, true);
	if (tls->tickets_left)
		take_back_tickets(conversation, tls, length);
	return purpose;
}

/* Headers went unseen, so all is taken for data until a payload begins with one. */
static void take_lost(struct conversation *conversation, struct tls *tls, struct input *input)
{
	const struct exchange *open = batch_newest(conversation);
	enum purpose purpose = tls->handshaking && open && open->handshake ? FOR_HANDSHAKE : FOR_DATA;

	tls->records[input->sent] = (struct record){.lost = true};
	tls->only_an_alert = false;
	if (input->sent) {
		send_for(conversation, tls, purpose, true);
	} else {
		tls->client_is_sealed = tls->handshaking && tls->cipher_changed;
		receive_for(conversation, tls, purpose, true);
	}
	input_skip(input, input_left(input));
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct tls *tls = state;
	struct record *record = &tls->records[input->sent];
	struct span bytes;

	if (record->lost && (input->seen.length < HEADER || !is_header((const uint8_t *)input->seen.text))) {
		take_lost(conversation, tls, input);
		return true;
	}
	if (!record->length) {
		enum gathered gathered = input_bytes(input, HEADER, &bytes);

		if (gathered == GATHERED_PART)
			return true;
		const uint8_t *header = (const uint8_t *)bytes.text;

		/* The server's first bytes may be the rest of a record from before the run. */
		if (gathered == GATHERED_CUT || (!is_header(header) && input->sent)) {
			take_lost(conversation, tls, input);
			return true;
		}
		if (!is_header(header))
			return false;
		*record = (struct record){.owed = big_endian(header + 3, 2), .length = big_endian(header + 3, 2)};
		record->purpose =
			(input->sent ? begin_sent : begin_received)(conversation, tls, header[0], record->length);
	} else if (record->purpose != FOR_NOTHING) {
		(input->sent ? send_for : receive_for)(conversation, tls, record->purpose, false);
	}
	if (record->is_hello) {
		if (input_bytes(input, MIN(record->length, MOST_HELLO_BYTES), &bytes) == GATHERED_PART)
			return true;
		tls->offers_http2 |= hello_offers_http2(bytes);
		record->owed -= bytes.length;
		record->is_hello = false;
	}
	if (input_skip_owed(input, &record->owed))
		record->length = 0;
	return true;
}

static bool survive_loss(struct conversation *conversation, void *state)
{
	struct tls *tls = state;

	(void)conversation;
	tls->records[0] = tls->records[1] = (struct record){.lost = true};
	end_handshake(tls, false);
	return true;
}

static void forget_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct tls *)state = (struct tls){0};
}

static void clear(struct conversation *conversation, void *state)
{
	struct tls *tls = state;
	const struct exchange *open = batch_newest(conversation);

	tls->replied &= !tls->only_an_alert;
	if (open && (open->handshake || tls->only_an_alert))
		end_turn(conversation, tls);
}

const struct protocol protocol_tls = {
	.state_size = sizeof(struct tls),
	.takes_over = true,
	.recognise = recognise,
	.take = take,
	.survive_loss = survive_loss,
	.forget_place = forget_place,
	.clear = clear,
};
