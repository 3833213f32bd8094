/* PostgreSQL's protocol 3, as its clients speak it: start-up, simple queries, the extended protocol and COPY. */
#include "collectors/protocols/postgresql.h"

#include "formats/base/memory.h"

#include <sys/param.h>

#define NAMES_BYTES 256 /* holds those of a portal and a statement */
#define ACTION_SYNC "sync"

static const struct span unnamed = {"", 0};

/* Drivers send BEGIN together with a transaction's first statement, which is the better name for the batch. */
static bool may_name(const struct exchange *exchange)
{
	return exchange && (!exchange->commands || (exchange->commands == 1 && !strcmp(exchange->verb, "BEGIN")));
}

static void count_statement(struct exchange *exchange, struct statement statement)
{
	if (may_name(exchange))
		sql_name(exchange, statement);
	if (exchange)
		exchange->commands++;
}

static void name_handshake(struct conversation *conversation, const char *action)
{
	struct exchange *exchange = batch_newest(conversation);

	if (exchange && !exchange->verb) {
		exchange->verb = conversation_text(conversation, action);
		exchange->handshake = true;
	}
}

static void await(struct conversation *conversation, struct postgresql *postgresql, unsigned wait)
{
	if (postgresql->skipping && wait != POSTGRESQL_SYNC) {
		postgresql->command.one_way = true;
		return;
	}
	postgresql->skipping = false;
	postgresql->readies_owed += wait == POSTGRESQL_QUERY || wait == POSTGRESQL_SYNC;
	batch_tag(conversation, wait);
}

static struct statement read_text(struct conversation *conversation, const struct postgresql *postgresql,
				  struct span body, char text[SQL_TEXT_LONGEST])
{
	struct span rest = body;
	struct sql_source source = {span_take(&rest, '\0'), SQL_POSTGRESQL, postgresql->backslash, false};

	source.cut = source.text.length == body.length;
	return sql_read(conversation, &source, text);
}

static void read_parse(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	char text[SQL_TEXT_LONGEST];
	struct exchange *exchange = batch_newest(conversation);
	struct span name = span_take(&body, '\0');
	struct statement statement = read_text(conversation, postgresql, body, text);

	if (!postgresql->skipping)
		prepared_add(conversation_shared(conversation), &postgresql->statements, name, statement);
	statement.verb = conversation_text(conversation, ACTION_PREPARE);
	if (exchange && !exchange->commands && (!exchange->verb || !strcmp(exchange->verb, ACTION_SYNC)))
		sql_name(exchange, statement);
}

/* POSTGRESQL_LEARN if the portal is of the statement that is being learned. */
static unsigned learns(const struct postgresql *postgresql, struct span portal)
{
	const struct postgresql_learning *learning = postgresql->learning;
	size_t length = MIN(portal.length, PREPARED_NAME_BYTES);
	bool same = learning && strlen(learning->portal) == length && !memcmp(learning->portal, portal.text, length);

	return same && !learning->sent ? POSTGRESQL_LEARN : 0;
}

static void read_bind(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	char text[SQL_TEXT_LONGEST];
	struct exchange *exchange = batch_newest(conversation);
	struct span portal = span_take(&body, '\0'), rest = body, name = span_take(&rest, '\0');
	const struct statement *known = postgresql_find_statement(conversation, postgresql, name);
	struct statement statement = {.verb = conversation_text(conversation, ACTION_EXECUTE), .unseen = true};

	if (learns(postgresql, portal))
		postgresql->learning->sent = true;
	if (name.length < body.length && known) {
		statement = *known;
	} else if (name.length < body.length) {
		struct sql_label label = sql_label_new(conversation, name, &postgresql->connection);

		statement = sql_label_statement(conversation, &label, NULL, "", text);
		if (!postgresql->learning && may_name(exchange)) {
			postgresql->learning = xcalloc(1, sizeof *postgresql->learning);
			postgresql->learning->label = label;
			memcpy(postgresql->learning->statement, name.text, MIN(name.length, PREPARED_NAME_BYTES));
			memcpy(postgresql->learning->portal, portal.text, MIN(portal.length, PREPARED_NAME_BYTES));
		}
	}
	/* Its Execute may be out of sight. */
	if (may_name(exchange))
		sql_name(exchange, statement);
	prepared_add(conversation_shared(conversation), &postgresql->portals, portal, statement);
}

static void read_execute(struct conversation *conversation, struct postgresql *postgresql, struct span portal)
{
	const struct statement *known = prepared_find(&postgresql->portals, portal);
	struct statement unknown = {.verb = conversation_text(conversation, ACTION_EXECUTE), .unseen = true};
	unsigned learn = learns(postgresql, portal);

	count_statement(batch_newest(conversation), known ? *known : unknown);
	await(conversation, postgresql, POSTGRESQL_EXECUTE | learn);
	if (learn)
		postgresql->learning->sent = true;
}

