/* Finds where each of MySQL's replies ends, and takes from it the outcome and a prepared statement's number. */
#include "collectors/protocols/mysql.h"

#include <stdlib.h>
#include <sys/param.h>

#define LIMIT_END_UNSEEN                                                                                               \
	"where the last packet of a long MySQL reply could not be seen, its request ends with the server's last "      \
	"write, and is not known to have failed or not"

#define BYTES_READ 40
#define DEFINITION_BYTES_READ 400 /* reaches the name of a column's table */

/* The first bytes of packets. */
#define OK 0x00
#define MORE_LOGIN 0x01
#define SEND_FILE 0xfb
#define END 0xfe
#define ERROR 0xff

/* With CLIENT_DEPRECATE_EOF none follows the definitions, and that after the rows is a longer one, like an OK. */
#define OLD_END_LENGTH 5

#define MORE_RESULTS 0x0008
#define CURSOR_EXISTS 0x0040
#define NO_BACKSLASH_ESCAPES 0x0200

#define ER_BAD_FIELD_ERROR 1054
#define ER_PARSE_ERROR 1064
#define PROGRESS_REPORT 0xffff /* MariaDB's, in the form of an error */

enum part {
	AT_FIRST,
	IN_COLUMNS,
	AFTER_COLUMNS,
	IN_ROWS,
	IN_PREPARED
};

static uint32_t oldest_tag(const struct conversation *conversation)
{
	uint32_t tag;

	batch_oldest(conversation, &tag);
	return tag;
}

static enum mysql_reply oldest_reply(const struct conversation *conversation)
{
	return oldest_tag(conversation) & ((1U << MYSQL_REPLY_BITS) - 1);
}

static bool is_learning(const struct conversation *conversation, const struct mysql *mysql)
{
	return mysql->learning && oldest_reply(conversation) == MYSQL_RESULTS_TO_LEARN;
}

static void stop_learning(const struct conversation *conversation, struct mysql *mysql)
{
	if (is_learning(conversation, mysql)) {
		free(mysql->learning);
		mysql->learning = NULL;
	}
}

static void learn(struct conversation *conversation, struct mysql *mysql, const char *verb)
{
	char text[SQL_TEXT_LONGEST];

	if (!is_learning(conversation, mysql))
		return;
	struct statement statement = sql_label_statement(conversation, &mysql->learning->label, verb, "from", text);

	sql_name(batch_oldest(conversation, NULL), statement);
	prepared_add(conversation_shared(conversation), &mysql->statements,
		     (struct span){mysql->learning->number, sizeof mysql->learning->number}, statement);
	stop_learning(conversation, mysql);
}

static void answer(struct conversation *conversation, struct mysql *mysql)
{
	stop_learning(conversation, mysql);
	mysql->replies_owed -= mysql->replies_owed > 0;
	mysql->part_of_reply = AT_FIRST;
	mysql->reply_ends = false;
	batch_answered(conversation);
}

/* `number` is empty if the preparation failed. */
static void number_statement(struct conversation *conversation, struct mysql *mysql, struct span number)
{
	struct prepared_store *store = conversation_shared(conversation);
	struct mysql_unnumbered unnumbered = mysql_unnumbered(oldest_tag(conversation));
	struct span name = {unnumbered.name, sizeof unnumbered.name};
	const struct statement *statement = prepared_find(&mysql->statements, name);

	if (statement && number.length)
		prepared_add(store, &mysql->statements, number, *statement);
	prepared_remove(store, &mysql->statements, name);
}

static void read_error(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	uint32_t code = mysql_number(body, 1, 2);
	struct span state = span_after(body, 4);

	if (code == PROGRESS_REPORT)
		return;
	state.length = mysql_number(body, 3, 1) == '#' ? MIN(state.length, 5) : 0;
	sql_fail(conversation, batch_oldest(conversation, NULL), state,
		 code == ER_PARSE_ERROR || code == ER_BAD_FIELD_ERROR);
	if (oldest_reply(conversation) == MYSQL_PREPARED)
		number_statement(conversation, mysql, (struct span){"", 0});
	mysql->logging_in = mysql->uploading = false;
	mysql->reply_ends = true;
}

