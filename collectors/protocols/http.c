/* HTTP/1: a request is named by its method and its path, and ends with the last byte of its final reply. */
#include "collectors/protocols/http2.h"
#include "collectors/protocols/http_fields.h"
#include "collectors/protocols/http_message.h"

#include <ctype.h>
#include <sys/param.h>

#define LONGEST_REQUEST_LINE 1024
#define LONGEST_STATUS_LINE 64
#define VERSION "HTTP/1."

#define LIMIT_REPLY_UNFRAMED                                                                                           \
	"where the length of an HTTP reply could not be seen, it ends with what the server wrote before its next "     \
	"request or a long silence"

/* The tags of commands. */
enum method_kind {
	METHOD_PLAIN,
	METHOD_HEAD,
	METHOD_CONNECT,
};

struct http {
	struct http_message request, reply;
	struct last_bytes last_sent; /* since the reply's place was lost */
	uint16_t code;		     /* of the reply; 0 if it was not seen */
	bool names;		     /* the request is the first of its batch */
	bool doubtful;		     /* the bytes taken for a request may be the rest of the one before */
};

struct request_line {
	struct span method, target;
	bool whole_target;
};

/* `whole` says that the line has ended; else `cut` says that no more of it will be seen. */
static enum recognition split_request_line(struct span line, bool whole, bool cut, struct request_line *out)
{
	bool waits = !whole && !cut;
	size_t length = http_token_length(line);

	if (length > LONGEST_METHOD || (length < line.length && (!length || line.text[length] != ' ')))
		return RECOGNISED_NOT;
	out->method = (struct span){line.text, length};
	line = span_after(line, length + 1);
	size_t rest = line.length;

	out->target = span_take(&line, ' ');
	out->whole_target = out->target.length < rest;
	if (!span_may_begin(line, VERSION, strlen(VERSION)))
		return RECOGNISED_NOT;
	if (waits)
		return RECOGNISED_NOT_YET;
	if (whole)
		return out->target.length && line.length == strlen(VERSION) + 1 ? RECOGNISED_SURELY : RECOGNISED_NOT;
	return http_is_common_method(out->method) && http_target_has_path(out->target) ? RECOGNISED_SURELY
										       : RECOGNISED_NOT;
}

static enum recognition recognise(const struct opening *opening)
{
	struct span rest = opening->bytes;
	struct request_line request;

	while (rest.length && (*rest.text == '\r' || *rest.text == '\n'))
		rest = span_after(rest, 1);
	size_t length = rest.length;
	struct span line = span_take(&rest, '\n');
	bool whole = line.length < length;
	bool cut = opening->size > opening->bytes.length || opening->size >= LONGEST_OPENING;

	if (line.length && line.text[line.length - 1] == '\r')
		line.length--;
	enum recognition recognition = split_request_line(line, whole, cut, &request);

	if (recognition == RECOGNISED_SURELY && !opening->first && http_is_damaged_method(request.method))
		return RECOGNISED_NOT;
	return recognition;
}

/* Requests. Each function that returns a bool says whether the conversation still has its place. */

static bool reply_may_have_ended(const struct conversation *conversation, const struct http *http)
{
	const struct exchange *oldest = batch_oldest(conversation, NULL);

	return !oldest || oldest->open_ended || http->reply.place == HTTP_UNTIL_CLOSE;
}

static void end_reply(struct conversation *conversation, struct http *http)
{
	struct exchange *oldest = batch_oldest(conversation, NULL);

	if (oldest)
		oldest->open_ended = false;
	batch_answered(conversation);
	http->reply.place = HTTP_BETWEEN;
}

static bool begin_request(struct conversation *conversation, struct http *http, struct input *input)
{
	while (input->seen.length && (*input->seen.text == '\r' || *input->seen.text == '\n'))
		input_skip(input, 1);
	if (!input_left(input))
		return true;
	if (input_is_blind(input))
		return false;
	if (http->request.place == HTTP_LOST && !isupper((unsigned char)*input->seen.text)) {
		batch_more(conversation);
		input_skip(input, input_left(input));
		return true;
	}
	if (http->reply.place != HTTP_BETWEEN && reply_may_have_ended(conversation, http)) {
		batch_end(conversation, EXCHANGE_ANSWERED);
		http->reply.place = HTTP_BETWEEN;
	}
	http->doubtful = http->request.place == HTTP_LOST;
	http->names = !batch_command(conversation)->commands;
	http->request = (struct http_message){.place = HTTP_FIRST_LINE};
	return true;
}