static void read_copy(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	struct postgresql_message *message = &postgresql->command;

	if (!postgresql->copy_wait && !postgresql->copy_failed && message->type == 'd')
		postgresql->streaming |= postgresql_is_feedback(body, message->owed + body.length);
	if (postgresql->streaming || postgresql->copy_failed)
		return;
	message->counts = true;
	if (postgresql->copy_begun) {
		batch_more(conversation);
	} else {
		sql_name_plainly(conversation, batch_command(conversation), "COPY data");
		postgresql->copy_wait = postgresql->copy_wait ?: POSTGRESQL_QUERY;
		await(conversation, postgresql, postgresql->copy_wait);
	}
	postgresql->copy_begun = message->type == 'd';
	if (!postgresql->copy_begun)
		postgresql->copy_wait = 0;
}

static bool is_copy(char type)
{
	return type == 'c' || type == 'd' || type == 'f';
}

static void read_message(struct conversation *conversation, struct postgresql *postgresql, struct span body)
{
	char text[SQL_TEXT_LONGEST];
	struct postgresql_message *message = &postgresql->command;
	struct exchange *exchange = batch_newest(conversation);
	struct span rest = span_after(body, 1), name = span_take(&rest, '\0'); /* of a Close or a Describe */
	bool closed = postgresql->closed;

	postgresql->closed = message->type == 'C';
	switch (message->type) {
	case 'Q':
		count_statement(exchange, read_text(conversation, postgresql, body, text));
		return await(conversation, postgresql, POSTGRESQL_QUERY);
	case 'F':
		count_statement(exchange, (struct statement){.verb = conversation_text(conversation, "function call")});
		return await(conversation, postgresql, POSTGRESQL_QUERY);
	case 'P':
		read_parse(conversation, postgresql, body);
		return await(conversation, postgresql, POSTGRESQL_PARSE);
	case 'B':
		read_bind(conversation, postgresql, body);
		return await(conversation, postgresql, POSTGRESQL_BIND);
	case 'E':
		return read_execute(conversation, postgresql, span_take(&body, '\0'));
	case 'p':
		name_handshake(conversation, ACTION_LOGIN);
		return await(conversation, postgresql, POSTGRESQL_LOGIN);
	case 'X':
		message->one_way = true;
		return name_handshake(conversation, ACTION_LOGOUT);
	case 'D':
		await(conversation, postgresql,
		      POSTGRESQL_DESCRIBE | (span_begins(body, "P") ? learns(postgresql, name) : 0));
		break;
	case 'C': /* the server holds its reply back until it is asked for another */
		prepared_remove(conversation_shared(conversation),
				span_begins(body, "S") ? &postgresql->statements : &postgresql->portals, name);
		message->one_way = true;
		break;
	case 'H':
		message->one_way = !closed;
		if (closed)
			await(conversation, postgresql, POSTGRESQL_CLOSE);
		break;
	default:
		await(conversation, postgresql, POSTGRESQL_SYNC);
	}
	sql_name_plainly(conversation, exchange, ACTION_SYNC);
}

static bool read_startup(struct conversation *conversation, struct postgresql *postgresql, struct span header)
{
	uint32_t code = postgresql_number(header, 4);

	if (!postgresql_is_startup(header))
		return false;
	postgresql->command.owed = postgresql_number(header, 0) - POSTGRESQL_STARTUP_HEADER;
	postgresql->command.step = POSTGRESQL_IN_BODY;
	if (code == POSTGRESQL_CANCEL_REQUEST) {
		count_statement(batch_newest(conversation),
				(struct statement){.verb = conversation_text(conversation, "cancel")});
		postgresql->command.one_way = true;
	} else {
		name_handshake(conversation, ACTION_LOGIN);
		await(conversation, postgresql, code >> 16 == 3 ? POSTGRESQL_LOGIN : POSTGRESQL_ENCRYPTION);
	}
	return true;
}

static bool read_header(struct conversation *conversation, struct postgresql *postgresql, struct span header)
{
	struct postgresql_message *message = &postgresql->command;

	if (!message->type)
		return read_startup(conversation, postgresql, header);
	uint32_t length = postgresql_number(header, 1);

	message->owed = length - 4;
	message->step = POSTGRESQL_AT_BODY;
	return length >= 4 && length <= POSTGRESQL_LONGEST_MESSAGE;
}

