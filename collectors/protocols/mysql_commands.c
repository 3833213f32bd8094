/* Names MySQL's exchanges after their commands, and notes what reply each is owed. */
#include "collectors/protocols/mysql.h"

#include "formats/base/memory.h"

#include <sys/param.h>

#define CLIENT_SSL 0x800
#define NUMBER_BYTES 4
#define LAST_PREPARED "\xff\xff\xff\xff" /* MariaDB's number for it */

void mysql_note_command(struct conversation *conversation, struct mysql *mysql)
{
	if (mysql->streaming)
		return;
	if (mysql->in_command || mysql->uploading) {
		batch_more(conversation);
		return;
	}
	mysql_end_adrift(conversation, mysql);
	batch_command(conversation);
	mysql->in_command = true;
}

static void count_statement(struct exchange *exchange, struct statement statement)
{
	if (exchange && !exchange->commands++)
		sql_name(exchange, statement);
}

static void name_handshake(struct conversation *conversation, const char *action)
{
	struct exchange *exchange = batch_newest(conversation);

	if (exchange && !exchange->commands) {
		sql_name(exchange, (struct statement){.verb = conversation_text(conversation, action)});
		exchange->handshake = true;
	}
}

static struct statement read_text(struct conversation *conversation, const struct mysql *mysql, struct span body,
				  char text[SQL_TEXT_LONGEST])
{
	bool cut = mysql->command.owed || mysql->command.length == MYSQL_FULL_PACKET;

	return sql_read(conversation, &(struct sql_source){body, SQL_MYSQL, mysql->backslash, cut}, text);
}

/* Returns its tag. */
static uint32_t read_prepare(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	char text[SQL_TEXT_LONGEST];
	struct exchange *exchange = batch_newest(conversation);
	struct statement statement = read_text(conversation, mysql, body, text);
	uint32_t tag = MYSQL_PREPARED | ++mysql->preparations << MYSQL_REPLY_BITS;
	struct mysql_unnumbered unnumbered = mysql_unnumbered(tag);
	struct prepared_store *store = conversation_shared(conversation);

	prepared_add(store, &mysql->statements, (struct span){LAST_PREPARED, NUMBER_BYTES}, statement);
	prepared_add(store, &mysql->statements, (struct span){unnumbered.name, sizeof unnumbered.name}, statement);
	statement.verb = conversation_text(conversation, ACTION_PREPARE);
	if (exchange && !exchange->commands)
		sql_name(exchange, statement);
	return tag;
}

/* Returns its tag. */
static uint32_t read_execute(struct conversation *conversation, struct mysql *mysql, struct span number)
{
	char text[SQL_TEXT_LONGEST], name[sizeof "4294967295"];
	struct exchange *exchange = batch_newest(conversation);
	const struct statement *known = prepared_find(&mysql->statements, number);

	if (known) {
		count_statement(exchange, *known);
		return MYSQL_RESULTS;
	}
	if (number.length < NUMBER_BYTES || !memcmp(number.text, LAST_PREPARED, NUMBER_BYTES)) {
		count_statement(exchange,
				(struct statement){conversation_text(conversation, ACTION_EXECUTE), .unseen = true});
		return MYSQL_RESULTS;
	}
	struct span digits = {name, snprintf(name, sizeof name, "%u", mysql_number(number, 0, NUMBER_BYTES))};
	struct sql_label label = sql_label_new(conversation, digits, &mysql->connection);
	bool learns = exchange && !exchange->commands && !mysql->learning;

	count_statement(exchange, sql_label_statement(conversation, &label, NULL, "", text));
	if (!learns)
		return MYSQL_RESULTS;
	mysql->learning = xcalloc(1, sizeof *mysql->learning);
	mysql->learning->label = label;
	memcpy(mysql->learning->number, number.text, NUMBER_BYTES);
	return MYSQL_RESULTS_TO_LEARN;
}

static void read_fetch(struct conversation *conversation, const struct mysql *mysql, struct span number,
		       const char *action)
{
	const struct statement *known = prepared_find(&mysql->statements, number);
	struct statement statement = known ? *known : (struct statement){0};

	statement.verb = conversation_text(conversation, action);
	count_statement(batch_newest(conversation), statement);
}

