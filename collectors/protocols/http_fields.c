/* Checks the fields of an HTTP message that may become part of an exchange. */
#include "collectors/protocols/http_fields.h"

#include "formats/base/memory.h"

#include <ctype.h>

#define LONGEST_PATH 512
#define CUT_SEGMENT "..."

#define SPAN(literal)                                                                                                  \
	{                                                                                                              \
		literal, sizeof(literal) - 1                                                                           \
	}

static const struct span common_methods[] = {
	SPAN("GET"),	  SPAN("POST"),	     SPAN("PUT"),	 SPAN("DELETE"),   SPAN("HEAD"),   SPAN("OPTIONS"),
	SPAN("PATCH"),	  SPAN("CONNECT"),   SPAN("TRACE"),	 SPAN("QUERY"),	   SPAN("PURGE"),  SPAN("COPY"),
	SPAN("MOVE"),	  SPAN("LOCK"),	     SPAN("UNLOCK"),	 SPAN("MKCOL"),	   SPAN("REPORT"), SPAN("SEARCH"),
	SPAN("PROPFIND"), SPAN("PROPPATCH"), SPAN("MKCALENDAR"), SPAN("M-SEARCH"),
};

#define TEN(prefix)                                                                                                    \
	prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", prefix "8",    \
		prefix "9"
#define HUNDRED(digit)                                                                                                 \
	TEN(digit "0"), TEN(digit "1"), TEN(digit "2"), TEN(digit "3"), TEN(digit "4"), TEN(digit "5"),                \
		TEN(digit "6"), TEN(digit "7"), TEN(digit "8"), TEN(digit "9")

static const char codes_from_100[900][4] = {
	HUNDRED("1"), HUNDRED("2"), HUNDRED("3"), HUNDRED("4"), HUNDRED("5"),
	HUNDRED("6"), HUNDRED("7"), HUNDRED("8"), HUNDRED("9"),
};

size_t http_token_length(struct span text)
{
	size_t length = 0;

	for (; length < text.length; length++) {
		char c = text.text[length];

		if (c <= ' ' || !((c >= 'A' && c <= 'Z') || isalnum((unsigned char)c) || strchr("!#$%&'*+-.^_`|~", c)))
			break;
	}
	return length;
}

static const char *common_method(struct span method)
{
	for (size_t i = 0; i < ARRAY_SIZE(common_methods); i++)
		if (method.length == common_methods[i].length &&
		    !memcmp(method.text, common_methods[i].text, method.length))
			return common_methods[i].text;
	return NULL;
}

bool http_is_common_method(struct span method)
{
	return common_method(method);
}

bool http_is_damaged_method(struct span method)
{
	if (common_method(method))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(common_methods); i++) {
		struct span common = common_methods[i];
		size_t shorter = method.length < common.length ? method.length : common.length;

		if (!memcmp(method.text + method.length - shorter, common.text + common.length - shorter, shorter))
			return true;
	}
	return false;
}

const char *http_method(struct conversation *conversation, struct span method)
{
	const char *common = common_method(method);

	if (common)
		return conversation_text(conversation, common);
	if (!method.length || method.length > LONGEST_METHOD || http_token_length(method) < method.length)
		return NULL;
	return conversation_intern(conversation, TEXT_VERB, method) ?: conversation_text(conversation, "other method");
}

/* The length of "scheme://", or 0. */
static size_t scheme_length(struct span target)
{
	size_t length = 0;

	while (length < target.length && isalpha((unsigned char)target.text[length]))
		length++;
	return length && span_begins(span_after(target, length), "://") ? length + 3 : 0;
}

bool http_target_has_path(struct span target)
{
	return span_begins(target, "/") || scheme_length(target);
}

char *http_path(struct span target, bool whole)
{
	size_t start = 0, end = 0;

	if (!http_target_has_path(target))
		return NULL;
	while (end < target.length && target.text[end] != '?' && target.text[end] != '#' && target.text[end])
		end++;
	whole |= end < target.length;
	if (*target.text != '/')
		for (start = scheme_length(target); start < end && target.text[start] != '/';)
			start++;
	struct span path = start < end ? (struct span){target.text + start, end - start} : (struct span){"/", 1};

	if (whole && path.length <= LONGEST_PATH)
		return xstrndup(path.text, path.length);
	const char *slash = memrchr(path.text, '/', path.length < LONGEST_PATH ? path.length : LONGEST_PATH);

	return xasprintf("%.*s/" CUT_SEGMENT, (int)(slash - path.text), path.text);
}

unsigned http_status_code(struct span text)
{
	uint64_t code;

	if (text.length < 3 || (text.length > 3 && text.text[3] != ' ') ||
	    !span_number((struct span){text.text, 3}, &code))
		return 0;
	return code >= 100 ? code : 0;
}

void http_set_status(struct conversation *conversation, struct exchange *exchange, unsigned code)
{
	bool failed = code / 100 == 5;

	if (!exchange->status || (failed && !exchange->failed))
		exchange->status = conversation_text(conversation, codes_from_100[code - 100]);
	exchange->failed |= failed;
}

static bool read_hex(const char *text, size_t count, uint8_t *out)
{
	for (size_t i = 0; i < 2 * count; i++) {
		int c = tolower((unsigned char)text[i]);

		if (!isxdigit(c))
			return false;
		out[i / 2] = (i % 2 ? out[i / 2] << 4 : 0) | (c <= '9' ? c - '0' : c - 'a' + 10);
	}
	return true;
}

/* It is a version, the trace id, the parent's id and flags: 2, 32, 16 and 2 digits, with dashes between. */
void http_set_trace_id(struct exchange *exchange, struct span traceparent)
{
	const char *text = traceparent.text;
	uint8_t version, id[TRACE_ID_BYTES], rest[8];

	if (traceparent.length < 55 || text[2] != '-' || text[35] != '-' || text[52] != '-' ||
	    !read_hex(text, 1, &version) || version == 0xff || !read_hex(text + 3, sizeof id, id) ||
	    !read_hex(text + 36, 8, rest) || !read_hex(text + 53, 1, rest))
		return;
	if (traceparent.length == 55 || (version && text[55] == '-'))
		memcpy(exchange->trace_id, id, sizeof id);
}
