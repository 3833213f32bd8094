/* PostgreSQL's protocol 3: start-up, simple queries, and the extended protocol with its prepared statements. */
#include "collectors/actions/protocol.h"

#define HEADER 5
#define LONGEST_STARTUP 10000
#define LONGEST_MESSAGE (1U << 30)

#define CANCEL_REQUEST 80877102
#define SSL_REQUEST 80877103
#define GSS_REQUEST 80877104

struct messages {
	const char *bound;    /* the verb of the latest Bind */
	const char *fallback; /* names a turn that runs nothing */
	bool proven;	      /* one of them is unlikely to be chance */
};

static bool read_startup(struct reading *reading)
{
	if (!reading_shows(reading, 0, 8))
		return false;
	uint32_t length = big_endian(reading->bytes, 4), code = big_endian(reading->bytes + 4, 4);

	if (code == CANCEL_REQUEST && length >= 16 && length <= LONGEST_STARTUP) {
		reading_count(reading, "cancel");
		reading->end = length;
		return true;
	}
	if (((code == SSL_REQUEST || code == GSS_REQUEST) && length == 8) ||
	    (code >> 8 == 0x300 && length > 8 && length <= LONGEST_STARTUP &&
	     memmem(reading->bytes, reading->length, "user", sizeof "user")))
		return reading_is_handshake(reading, ACTION_LOGIN);
	return false;
}

/* Drivers send BEGIN together with a transaction's first statement, which is the better name for the turn. */
static void count_statement(struct reading *reading, const char *verb)
{
	if (reading->action.commands == 1 && !strcmp(reading->action.name, "BEGIN"))
		reading->action.name = verb;
	reading_count(reading, verb);
}

static const char *verb_of(const struct reading *reading, struct span text, struct messages *messages)
{
	const char *verb = words_sql_verb(reading->words, text);

	messages->proven |= verb != NULL;
	return verb ?: ACTION_UNKNOWN_SQL;
}

static void execute(struct reading *reading, struct messages *messages)
{
	messages->proven |= messages->fallback != NULL;
	if (!messages->bound)
		reading->action.limit = LIMIT_UNKNOWN_STATEMENT;
	count_statement(reading, messages->bound ?: ACTION_EXECUTE);
}

static bool read_message(struct reading *reading, char type, struct span body, struct messages *messages)
{
	struct span name;

	switch (type) {
	case 'Q':
		count_statement(reading, verb_of(reading, body, messages));
		return true;
	case 'P':
		name = span_take(&body, '\0');
		statements_add(reading->statements, name, verb_of(reading, body, messages));
		messages->fallback = messages->fallback ?: ACTION_PREPARE;
		return true;
	case 'B':
		span_take(&body, '\0');
		messages->bound = statements_find(reading->statements, span_take(&body, '\0'));
		messages->fallback = messages->bound ?: ACTION_EXECUTE; /* its Execute may be out of sight */
		return true;
	case 'E':
		execute(reading, messages);
		return true;
	case 'C':
		if (span_begins(body, "S")) {
			body = span_after(body, 1);
			statements_close(reading->statements, span_take(&body, '\0'));
		}
		return true;
	case 'F':
		count_statement(reading, "function call");
		return true;
	case 'c':
	case 'd':
	case 'f':
		messages->fallback = "COPY data";
		return true;
	default:
		return type == 'D' || type == 'H' || type == 'S';
	}
}

static bool read_postgresql(struct reading *reading)
{
	struct messages messages = {.proven = reading->expected};

	if (!reading->bytes[0])
		return read_startup(reading);
	while (reading_shows(reading, reading->end, HEADER)) {
		char type = (char)reading->bytes[reading->end];
		uint32_t length = big_endian(reading->bytes + reading->end + 1, 4);

		if (length < 4 || length > LONGEST_MESSAGE)
			break;
		if (!reading->end && type == 'X' && length == 4)
			return reading_is_handshake(reading, ACTION_LOGOUT);
		if (!reading->end && type == 'p' && reading->expected && length + 1 == reading->total)
			return reading_is_handshake(reading, ACTION_LOGIN);
		/* Text in the middle of a message would pass for the head of a huge one. */
		if (length >> 24 && length >= reading->total)
			break;
		if (!read_message(reading, type, reading_span(reading, reading->end + HEADER, length - 4), &messages))
			break;
		reading->end += 1 + length;
	}
	if (!reading->action.commands)
		reading->action.name = messages.fallback ?: "sync";
	return reading->end && messages.proven;
}

const struct protocol postgresql_protocol = {.read = read_postgresql};
