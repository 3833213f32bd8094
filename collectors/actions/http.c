/* HTTP/1: a request is named by its method and its path. */
#include "collectors/actions/http_path.h"
#include "collectors/actions/protocol.h"

#include <ctype.h>

#define CONTINUE_SUFFIX " (100-continue)"
#define LIMIT_CONTINUE                                                                                                 \
	"a request that waits for \"100 Continue\" is two turns; the first, which holds its head, is marked"           \
	" \"(100-continue)\""

struct request {
	const char *method;
	struct span target;
	bool whole_target, chunked, expects_continue;
	uint64_t body_length;
};

/* Reads the line at `offset`, which may go on out of sight. */
static bool read_request_line(const struct reading *reading, uint64_t *offset, struct request *request)
{
	struct span line;
	bool whole = reading_line(reading, offset, &line);

	if (!whole) {
		line = reading_span(reading, *offset, UINT64_MAX);
		*offset = reading->length;
	}
	struct span method = span_take(&line, ' ');
	*request = (struct request){.method = words_find(reading->words, WORDS_HTTP, method)};
	if (!request->method || !isupper((unsigned char)*method.text))
		return false;
	request->target = span_take(&line, ' ');
	request->whole_target = line.length > 0;
	if (whole)
		return span_begins(line, "HTTP/1.");
	return span_begins(request->target, "/") && reading->length < reading->total;
}

/* If `line` is the header `name`, leaves its value in it. */
static bool take_header(struct span *line, const char *name)
{
	size_t length = strlen(name);

	if (line->length <= length || line->text[length] != ':' || strncasecmp(line->text, name, length) != 0)
		return false;
	*line = span_after(*line, length + 1);
	while (line->length && isblank((unsigned char)*line->text))
		*line = span_after(*line, 1);
	return true;
}

/* Returns whether the end of the head is in sight. */
static bool read_headers(const struct reading *reading, uint64_t *offset, struct request *request)
{
	struct span line;

	while (reading_line(reading, offset, &line)) {
		if (!line.length)
			return true;
		if (take_header(&line, "content-length")) {
			if (!span_number(span_take(&line, ' '), &request->body_length))
				return false;
		} else if (take_header(&line, "transfer-encoding")) {
			request->chunked = true;
		} else if (take_header(&line, "expect")) {
			request->expects_continue = span_begins(line, "100-");
		}
	}
	return false;
}

/* Returns whether the end of the body is in sight. */
static bool skip_chunks(const struct reading *reading, uint64_t *offset)
{
	struct span line;

	while (reading_line(reading, offset, &line) && line.length && isxdigit((unsigned char)*line.text)) {
		uint64_t size = strtoull(line.text, NULL, 16); /* the line's LF stops it at the latest */

		if (!size)
			return read_headers(reading, offset, &(struct request){0});
		if (size > reading->length)
			break;
		*offset += size + 2;
	}
	return false;
}

static const char *name_request(const struct reading *reading, const struct request *request, const char *suffix)
{
	char name[sizeof "MKCALENDAR " + HTTP_PATH_SIZE + sizeof CONTINUE_SUFFIX];

	/* The targets of "CONNECT host:port" and "OPTIONS *" are no paths. */
	if (!span_begins(request->target, "/") && !span_begins(request->target, "http://") &&
	    !span_begins(request->target, "https://"))
		return request->method;
	char *path = stpcpy(stpcpy(name, request->method), " ");
	http_fold_path(request->target, request->whole_target, path);
	stpcpy(path + strlen(path), suffix);
	return actions_admit(reading->actions, name);
}

/* Returns whether its end is known, so that another may follow. */
static bool read_request(struct reading *reading)
{
	uint64_t offset = reading->end;
	struct request request;

	if (span_begins(reading_span(reading, offset, 2), "\r\n"))
		offset += 2;
	if (!read_request_line(reading, &offset, &request))
		return false;
	if (!reading->action.commands++)
		reading->action.name = name_request(reading, &request, "");
	if (!read_headers(reading, &offset, &request))
		return false;
	if (request.expects_continue && (request.chunked || request.body_length) && offset == reading->total &&
	    reading->action.commands == 1) {
		reading->after.continued = reading->action.name;
		reading_is_handshake(reading, name_request(reading, &request, CONTINUE_SUFFIX));
		reading->action.limit = LIMIT_CONTINUE;
	}
	if (request.chunked && !skip_chunks(reading, &offset))
		return false;
	reading->end = offset + (request.chunked ? 0 : request.body_length);
	return true;
}

static bool read_http(struct reading *reading)
{
	while (reading->end < reading->length && read_request(reading))
		;
	return reading->action.name;
}

const struct protocol http_protocol = {.read = read_http};