/* Returns its tag. */
static uint32_t read_command(struct conversation *conversation, struct mysql *mysql,
			     const struct mysql_command_form *form, struct span body)
{
	char text[SQL_TEXT_LONGEST];
	struct exchange *exchange = batch_newest(conversation);
	uint8_t command = *body.text;

	body = span_after(body, 1);
	struct span number = {body.text, MIN(body.length, NUMBER_BYTES)};

	if (command == COM_CHANGE_USER || command == COM_RESET_CONNECTION)
		prepared_clear(conversation_shared(conversation), &mysql->statements);
	mysql->logging_in = command == COM_CHANGE_USER;
	switch (command) {
	case COM_QUERY:
		count_statement(exchange, read_text(conversation, mysql, mysql_query_text(body), text));
		break;
	case COM_STMT_PREPARE:
		return read_prepare(conversation, mysql, body);
	case COM_STMT_EXECUTE:
	case COM_STMT_BULK_EXECUTE:
		return read_execute(conversation, mysql, number);
	case COM_STMT_FETCH:
		read_fetch(conversation, mysql, number, form->action);
		break;
	case COM_STMT_CLOSE:
		prepared_remove(conversation_shared(conversation), &mysql->statements, number);
		/* fall through */
	case COM_STMT_SEND_LONG_DATA:
		sql_name_plainly(conversation, exchange, form->action);
		break;
	case COM_QUIT:
	case COM_CHANGE_USER:
		name_handshake(conversation, form->action);
		break;
	case COM_SEMI_SYNC_ACK:
		mysql->streaming = true;
		batch_end(conversation, EXCHANGE_WITHDRAWN);
		break;
	default:
		count_statement(exchange, (struct statement){.verb = conversation_text(conversation, form->action)});
	}
	return form->reply;
}

/* Returns false if the packet is malformed, or if TLS follows it. */
static bool read_packet(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	const struct mysql_packet *packet = &mysql->command;
	const struct mysql_command_form *form = mysql_form(mysql_number(body, 0, 1), packet->length);
	uint32_t tag = MYSQL_LOGIN;

	/* The sequence numbers within compressed packets are not checked by the server, nor kept by all clients. */
	if (mysql->logging_in || (packet->sequence && !mysql->compression)) {
		bool first = !mysql->logging_in;

		if (first && !mysql_is_login(body))
			return false;
		mysql->logging_in = true;
		name_handshake(conversation, ACTION_LOGIN);
		if (first && packet->length == MYSQL_LOGIN_BYTES && mysql_number(body, 0, 2) & CLIENT_SSL) {
			batch_no_reply(conversation);
			return false;
		}
	} else if (form) {
		tag = read_command(conversation, mysql, form, body);
	} else {
		return false;
	}
	mysql->one_way = tag == MYSQL_NO_REPLY;
	mysql->replies_owed += !mysql->one_way;
	if (!mysql->one_way)
		batch_tag(conversation, tag);
	return true;
}

bool mysql_take_command(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	struct mysql_packet *packet = &mysql->command;
	struct span bytes;

	mysql_note_command(conversation, mysql);
	/* The server reads all of a file before it replies, so the reply shows where the file ended. */
	if (mysql->streaming || mysql->uploading)
		return input_skip(input, input_left(input));
	if (packet->step == MYSQL_AT_HEADER) {
		enum gathered gathered = input_bytes(input, MYSQL_HEADER, &bytes);

		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART;
		mysql_read_header(packet, bytes);
	}
	if (packet->step == MYSQL_AT_BODY) {
		if (input_bytes(input, MIN(packet->owed, SQL_BYTES_READ), &bytes) == GATHERED_PART)
			return true;
		packet->owed -= bytes.length;
		packet->step = MYSQL_IN_BODY;
		if (!read_packet(conversation, mysql, bytes))
			return false;
	}
	if (!input_skip_owed(input, &packet->owed))
		return true;
	packet->step = MYSQL_AT_HEADER;
	mysql->in_command = packet->length == MYSQL_FULL_PACKET;
	if (!mysql->in_command && mysql->one_way)
		batch_no_reply(conversation);
	return true;
}
