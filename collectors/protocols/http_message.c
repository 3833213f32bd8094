/* Reads the headers that frame an HTTP/1 message, and steps over its body. */
#include "collectors/protocols/http_message.h"

#include "collectors/protocols/http_fields.h"

#include <ctype.h>

/* No line that matters is longer, so no more than this is held of a cookie. */
#define LONGEST_LINE 128

static bool lose_place(struct http_message *message)
{
	message->place = HTTP_LOST;
	return false;
}

/* Returns whether there is a line. Of a long one it gives only the start. */
static inline bool next_line(struct http_message *message, struct input *input, struct span *line)
{
	if (message->in_long_line) {
		enum gathered skipped = input_skip_line(input);

		if (skipped != GATHERED_WHOLE)
			return skipped == GATHERED_CUT && lose_place(message);
		message->in_long_line = false;
	}
	const char *end = input->held->length ? NULL : memchr(input->seen.text, '\n', input->seen.length);

	if (end && end - input->seen.text < LONGEST_LINE) {
		size_t length = end - input->seen.text;

		*line = (struct span){input->seen.text, length - (length && end[-1] == '\r')};
		input_skip(input, length + 1);
		return true;
	}
	enum gathered gathered = input_line(input, LONGEST_LINE, line);

	if (gathered == GATHERED_CUT && line->length < LONGEST_LINE)
		return lose_place(message);
	message->in_long_line = gathered == GATHERED_CUT;
	return gathered != GATHERED_PART;
}

static bool ends_with_word(struct span value, const char *word)
{
	size_t length = strlen(word);

	return value.length >= length && !strncasecmp(value.text + value.length - length, word, length);
}

static void read_length(struct http_message *message, struct span value)
{
	uint64_t length;

	/* A list of equal lengths is allowed. */
	if (!span_number(span_trimmed(span_take(&value, ',')), &length) ||
	    (message->has_length && length != message->owed)) {
		lose_place(message);
		length = 0;
	}
	message->has_length = true;
	message->owed = length;
}

static void read_header(struct http_message *message, struct span line, struct exchange *traced)
{
	switch (*line.text | 0x20) {
	case 'c':
		if (http_take_header(&line, "content-length"))
			read_length(message, line);
		break;
	case 'e':
		if (http_take_header(&line, "expect"))
			message->expects_continue = span_begins(line, "100-");
		break;
	case 't':
		if (http_take_header(&line, "transfer-encoding")) {
			message->encoded = !ends_with_word(line, "identity");
			message->chunked = ends_with_word(line, "chunked");
		} else if (traced && http_take_header(&line, "traceparent")) {
			http_set_trace_id(traced, line);
		}
		break;
	case 'u':
		if (http_take_header(&line, "upgrade"))
			message->upgrade = ends_with_word(line, "websocket") ? HTTP_UPGRADE_WEBSOCKET
					   : ends_with_word(line, "h2c")     ? HTTP_UPGRADE_H2C
									     : HTTP_UPGRADE_OTHER;
		break;
	default:
		break;
	}
}

bool http_read_headers(struct http_message *message, struct input *input, struct exchange *traced)
{
	struct span line;

	while (message->place == HTTP_HEADERS && next_line(message, input, &line)) {
		if (!line.length)
			return true;
		read_header(message, line, traced);
	}
	return false;
}

bool http_begin_body(struct http_message *message)
{
	message->place = message->chunked ? HTTP_CHUNK_SIZE : HTTP_BODY;
	return message->chunked || (message->has_length && !message->encoded);
}

static void read_chunk_size(struct http_message *message, struct span line)
{
	size_t digits = 0;

	line = span_trimmed(span_take(&line, ';'));
	for (message->owed = 0; digits < line.length && isxdigit((unsigned char)line.text[digits]); digits++) {
		int c = line.text[digits] | 0x20;

		if (message->owed >> 56)
			break;
		message->owed = message->owed << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
	}
	if (!digits || digits < line.length)
		lose_place(message);
	else
		message->place = message->owed ? HTTP_CHUNK : HTTP_TRAILERS;
}

bool http_read_body(struct http_message *message, struct input *input)
{
	struct span line;

	if (message->place == HTTP_BODY)
		return input_skip_owed(input, &message->owed);
	while (message->place != HTTP_LOST) {
		if (message->place == HTTP_CHUNK && input_skip_owed(input, &message->owed))
			message->place = HTTP_CHUNK_END;
		if (message->place == HTTP_CHUNK || !next_line(message, input, &line))
			break;
		if (message->place == HTTP_CHUNK_SIZE)
			read_chunk_size(message, line);
		else if (message->place == HTTP_CHUNK_END)
			message->place = line.length ? HTTP_LOST : HTTP_CHUNK_SIZE;
		else if (!line.length)
			return true;
	}
	return false;
}
