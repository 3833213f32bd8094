/* Pairs what a PostgreSQL server sends with the commands that it answers. */
#include "collectors/protocols/postgresql.h"

#include "formats/base/memory.h"

#include <ctype.h>
#include <sys/param.h>

#define BYTES_READ 128	  /* of most messages: an error's severity and code come first */
#define COLUMN_BYTES 18	  /* after a column's name */
#define READY "Z\0\0\0\5" /* and a byte for the state of the transaction */
#define READY_BYTES 6
#define SUSPENDED "s\0\0\0\4"
#define AUTHENTICATION_OK 0
#define AUTHENTICATION_SASL_FINAL 12

static uint32_t oldest_tag(const struct conversation *conversation)
{
	uint32_t tag;

	batch_oldest(conversation, &tag);
	return tag;
}

static enum postgresql_wait oldest_wait(const struct conversation *conversation)
{
	return oldest_tag(conversation) & ~POSTGRESQL_LEARN;
}

static void stop_learning(struct postgresql *postgresql)
{
	free(postgresql->learning);
	postgresql->learning = NULL;
}

static void answer(struct conversation *conversation, struct postgresql *postgresql)
{
	if (oldest_wait(conversation) >= POSTGRESQL_QUERY && postgresql->readies_owed)
		postgresql->readies_owed--;
	if (oldest_tag(conversation) == (POSTGRESQL_EXECUTE | POSTGRESQL_LEARN))
		stop_learning(postgresql);
	batch_reply(conversation);
	batch_answered(conversation);
}

static void answer_if(struct conversation *conversation, struct postgresql *postgresql, enum postgresql_wait wait)
{
	if (oldest_wait(conversation) == wait)
		answer(conversation, postgresql);
}

static void learn_columns(struct postgresql_learning *learning, struct span body)
{
	for (body = span_after(body, 2); body.length; body = span_after(body, COLUMN_BYTES)) {
		struct span name = span_take(&body, '\0');

		if (body.length)
			sql_label_add_clue(&learning->label, name);
	}
}

static bool is_learning(const struct conversation *conversation, const struct postgresql *postgresql)
{
	return postgresql->learning && oldest_tag(conversation) == (POSTGRESQL_EXECUTE | POSTGRESQL_LEARN);
}

static void learn(struct conversation *conversation, struct postgresql *postgresql, struct statement statement)
{
	struct span name = {postgresql->learning->statement, strlen(postgresql->learning->statement)};

	sql_name(batch_oldest(conversation, NULL), statement);
	if (!prepared_find(&postgresql->statements, name))
		prepared_add(conversation_shared(conversation), &postgresql->statements, name, statement);
}

/* `tag` is that of a CommandComplete, such as "UPDATE 1". */
static void learn_verb(struct conversation *conversation, struct postgresql *postgresql, struct span tag)
{
	struct sql_source source = {.text = tag};
	const char *verb = sql_verb(conversation_words(conversation), &source);
	char text[SQL_TEXT_LONGEST];

	if (is_learning(conversation, postgresql))
		learn(conversation, postgresql,
		      sql_label_statement(conversation, &postgresql->learning->label, verb, "returning", text));
}

static void end_copy(struct postgresql *postgresql)
{
	postgresql->copy_wait = 0;
	postgresql->copy_begun = false;
}

static void read_completion(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	if (postgresql->copy_begun) {
		end_copy(postgresql);
		if (postgresql->command.step == POSTGRESQL_ADRIFT)
			postgresql->command.step = POSTGRESQL_AT_START;
	}
	learn_verb(conversation, postgresql, body);
}

static void fail(struct conversation *conversation, struct span code)
{
	/* syntax_error and undefined_column */
	sql_fail(conversation, batch_oldest(conversation, NULL), code,
		 span_begins(code, "42601") || span_begins(code, "42703"));
}

static void read_error(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	struct span code = {"", 0};

	postgresql->reply.ends_reply = oldest_wait(conversation) == POSTGRESQL_LOGIN;
	while (body.length) {
		struct span field = span_take(&body, '\0');

		if (span_begins(field, "C"))
			code = span_after(field, 1);
		if (span_begins(field, "VFATAL") || span_begins(field, "SFATAL") || span_begins(field, "VPANIC"))
			postgresql->reply.ends_reply = true;
	}
	fail(conversation, code);
}

static void end_error(struct conversation *conversation, struct postgresql *postgresql)
{
	postgresql->copy_failed = postgresql->copy_wait;
	end_copy(postgresql);
	/* After a fatal one the server closes the connection. */
	if (postgresql->reply.ends_reply) {
		batch_end(conversation, EXCHANGE_ANSWERED);
	} else if (oldest_wait(conversation) && oldest_wait(conversation) < POSTGRESQL_QUERY) {
		while (oldest_wait(conversation) && oldest_wait(conversation) != POSTGRESQL_SYNC)
			answer(conversation, postgresql);
		postgresql->skipping = !oldest_wait(conversation);
	}
}

