/* What HTTP/1, HTTP/2 and FastCGI say alike about a request: its method, path, status and trace id. */
#pragma once

#include "collectors/protocols/protocol.h"

#define LONGEST_METHOD 32

/* How many of the first bytes may be part of a token. */
size_t http_token_length(struct span text);

bool http_is_common_method(struct span method);

/* Whether it could be what a cut in the stream made of a common method, as "ET" and "xyzGET" could. */
bool http_is_damaged_method(struct span method);

/* The verb, or NULL if the method is no token. */
const char *http_method(struct conversation *conversation, struct span method);

/* Whether it is a path, or a URL that has one. */
bool http_target_has_path(struct span target);

/*
 * The target's path, from malloc, or NULL if it has none. A path that is too long, or that may go on because `whole` is
 * false, has "..." in place of its last segment.
 */
char *http_path(struct span target, bool whole);

/* The three digits that begin the text, or 0. */
unsigned http_status_code(struct span text);

/* Notes a final status. A batch has that of its first failure, or else of its first reply. */
void http_set_status(struct conversation *conversation, struct exchange *exchange, unsigned code);

/* Keeps the trace id of a W3C traceparent, if it is valid. */
void http_set_trace_id(struct exchange *exchange, struct span traceparent);

/* Whether `line` is the header `name`, which is in lower case. If so, it leaves only the value in `line`. */
static inline bool http_take_header(struct span *line, const char *name)
{
	size_t length = strlen(name);

	if (line->length <= length || line->text[length] != ':' || strncasecmp(line->text, name, length) != 0)
		return false;
	*line = span_trimmed(span_after(*line, length + 1));
	return true;
}