/* The server's flags, from a packet that begins with OK or END. */
static uint32_t read_flags(struct mysql *mysql, struct span body)
{
	struct span rest = span_after(body, 1);

	if (mysql->reply.length == OLD_END_LENGTH) {
		rest = span_after(rest, 2);
	} else {
		mysql_take_integer(&rest);
		mysql_take_integer(&rest);
	}
	uint32_t flags = mysql_number(rest, 0, 2);

	if (rest.length >= 2)
		mysql->backslash = flags & NO_BACKSLASH_ESCAPES ? SQL_BACKSLASH_PLAIN : SQL_BACKSLASH_ESCAPES;
	return flags;
}

static void end_result(struct mysql *mysql, struct span body)
{
	mysql->reply_ends = !(read_flags(mysql, body) & MORE_RESULTS);
	mysql->part_of_reply = AT_FIRST;
	mysql->uploading = false;
}

static void read_row(struct mysql *mysql, struct span body)
{
	bool ends = mysql_number(body, 0, 1) == END && mysql->reply.length < MYSQL_FULL_PACKET;
	bool ends_columns = ends && mysql->part_of_reply == AFTER_COLUMNS && mysql->reply.length == OLD_END_LENGTH;

	mysql->part_of_reply = IN_ROWS;
	if (ends_columns)
		mysql->reply_ends = read_flags(mysql, body) & CURSOR_EXISTS;
	else if (ends)
		end_result(mysql, body);
}

static void read_definition(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	if (mysql_number(body, 0, 1) == END)
		return;
	/* A column's own name may be a literal, but that of its table is not. */
	if (is_learning(conversation, mysql)) {
		for (unsigned catalog_schema_and_alias = 3; catalog_schema_and_alias--;)
			mysql_take_string(&body);
		sql_label_add_clue(&mysql->learning->label, mysql_take_string(&body));
	}
	if (--mysql->definitions_owed)
		return;
	learn(conversation, mysql, NULL);
	mysql->reply_ends = mysql->part_of_reply == IN_PREPARED;
	mysql->part_of_reply = AFTER_COLUMNS;
}

static bool read_prepared(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	if (body.length < 9 || *body.text != OK)
		return false;
	number_statement(conversation, mysql, (struct span){body.text + 1, 4});
	/* MySQL's optional metadata leaves the definitions out. */
	bool left_out = body.length == 13 && !body.text[12];

	mysql->definitions_owed = left_out ? 0 : mysql_number(body, 5, 2) + mysql_number(body, 7, 2);
	mysql->part_of_reply = IN_PREPARED;
	mysql->reply_ends = !mysql->definitions_owed;
	return true;
}

static bool read_result(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	uint32_t first = mysql_number(body, 0, 1);

	if (first == OK || first == END) {
		learn(conversation, mysql, memmem(body.text, body.length, "Rows matched", 12) ? "UPDATE" : NULL);
		end_result(mysql, body);
		return body.length;
	}
	mysql->uploading = first == SEND_FILE;
	if (mysql->uploading)
		return true;
	mysql->definitions_owed = mysql_take_integer(&body);
	/* A byte after the count of columns says whether their definitions follow. */
	if (!mysql->definitions_owed || body.length > 1)
		return false;
	mysql->part_of_reply = body.length && !*body.text ? AFTER_COLUMNS : IN_COLUMNS;
	if (mysql->part_of_reply == AFTER_COLUMNS)
		learn(conversation, mysql, NULL);
	return true;
}

static bool read_first(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	switch (oldest_reply(conversation)) {
	case MYSQL_PREPARED:
		return read_prepared(conversation, mysql, body);
	case MYSQL_ROWS:
		read_row(mysql, body);
		return true;
	case MYSQL_LOGIN:
		mysql->logging_in = !body.length || *body.text != OK;
		if (!mysql->logging_in)
			read_flags(mysql, body);
		/* When caching_sha2_password knows the password already, it says so before the OK. */
		mysql->reply_ends = body.length != 2 || *body.text != MORE_LOGIN || body.text[1] != 3;
		return true;
	case MYSQL_STREAM:
	case MYSQL_ONE_PACKET:
		mysql->reply_ends = true;
		return true;
	default:
		return read_result(conversation, mysql, body);
	}
}

