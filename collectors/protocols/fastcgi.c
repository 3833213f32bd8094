/* FastCGI: a request is named as in HTTP, from its parameters, and lasts from BEGIN_REQUEST to END_REQUEST. */
#include "collectors/protocols/http_fields.h"
#include "formats/base/memory.h"

#include <sys/param.h>

#define HEADER 8
#define END_BODY 8
#define MOST_PARAMETER_BYTES 8192
#define MOST_HEADER_BYTES 2048

enum record_type {
	BEGIN_REQUEST = 1,
	ABORT_REQUEST,
	END_REQUEST,
	PARAMS,
	STDIN,
	STDOUT,
	STDERR,
	DATA,
	GET_VALUES,
	GET_VALUES_RESULT,
	UNKNOWN_TYPE,
};

/* The record that one direction is in. */
struct record {
	uint64_t owed; /* of its content and padding */
	uint16_t id, length;
	uint8_t type;
	enum {
		RECORD_HEADER,
		RECORD_CONTENT,
		RECORD_REST,
		RECORD_LOST
	} place : 8;
};

struct fastcgi {
	struct record records[2]; /* received, and sent */
	struct last_bytes last_sent;
	bool names;	 /* the parameters that follow name the exchange */
	bool has_uri;	 /* which is a better path than the script's name */
	bool redirects;	 /* the reply has a Location */
	bool has_status; /* or it can no longer be found */
};

static bool begins_request(const uint8_t *header)
{
	return header[0] == 1 && header[1] == BEGIN_REQUEST && big_endian(header + 2, 2) &&
	       big_endian(header + 4, 2) == 8;
}

static enum recognition recognise(const struct opening *opening)
{
	const uint8_t *header = (const uint8_t *)opening->bytes.text;

	if (header[0] != 1 || (opening->bytes.length > 1 && (!header[1] || header[1] > GET_VALUES)))
		return RECOGNISED_NOT;
	if (opening->bytes.length < HEADER)
		return RECOGNISED_NOT_YET;
	if (header[7])
		return RECOGNISED_NOT;
	if (begins_request(header))
		return RECOGNISED_SURELY;

	/* A server may read the empty record that ends the input after it has replied. */
	bool ends_input = header[1] == STDIN && big_endian(header + 2, 2) && !big_endian(header + 4, 3);
	bool asks_values = header[1] == GET_VALUES && !big_endian(header + 2, 2) && opening->first;

	return ends_input || asks_values ? RECOGNISED_PERHAPS : RECOGNISED_NOT;
}

/* Requests. */

static bool take_length(struct span *rest, uint32_t *length)
{
	unsigned count = rest->length && *rest->text & 0x80 ? 4 : 1;

	if (rest->length < count)
		return false;
	*length = big_endian((const uint8_t *)rest->text, count) & 0x7fffffff;
	*rest = span_after(*rest, count);
	return true;
}

static void read_parameter(struct conversation *conversation, struct fastcgi *fastcgi, struct span name,
			   struct span value, bool whole)
{
	struct exchange *exchange = batch_newest(conversation);
	bool uri = span_is(name, "REQUEST_URI");

	if (whole && span_is(name, "REQUEST_METHOD")) {
		exchange->verb = http_method(conversation, value) ?: exchange->verb;
	} else if (whole && span_is(name, "HTTP_TRACEPARENT")) {
		http_set_trace_id(exchange, value);
	} else if ((uri || (!fastcgi->has_uri && span_is(name, "SCRIPT_NAME"))) && http_target_has_path(value)) {
		free(exchange->path);
		exchange->path = http_path(value, whole);
		exchange->verb = exchange->verb ?: conversation_text(conversation, "FastCGI");
		fastcgi->has_uri = uri;
	}
}

/* Returns whether the bytes end between two parameters, so that the next record can be read too. */
static bool read_parameters(struct conversation *conversation, struct fastcgi *fastcgi, struct span rest)
{
	uint32_t name, value;

	while (rest.length) {
		if (!take_length(&rest, &name) || !take_length(&rest, &value) || name > rest.length)
			return false;
		size_t seen = MIN(value, rest.length - name);

		read_parameter(conversation, fastcgi, (struct span){rest.text, name},
			       (struct span){rest.text + name, seen}, seen == value);
		if (seen < value)
			return false;
		rest = span_after(rest, (size_t)name + value);
	}
	return true;
}

static void begin_request(struct conversation *conversation, struct fastcgi *fastcgi)
{
	const struct exchange *oldest = batch_oldest(conversation, NULL);

	if (fastcgi->records[1].place == RECORD_LOST) {
		batch_end(conversation, oldest && oldest->open_ended ? EXCHANGE_ANSWERED : EXCHANGE_UNANSWERED);
		fastcgi->records[1].place = RECORD_HEADER;
	}
	if (!batch_newest(conversation))
		fastcgi->has_status = fastcgi->redirects = false;
	fastcgi->names = !batch_command(conversation)->commands++;
	fastcgi->has_uri = false;
}

/* Replies. */

/* The headers are those of CGI, where a reply with no Status is 200, or 302 if it has a Location. */
static void read_status(struct conversation *conversation, struct fastcgi *fastcgi, struct span rest, bool whole)
{
	unsigned code = 0;

	while (!fastcgi->has_status && memchr(rest.text, '\n', rest.length)) {
		struct span line = span_take(&rest, '\n');

		line.length -= line.length && line.text[line.length - 1] == '\r';
		if (!line.length) {
			code = fastcgi->redirects ? 302 : 200;
			fastcgi->has_status = true;
		} else if (http_take_header(&line, "status")) {
			code = http_status_code(line);
			fastcgi->has_status = true;
		} else if (http_take_header(&line, "location")) {
			fastcgi->redirects = true;
		}
	}
	fastcgi->has_status |= rest.length || !whole;
	if (code)
		http_set_status(conversation, batch_oldest(conversation, NULL), code);
}