static void end_ready(struct conversation *conversation, struct postgresql *postgresql)
{
	postgresql->skipping = false;
	if (oldest_wait(conversation) == POSTGRESQL_LOGIN) {
		answer(conversation, postgresql);
	} else if (postgresql->readies_owed) {
		while (oldest_wait(conversation) && oldest_wait(conversation) < POSTGRESQL_QUERY)
			answer(conversation, postgresql);
		answer(conversation, postgresql);
	}
	if (!batch_newest(conversation))
		stop_learning(postgresql);
}

/* Portals end with their transaction. One is left, to spare the next query a new table. */
static void read_ready(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	if (span_begins(body, "I") && map_count(&postgresql->portals.by_name) > 1 && postgresql->readies_owed == 1 &&
	    batch_oldest(conversation, NULL) == batch_newest(conversation))
		prepared_clear(conversation_shared(conversation), &postgresql->portals);
}

static void read_parameter(struct postgresql *postgresql, struct span body)
{
	if (span_begins(span_take(&body, '\0'), "standard_conforming_strings"))
		postgresql->backslash = span_begins(body, "on") ? SQL_BACKSLASH_PLAIN : SQL_BACKSLASH_ESCAPES;
}

static void read_body(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	struct postgresql_message *message = &postgresql->reply;

	if (message->type == 'S')
		read_parameter(postgresql, body);
	if (!message->counts)
		return;
	if (message->type == 'C')
		read_completion(conversation, postgresql, body);
	else if (message->type == 'I' && is_learning(conversation, postgresql))
		learn(conversation, postgresql,
		      (struct statement){.verb = conversation_text(conversation, ACTION_EMPTY)});
	else if (message->type == 'E')
		read_error(conversation, postgresql, body);
	else if (message->type == 'Z')
		read_ready(conversation, postgresql, body);
	else if (message->type == 'T' && postgresql->learning && oldest_tag(conversation) & POSTGRESQL_LEARN)
		learn_columns(postgresql->learning, body);
	else if (message->type == 'R' && body.length >= 4)
		message->ends_reply = postgresql_number(body, 0) != AUTHENTICATION_OK &&
				      postgresql_number(body, 0) != AUTHENTICATION_SASL_FINAL;
}

/* It is the client's turn, and its data is an exchange of its own. */
static void begin_copy(struct conversation *conversation, struct postgresql *postgresql)
{
	postgresql->copy_wait = oldest_wait(conversation) == POSTGRESQL_EXECUTE ? POSTGRESQL_EXECUTE : POSTGRESQL_QUERY;
	answer(conversation, postgresql);
	while (oldest_wait(conversation) == POSTGRESQL_SYNC)
		answer(conversation, postgresql);
}

static void end_message(struct conversation *conversation, struct postgresql *postgresql)
{
	switch (postgresql->reply.type) {
	case '1':
		return answer_if(conversation, postgresql, POSTGRESQL_PARSE);
	case '2':
		return answer_if(conversation, postgresql, POSTGRESQL_BIND);
	case '3':
		return answer_if(conversation, postgresql, POSTGRESQL_CLOSE);
	case 'T':
	case 'n':
		return answer_if(conversation, postgresql, POSTGRESQL_DESCRIBE);
	case 'C':
	case 'I':
	case 's':
		return answer_if(conversation, postgresql, POSTGRESQL_EXECUTE);
	case 'R':
		if (postgresql->reply.ends_reply)
			answer_if(conversation, postgresql, POSTGRESQL_LOGIN);
		return;
	case 'E':
		return end_error(conversation, postgresql);
	case 'G':
		return begin_copy(conversation, postgresql);
	case 'W':
		postgresql->streaming = true;
		return answer(conversation, postgresql);
	case 'Z':
		return end_ready(conversation, postgresql);
	default:
		return;
	}
}

/* A reply whose headers went unseen. The server sends its last message at once, so that ends a write. */

static void remember(struct postgresql *postgresql, struct span bytes)
{
	size_t added = MIN(bytes.length, sizeof postgresql->last);
	size_t kept = MIN(postgresql->last_length, sizeof postgresql->last - added);

	memmove(postgresql->last, postgresql->last + postgresql->last_length - kept, kept);
	if (added)
		memcpy(postgresql->last + kept, bytes.text + bytes.length - added, added);
	postgresql->last_length = kept + added;
}

/* An error ends with the name of the routine that raised it. */
static bool ends_like_error(struct span bytes)
{
	if (bytes.length < 4 || bytes.text[bytes.length - 1] || bytes.text[bytes.length - 2])
		return false;
	size_t start = bytes.length - 2;

	while (start && (isalnum((unsigned char)bytes.text[start - 1]) || bytes.text[start - 1] == '_'))
		start--;
	return start > 1 && bytes.text[start] == 'R' && !bytes.text[start - 1] &&
	       isdigit((unsigned char)bytes.text[start - 2]);
}

static void find_error_code(struct conversation *conversation, struct span bytes)
{
	static const char before[] = "\0VERROR\0C";
	const char *found = memmem(bytes.text, bytes.length, before, sizeof before - 1);

	if (!found)
		return;
	bytes = span_after(bytes, found - bytes.text + sizeof before - 1);
	fail(conversation, span_take(&bytes, '\0'));
}