static bool read_packet(struct conversation *conversation, struct mysql *mysql, struct span body)
{
	uint32_t first = mysql_number(body, 0, 1);
	bool ends_prepared = first == END && mysql->reply.length == OLD_END_LENGTH && mysql->reply.sequence > 2;

	/* The reply to a preparation is taken to end with its last definition, whether or not an END follows. */
	if (!batch_oldest(conversation, NULL) ||
	    (mysql->part_of_reply == AT_FIRST && ends_prepared && mysql->just_prepared))
		return true;
	mysql->just_prepared = oldest_reply(conversation) == MYSQL_PREPARED;
	if (first == ERROR)
		read_error(conversation, mysql, body);
	else if (mysql->part_of_reply == AT_FIRST)
		return read_first(conversation, mysql, body);
	else if (mysql->part_of_reply == IN_COLUMNS || mysql->part_of_reply == IN_PREPARED)
		read_definition(conversation, mysql, body);
	else
		read_row(mysql, body);
	return true;
}

/* A reply whose headers went unseen. Its last packet ends a write. */

static bool is_last_of_rows(struct span packet)
{
	uint32_t length = mysql_number(packet, 0, 3), first = mysql_number(packet, MYSQL_HEADER, 1);

	if (first == END)
		return length == OLD_END_LENGTH || (length >= 7 && !mysql_number(packet, MYSQL_HEADER + 1, 2));
	return first == ERROR && length >= 9 && mysql_number(packet, MYSQL_HEADER + 3, 1) == '#';
}

static bool are_whole_packets(struct span bytes)
{
	while (bytes.length > MYSQL_HEADER && MYSQL_HEADER + mysql_number(bytes, 0, 3) <= bytes.length)
		bytes = span_after(bytes, MYSQL_HEADER + mysql_number(bytes, 0, 3));
	return !bytes.length;
}

static bool take_adrift(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	const size_t longest_error = 600;
	struct exchange *exchange = batch_reply(conversation);

	if (!exchange || (input->unseen && !input->tail.length))
		return false;
	if (input->unseen)
		input_skip(input, input->seen.length + input->unseen);
	for (size_t back = 1; back <= MIN(input->seen.length, longest_error); back++) {
		struct span rest = span_after(input->seen, input->seen.length - back);

		if (is_last_of_rows(rest) && are_whole_packets(rest)) {
			input_skip(input, input->seen.length - back);
			mysql->reply = (struct mysql_packet){0};
			mysql->part_of_reply = IN_ROWS;
			return true;
		}
	}
	input_skip(input, input_left(input));
	return true;
}

static bool go_adrift(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	learn(conversation, mysql, NULL);
	mysql->reply.step = MYSQL_ADRIFT;
	return mysql->replies_owed == 1 && oldest_reply(conversation) != MYSQL_PREPARED &&
	       take_adrift(conversation, mysql, input);
}

void mysql_end_adrift(struct conversation *conversation, struct mysql *mysql)
{
	struct exchange *exchange = batch_oldest(conversation, NULL);

	if (mysql->reply.step != MYSQL_ADRIFT)
		return;
	if (exchange)
		exchange->limit = exchange->limit ?: LIMIT_END_UNSEEN;
	mysql->reply = (struct mysql_packet){0};
	answer(conversation, mysql);
}

bool mysql_take_reply(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	struct mysql_packet *packet = &mysql->reply;
	enum gathered gathered;
	struct span bytes;

	if (mysql->streaming)
		return input_skip(input, input_left(input));
	if (packet->step == MYSQL_ADRIFT)
		return take_adrift(conversation, mysql, input);
	batch_reply(conversation);
	if (packet->step == MYSQL_AT_HEADER) {
		gathered = input_bytes(input, MYSQL_HEADER, &bytes);
		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || go_adrift(conversation, mysql, input);
		mysql_read_header(packet, bytes);
	}
	if (packet->step == MYSQL_AT_BODY) {
		gathered = input_bytes(input, MIN(packet->owed, mysql->learning ? DEFINITION_BYTES_READ : BYTES_READ),
				       &bytes);
		if (gathered != GATHERED_WHOLE)
			return gathered == GATHERED_PART || go_adrift(conversation, mysql, input);
		packet->owed -= bytes.length;
		packet->step = MYSQL_IN_BODY;
		if (!read_packet(conversation, mysql, bytes))
			return false;
		mysql->streaming = oldest_reply(conversation) == MYSQL_STREAM && mysql_number(bytes, 0, 1) == OK;
	}
	if (!input_skip_owed(input, &packet->owed) && !mysql->streaming)
		return true;
	packet->step = MYSQL_AT_HEADER;
	if (mysql->reply_ends)
		answer(conversation, mysql);
	return true;
}