static bool read_request_line(struct conversation *conversation, struct http *http, struct input *input)
{
	struct exchange *exchange = batch_more(conversation);
	struct request_line request;
	struct span line;
	enum gathered gathered = input_line(input, LONGEST_REQUEST_LINE, &line);

	if (gathered == GATHERED_PART) {
		line = (struct span){input->held->bytes,
				     input->held->length - (input->held->bytes[input->held->length - 1] == '\r')};
		if (!http->doubtful || split_request_line(line, false, false, &request) == RECOGNISED_NOT_YET)
			return true;
		input->held->length = 0;
	}
	if (split_request_line(line, gathered == GATHERED_WHOLE, true, &request) != RECOGNISED_SURELY ||
	    (http->doubtful && http_is_damaged_method(request.method))) {
		if (!http->doubtful || batch_oldest(conversation, NULL) != exchange)
			return false;
		batch_end(conversation, EXCHANGE_WITHDRAWN);
		input_skip(input, input_left(input));
		http->request.place = HTTP_LOST;
		return true;
	}
	http->request.place = HTTP_HEADERS;
	http->request.in_long_line = gathered == GATHERED_CUT;
	if (!exchange)
		return true;
	exchange->commands++;
	if (http->names) {
		exchange->verb = http_method(conversation, request.method);
		exchange->path = http_path(request.target, request.whole_target);
	}
	if (span_is(request.method, "HEAD"))
		batch_tag(conversation, METHOD_HEAD);
	else if (span_is(request.method, "CONNECT"))
		batch_tag(conversation, METHOD_CONNECT);
	return true;
}

static void read_request_headers(struct conversation *conversation, struct http *http, struct input *input)
{
	struct exchange *exchange = batch_more(conversation);
	uint32_t kind;

	if (!http_read_headers(&http->request, input, http->names ? exchange : NULL))
		return;
	batch_oldest(conversation, &kind);

	/* A client may send a tunnel's first bytes before it has the reply. */
	if (kind == METHOD_CONNECT || (http->request.encoded && !http->request.chunked))
		http->request.place = HTTP_LOST;
	else if (!http_begin_body(&http->request) || (!http->request.chunked && !http->request.owed))
		http->request.place = HTTP_BETWEEN;
}

static bool take_request(struct conversation *conversation, struct http *http, struct input *input)
{
	struct http_message *request = &http->request;

	switch (request->place) {
	case HTTP_BETWEEN:
		return begin_request(conversation, http, input);
	case HTTP_FIRST_LINE:
		return read_request_line(conversation, http, input);
	case HTTP_LOST:
		/* Few clients send a request before they have the reply to a long one. */
		if (reply_may_have_ended(conversation, http))
			return begin_request(conversation, http, input);
		batch_more(conversation);
		input_skip(input, input_left(input));
		return true;
	case HTTP_HEADERS:
		read_request_headers(conversation, http, input);
		break;
	default:
		batch_more(conversation);
		request->expects_continue = false;
		if (http_read_body(request, input))
			request->place = HTTP_BETWEEN;
	}
	if (request->place != HTTP_LOST)
		return true;

	/* This client does pipeline, so the rest may hold any number of requests. */
	if (!http->names)
		return false;
	input_skip(input, input_left(input));
	return true;
}

/* Replies. */

static void switch_protocols(struct conversation *conversation, struct http *http)
{
	bool websocket = http->code == 101 && http->reply.upgrade == HTTP_UPGRADE_WEBSOCKET;

	if (http->code == 101 && http->reply.upgrade == HTTP_UPGRADE_H2C) {
		http2_upgrade(conversation);
		return;
	}
	batch_end(conversation, EXCHANGE_ANSWERED);
	conversation_switch(conversation, websocket ? &protocol_websocket : &protocol_tunnel);
}

static bool switches(const struct http *http, enum method_kind kind)
{
	return http->code == 101 || (kind == METHOD_CONNECT && http->code / 100 == 2);
}

static bool has_no_body(const struct http *http, enum method_kind kind)
{
	return kind == METHOD_HEAD || http->code / 100 == 1 || http->code == 204 || http->code == 304;
}

static void read_status_line(struct conversation *conversation, struct http *http, struct input *input,
			     struct exchange *exchange)
{
	struct span line;
	enum gathered gathered = input_line(input, LONGEST_STATUS_LINE, &line);