static void end_request(struct conversation *conversation, struct fastcgi *fastcgi)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);

	if (exchange)
		exchange->open_ended = false;
	batch_answered(conversation);
	fastcgi->has_status = fastcgi->redirects = false;
}

/* With records in an unseen middle, END_REQUEST is looked for where a write ends. */
static void take_lost_reply(struct conversation *conversation, struct fastcgi *fastcgi, struct input *input)
{
	struct exchange *exchange = batch_reply(conversation);
	const uint8_t *last = (const uint8_t *)fastcgi->last_sent.bytes;

	input_skip_rest(input, &fastcgi->last_sent);
	bool seen = fastcgi->last_sent.length == HEADER + END_BODY;

	if (seen && last[0] == 1 && last[1] == END_REQUEST && big_endian(last + 4, 3) == END_BODY << 8) {
		end_request(conversation, fastcgi);
		fastcgi->records[1].place = RECORD_HEADER;
	} else if (exchange) {
		exchange->open_ended = !seen;
	}
}

/* Records. */

static void lose_place(struct fastcgi *fastcgi, struct input *input)
{
	fastcgi->records[input->sent].place = RECORD_LOST;
	if (input->sent)
		fastcgi->last_sent.length = 0;
}

/* Returns false if it is malformed. */
static bool read_header(struct conversation *conversation, struct fastcgi *fastcgi, struct input *input)
{
	struct record *record = &fastcgi->records[input->sent];
	struct span bytes;
	enum gathered gathered = input_bytes(input, HEADER, &bytes);

	if (gathered == GATHERED_PART) {
		bytes = (struct span){input->held->bytes, input->held->length};
		if (record->place == RECORD_LOST && !span_may_begin(bytes, (const char[]){1, BEGIN_REQUEST}, 2))
			input->held->length = 0;
		return true;
	}
	const uint8_t *header = (const uint8_t *)bytes.text;

	if (gathered == GATHERED_CUT || (record->place == RECORD_LOST && !begins_request(header))) {
		/* A request that cannot be seen at all still has its turn. */
		if (!input->sent && record->place != RECORD_LOST && !batch_newest(conversation))
			return false;
		lose_place(fastcgi, input);
		if (!input->sent)
			input_skip(input, input_left(input));
		return true;
	}
	if (header[0] != 1 || !header[1] || header[1] > UNKNOWN_TYPE)
		return false;
	*record = (struct record){.id = big_endian(header + 2, 2), .length = big_endian(header + 4, 2)};
	record->owed = record->length + header[6];
	record->type = header[1];
	record->place = RECORD_CONTENT;
	if (!input->sent && record->type == BEGIN_REQUEST)
		begin_request(conversation, fastcgi);
	return true;
}

/* How much of the record's content is worth reading. */
static size_t wanted(const struct fastcgi *fastcgi, const struct record *record, bool sent)
{
	if (!sent)
		return record->type == PARAMS && fastcgi->names ? MIN(record->length, MOST_PARAMETER_BYTES) : 0;
	if (record->type == STDOUT && !fastcgi->has_status)
		return MIN(record->length, MOST_HEADER_BYTES);
	return record->type == END_REQUEST ? MIN(record->length, END_BODY) : 0;
}

static void read_content(struct conversation *conversation, struct fastcgi *fastcgi, struct input *input,
			 struct exchange *exchange)
{
	struct record *record = &fastcgi->records[input->sent];
	struct span content;

	if (input_bytes(input, wanted(fastcgi, record, input->sent), &content) == GATHERED_PART)
		return;
	record->owed -= content.length;
	record->place = RECORD_REST;
	bool whole = content.length == record->length;

	if (!exchange)
		return;
	if (!input->sent && record->type == PARAMS && fastcgi->names)
		fastcgi->names = read_parameters(conversation, fastcgi, content) && whole;
	else if (input->sent && record->type == STDOUT)
		read_status(conversation, fastcgi, content, whole);
	else if (record->type == END_REQUEST && content.length == END_BODY)
		exchange->failed |= content.text[4] != 0; /* the server refused it */
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct fastcgi *fastcgi = state;
	struct record *record = &fastcgi->records[input->sent];
	struct exchange *exchange = NULL;

	if (record->place == RECORD_LOST && input->sent) {
		take_lost_reply(conversation, fastcgi, input);
		return true;
	}
	if ((record->place == RECORD_HEADER || record->place == RECORD_LOST) &&
	    !read_header(conversation, fastcgi, input))
		return false;
	if (record->place == RECORD_LOST && !input->sent)
		batch_more(conversation);
	if (record->place == RECORD_HEADER || record->place == RECORD_LOST)
		return true;

	/* Records that manage the connection have no id. Those that come after the reply find no exchange. */
	if (record->id)
		exchange = input->sent ? batch_reply(conversation) : batch_more(conversation);
	if (record->place == RECORD_CONTENT)
		read_content(conversation, fastcgi, input, exchange);
	if (record->place == RECORD_REST && input_skip_owed(input, &record->owed)) {
		record->place = RECORD_HEADER;
		if (input->sent && record->type == END_REQUEST)
			end_request(conversation, fastcgi);
	}
	return true;
}

static void forget_place(struct conversation *conversation, void *state)
{
	(void)conversation;
	*(struct fastcgi *)state = (struct fastcgi){0};
}

const struct protocol protocol_fastcgi = {
	.state_size = sizeof(struct fastcgi),
	.recognise = recognise,
	.take = take,
	.forget_place = forget_place,
};