/* The tag of the CommandComplete that the bytes end with, or nothing. */
static struct span last_tag(struct span bytes)
{
	for (; bytes.length > POSTGRESQL_HEADER; bytes = span_after(bytes, 1))
		if (*bytes.text == 'C' && postgresql_number(bytes, 1) == bytes.length - 1)
			return span_after(bytes, POSTGRESQL_HEADER);
	return (struct span){"", 0};
}

static bool ends_with(struct span bytes, const char *end, size_t length)
{
	return bytes.length >= length && !memcmp(bytes.text + bytes.length - length, end, length);
}

static bool take_adrift(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	struct exchange *exchange = batch_reply(conversation);

	if (input->unseen)
		postgresql->last_length = 0;
	else
		remember(postgresql, input->seen);
	remember(postgresql, input->tail);
	struct span last = {postgresql->last, postgresql->last_length};

	if (!exchange || (input->unseen && last.length < READY_BYTES))
		return false;
	bool ready = last.length >= READY_BYTES && isupper((unsigned char)last.text[last.length - 1]) &&
		     ends_with((struct span){last.text, last.length - 1}, READY, READY_BYTES - 1);

	last.length -= ready ? READY_BYTES : 0;
	if (ends_like_error(last)) {
		find_error_code(conversation, input->seen);
		exchange->failed |= ready; /* else it may be a notice */
	}
	input_skip(input, input_left(input));
	struct span tag = last_tag(last);
	bool flushed = !postgresql->readies_owed && (tag.length || ends_with(last, SUSPENDED, POSTGRESQL_HEADER));

	if (!ready && !flushed)
		return true;
	if (exchange->commands == 1 && tag.length)
		learn_verb(conversation, postgresql, tag);
	postgresql->reply.step = POSTGRESQL_AT_START;
	if (ready)
		end_ready(conversation, postgresql);
	while (flushed && oldest_wait(conversation))
		answer(conversation, postgresql);
	return true;
}

/* It can do so only if one message will end the reply: a ReadyForQuery, or the end of the only Execute. */
static bool go_adrift(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	const struct exchange *exchange = batch_oldest(conversation, NULL);

	postgresql->reply.step = POSTGRESQL_ADRIFT;
	postgresql->last_length = 0;
	if (!exchange || exchange != batch_newest(conversation) || postgresql->readies_owed > 1)
		return false;
	return (postgresql->readies_owed || exchange->commands == 1) && take_adrift(conversation, postgresql, input);
}

/* Returns false if encryption follows. */
static bool take_encryption(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	bool refused = *input->seen.text == 'N';

	input_skip(input, 1);
	answer(conversation, postgresql);
	return refused;
}

static size_t bytes_wanted(const struct postgresql *postgresql)
{
	char type = postgresql->reply.type;

	return type == 'T' && postgresql->learning ? SQL_BYTES_READ / 2 : strchr("CERSZ", type) ? BYTES_READ : 0;
}

bool postgresql_take_reply(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	struct postgresql_message *message = &postgresql->reply;
	struct span bytes;

	if (postgresql->streaming)
		return input_skip(input, input_left(input));
	if (message->step == POSTGRESQL_ADRIFT)
		return take_adrift(conversation, postgresql, input);
	if (message->step == POSTGRESQL_AT_START) {
		if (input_is_blind(input))
			return go_adrift(conversation, postgresql, input);
		char type = *input->seen.text;

		if (oldest_wait(conversation) == POSTGRESQL_ENCRYPTION && type != 'E')
			return take_encryption(conversation, postgresql, input);
		if (!type || !strchr("DCZT123AEGHIKNRSVWcdnstv", type))
			return false;
		/* A notification answers nothing. */
		*message =
			(struct postgresql_message){.step = POSTGRESQL_AT_HEADER, .type = type, .counts = type != 'A'};
	}
	message->counts = message->counts && batch_reply(conversation);
	if (message->step == POSTGRESQL_AT_HEADER) {
		enum gathered gathered = input_bytes(input, POSTGRESQL_HEADER, &bytes);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || go_adrift(conversation, postgresql, input);
		message->owed = postgresql_number(bytes, 1) - 4U;
		message->step = POSTGRESQL_AT_BODY;
		if (message->owed > POSTGRESQL_LONGEST_MESSAGE)
			return false;
	}
	if (message->step == POSTGRESQL_AT_BODY) {
		if (input_bytes(input, MIN(message->owed, bytes_wanted(postgresql)), &bytes) == GATHERED_PART)
			return true;
		message->owed -= bytes.length;
		message->step = POSTGRESQL_IN_BODY;
		read_body(conversation, postgresql, bytes);
	}
	if (input_skip_owed(input, &message->owed)) {
		message->step = POSTGRESQL_AT_START;
		if (message->counts)
			end_message(conversation, postgresql);
		else if (message->type == 'Z')
			postgresql->skipping = false;
	}
	return true;
}