	if (gathered == GATHERED_PART)
		return;
	http->code = span_begins(span_take(&line, ' '), VERSION) ? http_status_code(line) : 0;
	http->reply.place = http->code ? HTTP_HEADERS : HTTP_LOST;
	http->reply.in_long_line = gathered == GATHERED_CUT;
	if (http->code < 200 && http->code != 101)
		return;
	http_set_status(conversation, exchange, http->code);

	/* A client that was waiting for "100 Continue" may now send its body, or may not. */
	if (http->request.expects_continue && http->request.place > HTTP_HEADERS &&
	    exchange == batch_newest(conversation))
		http->request.place = HTTP_LOST;
}

/* The state may be gone when it returns. */
static void end_reply_headers(struct conversation *conversation, struct http *http, enum method_kind kind)
{
	struct http_message *reply = &http->reply;

	if (switches(http, kind)) {
		switch_protocols(conversation, http);
	} else if (http->code < 200) {
		http->request.expects_continue &= http->code != 100;
		reply->place = HTTP_BETWEEN;
	} else if (!has_no_body(http, kind) && !http_begin_body(reply)) {
		reply->place = HTTP_UNTIL_CLOSE;
	} else if (has_no_body(http, kind) || (!reply->chunked && !reply->owed)) {
		end_reply(conversation, http);
	}
}

/* Looks for the reply's end where a write ends. The state may be gone when it returns. */
static bool read_lost_reply(struct conversation *conversation, struct http *http, struct input *input,
			    struct exchange *exchange, enum method_kind kind)
{
	const struct last_bytes *last = &http->last_sent;

	if (exchange->commands > 1 || exchange != batch_newest(conversation))
		return false;
	/* Some of these bytes may be of the head, so the body is at least as far from its end as this says. */
	http->reply.owed -= has_no_body(http, kind) ? http->reply.owed : MIN(http->reply.owed, input_left(input));
	input_skip_rest(input, &http->last_sent);
	bool blank_line = last_bytes_are(last, "\r\n\r\n", 4);
	bool last_chunk =
		last_bytes_are(last, "\n0\r\n\r\n", 6) || (last->length == 5 && last_bytes_are(last, "0\r\n\r\n", 5));

	if (switches(http, kind) || (blank_line && http->code && has_no_body(http, kind))) {
		end_reply_headers(conversation, http, kind);
	} else if (last_chunk && (http->reply.chunked || !http->reply.has_length)) {
		end_reply(conversation, http);
	} else {
		/* After trailers, the last chunk is too far back to be seen. */
		exchange->open_ended = http->reply.chunked ? blank_line || !last->length : !http->reply.owed;
		if (exchange->open_ended)
			exchange->limit = LIMIT_REPLY_UNFRAMED;
	}
	return true;
}

static bool take_reply(struct conversation *conversation, struct http *http, struct input *input)
{
	struct http_message *reply = &http->reply;
	uint32_t kind;
	struct exchange *exchange = batch_oldest(conversation, &kind);

	/* Such as "408 Request Timeout" to an idle client. */
	if (!exchange) {
		input_skip(input, input_left(input));
		return true;
	}
	batch_reply(conversation);
	if (reply->place == HTTP_BETWEEN) {
		*reply = (struct http_message){.place = HTTP_FIRST_LINE};
		http->last_sent.length = 0;
		input->held->length = 0;
	}
	if (reply->place == HTTP_FIRST_LINE)
		read_status_line(conversation, http, input, exchange);
	if (reply->place == HTTP_HEADERS && http_read_headers(reply, input, NULL))
		end_reply_headers(conversation, http, kind);
	else if (reply->place == HTTP_UNTIL_CLOSE)
		input_skip(input, input_left(input));
	else if (reply->place > HTTP_HEADERS && reply->place != HTTP_LOST && http_read_body(reply, input))
		end_reply(conversation, http);
	else if (reply->place == HTTP_LOST)
		return read_lost_reply(conversation, http, input, exchange, kind);
	return true;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	return input->sent ? take_reply(conversation, state, input) : take_request(conversation, state, input);
}

static void forget_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct http *)state = (struct http){0};
}

static void clear(struct conversation *conversation, void *state)
{
	const struct http *http = state;

	if (http->reply.place == HTTP_UNTIL_CLOSE)
		batch_end(conversation, EXCHANGE_ANSWERED);
}

const struct protocol protocol_http = {
	.state_size = sizeof(struct http),
	.recognise = recognise,
	.take = take,
	.forget_place = forget_place,
	.clear = clear,
};
