/* Finds where an HTTP/1 message ends. After its first line, a request and a reply are framed alike. */
#pragma once

#include "collectors/protocols/exchange.h"
#include "collectors/protocols/input.h"

enum http_place {
	HTTP_BETWEEN,
	HTTP_FIRST_LINE,
	HTTP_HEADERS,
	HTTP_BODY,
	HTTP_CHUNK_SIZE,
	HTTP_CHUNK,
	HTTP_CHUNK_END,
	HTTP_TRAILERS,
	HTTP_UNTIL_CLOSE,
	HTTP_LOST, /* its framing was malformed, or lay in an unseen middle */
};

enum http_upgrade {
	HTTP_UPGRADE_OTHER,
	HTTP_UPGRADE_WEBSOCKET,
	HTTP_UPGRADE_H2C,
};

struct http_message {
	uint64_t owed;	 /* of its body or chunk */
	uint8_t place;	 /* an http_place */
	uint8_t upgrade; /* an http_upgrade */
	bool in_long_line;
	bool has_length, encoded, chunked, expects_continue;
};

/* Returns whether the headers have ended. `traced` gets the trace id, unless it is NULL. */
bool http_read_headers(struct http_message *message, struct input *input, struct exchange *traced);

/* After the headers. Returns whether they give it a body of known framing. */
bool http_begin_body(struct http_message *message);

/* Returns whether the body has ended. */
bool http_read_body(struct http_message *message, struct input *input);
