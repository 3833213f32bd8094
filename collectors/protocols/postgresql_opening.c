/* Recognises PostgreSQL's protocol from the start of any turn. */
#include "collectors/protocols/postgresql.h"

#include <sys/param.h>

bool postgresql_is_feedback(struct span body, uint64_t length)
{
	return (span_begins(body, "r") && length == 34) || (span_begins(body, "h") && (length == 25 || length == 17));
}

static enum recognition recognise_startup(struct span bytes)
{
	if (bytes.length < POSTGRESQL_STARTUP_HEADER)
		return bytes.length > 1 && bytes.text[1] ? RECOGNISED_NOT : RECOGNISED_NOT_YET;
	if (!postgresql_is_startup(bytes))
		return RECOGNISED_NOT;
	if (postgresql_number(bytes, 4) >> 16 != 3 || memmem(bytes.text, bytes.length, "user", sizeof "user"))
		return RECOGNISED_SURELY;
	return bytes.length < postgresql_number(bytes, 0) ? RECOGNISED_NOT_YET : RECOGNISED_NOT;
}

/* Whether the message is unlikely to be chance. `body` is what is seen of its `length` bytes. */
static bool proves(const struct words *words, char type, struct span body, uint32_t length)
{
	if (type == 'd')
		return postgresql_is_feedback(body, length);
	if (type != 'Q' && type != 'P')
		return false;
	if (type == 'P')
		span_take(&body, '\0');
	struct span rest = body, text = span_take(&rest, '\0');
	struct sql_source source = {text, SQL_POSTGRESQL, .cut = text.length == body.length};

	return (type == 'Q' && !source.cut && text.length + 1 == length) || sql_verb(words, &source);
}

enum recognition postgresql_recognise(const struct opening *opening)
{
	struct span rest = opening->bytes;
	unsigned headers = 0;

	if (!*rest.text)
		return recognise_startup(rest);
	while (rest.length) {
		/* Text in the middle of a message would pass for the header of a huge one. */
		if (!postgresql_is_command(*rest.text) || (rest.length > 1 && (uint8_t)rest.text[1] > 3))
			return RECOGNISED_NOT;
		if (rest.length < POSTGRESQL_HEADER)
			break;
		uint32_t length = postgresql_number(rest, 1);
		char type = *rest.text;

		if (length < 4)
			return RECOGNISED_NOT;
		rest = span_after(rest, POSTGRESQL_HEADER);
		length -= 4;
		if (opening->expected || ++headers > 1 ||
		    proves(opening->words, type, (struct span){rest.text, MIN(rest.length, length)}, length))
			return RECOGNISED_SURELY;
		/* Large parameters, or a long comment, hide what would prove it. */
		if (rest.length >= LONGEST_OPENING - POSTGRESQL_HEADER && length > rest.length && strchr("BPQ", type))
			return RECOGNISED_PERHAPS;
		rest = span_after(rest, length);
	}
	return RECOGNISED_NOT_YET;
}