static bool begin_message(struct conversation *conversation, struct postgresql *postgresql, char type)
{
	if (type && !postgresql_is_command(type))
		return false;
	postgresql->command = (struct postgresql_message){.step = POSTGRESQL_AT_HEADER, .type = type};
	/* During a COPY the server ignores Sync and Flush. */
	if (is_copy(type) || (postgresql->copy_wait && (type == 'S' || type == 'H')))
		return true;
	/* A Flush asks for the rest of a reply, which may have begun before the server reads it. */
	if (type == 'H' && !postgresql->closed && batch_more(conversation))
		return true;
	/* Behind a reply that is adrift, the end of the next could not be told from its own. */
	if (postgresql->reply.step == POSTGRESQL_ADRIFT && (type != 'S' || postgresql->readies_owed))
		return false;
	if (postgresql->streaming)
		postgresql->reply = (struct postgresql_message){0};
	postgresql->streaming = postgresql->copy_failed = postgresql->copy_begun = false;
	postgresql->copy_wait = 0;
	postgresql->command.counts = true;
	batch_command(conversation);
	return true;
}

/* The data of a COPY can do without its headers, since the server's reply shows where it ended. */
static bool go_adrift(struct postgresql *postgresql)
{
	postgresql->command.step = POSTGRESQL_ADRIFT;
	return postgresql->copy_begun || postgresql->copy_failed;
}

static bool take_adrift(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	struct opening opening = {input->seen, input_left(input), .words = conversation_words(conversation)};

	if (postgresql->copy_begun) {
		batch_more(conversation);
	} else if (input->seen.length && !is_copy(*input->seen.text) &&
		   postgresql_recognise(&opening) == RECOGNISED_SURELY) {
		postgresql->command.step = POSTGRESQL_AT_START;
		return true;
	}
	return input_skip(input, input_left(input));
}

static size_t bytes_wanted(char type)
{
	return type == 'Q' || type == 'P' ? SQL_BYTES_READ : is_copy(type) || type == 'p' ? 1 : NAMES_BYTES;
}

static bool take_command(struct conversation *conversation, struct postgresql *postgresql, struct input *input)
{
	struct postgresql_message *message = &postgresql->command;
	struct span bytes;

	if (message->step == POSTGRESQL_ADRIFT)
		return take_adrift(conversation, postgresql, input);
	if (message->step == POSTGRESQL_AT_START) {
		if (input_is_blind(input))
			return go_adrift(postgresql);
		if (!begin_message(conversation, postgresql, *input->seen.text))
			return false;
	} else if (message->counts) {
		batch_more(conversation);
	}
	if (message->step == POSTGRESQL_AT_HEADER) {
		enum gathered gathered =
			input_bytes(input, message->type ? POSTGRESQL_HEADER : POSTGRESQL_STARTUP_HEADER, &bytes);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || go_adrift(postgresql);
		if (!read_header(conversation, postgresql, bytes))
			return false;
	}
	if (message->step == POSTGRESQL_AT_BODY) {
		if (input_bytes(input, MIN(message->owed, bytes_wanted(message->type)), &bytes) == GATHERED_PART)
			return true;
		message->owed -= bytes.length;
		message->step = POSTGRESQL_IN_BODY;
		if (is_copy(message->type))
			read_copy(conversation, postgresql, bytes);
		else if (message->counts)
			read_message(conversation, postgresql, bytes);
	}
	if (input_skip_owed(input, &message->owed)) {
		message->step = POSTGRESQL_AT_START;
		if (message->one_way)
			batch_no_reply(conversation);
	}
	return true;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	return input->sent ? postgresql_take_reply(conversation, state, input)
			   : take_command(conversation, state, input);
}

/* The unnamed statement and portal may be replaced before it has its place again. */
static void forget_place(struct conversation *conversation, void *state)
{
	struct postgresql *postgresql = state;

	prepared_remove(conversation_shared(conversation), &postgresql->statements, unnamed);
	prepared_remove(conversation_shared(conversation), &postgresql->portals, unnamed);
	free(postgresql->learning);
	*postgresql = (struct postgresql){
		.statements = postgresql->statements,
		.portals = postgresql->portals,
		.connection = postgresql->connection,
		.backslash = postgresql->backslash,
	};
}

/* A lost event may have had a change of the setting. */
static bool survive_loss(struct conversation *conversation, void *state)
{
	(void)conversation;
	((struct postgresql *)state)->backslash = SQL_BACKSLASH_UNKNOWN;
	return false;
}

static void clear(struct conversation *conversation, void *state)
{
	struct postgresql *postgresql = state;

	prepared_clear(conversation_shared(conversation), &postgresql->statements);
	prepared_clear(conversation_shared(conversation), &postgresql->portals);
	free(postgresql->learning);
}

const struct protocol protocol_postgresql = {
	.state_size = sizeof(struct postgresql),
	.shared_size = sizeof(struct prepared_store),
	.recognise = postgresql_recognise,
	.take = take,
	.survive_loss = survive_loss,
	.forget_place = forget_place,
	.clear = clear,
};
