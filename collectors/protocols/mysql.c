/*
 * The protocol of MySQL and MariaDB. The login says what a client could use, but a connection may be older than the
 * run, so compression and the other options are all told from the packets themselves.
 */
#include "collectors/protocols/mysql.h"

#include <stdlib.h>

static bool take_packets(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	if (mysql->compression)
		return mysql_take_compressed(conversation, mysql, input);
	return input->sent ? mysql_take_reply(conversation, mysql, input)
			   : mysql_take_command(conversation, mysql, input);
}

static bool has_opening(struct span opening)
{
	if (opening.length < MYSQL_HEADER)
		return false;
	return opening.text[3] || opening.length == MYSQL_FRAMING_BYTES ||
	       MYSQL_HEADER + mysql_number(opening, 0, 3) < MYSQL_FRAMING_BYTES;
}

/* Holds back the start of a packet until it shows whether it is compressed. A login's packets never are. */
static bool take_opening(struct conversation *conversation, struct mysql *mysql, struct input *input)
{
	struct input opening = {
		.seen = {mysql->opening, mysql->opening_length}, .held = input->held, .room = input->room};

	mysql_note_command(conversation, mysql);
	while (!has_opening(opening.seen)) {
		if (!input->seen.length)
			return !input->unseen;
		mysql->opening[mysql->opening_length++] = *input->seen.text;
		opening.seen.length++;
		input_skip(input, 1);
	}
	mysql->opening_length = 0;
	if (opening.seen.length == MYSQL_FRAMING_BYTES && mysql_is_compressed(opening.seen))
		mysql->compression = mysql_compression_new(input->room);
	else
		mysql->uncompressed = !mysql->opening[3];
	while (input_left(&opening))
		if (!take_packets(conversation, mysql, &opening))
			return false;
	return true;
}

static bool take(struct conversation *conversation, void *state, struct input *input)
{
	struct mysql *mysql = state;

	if (!input->sent && !mysql->uncompressed && !mysql->compression && mysql->command.step == MYSQL_AT_HEADER)
		return take_opening(conversation, mysql, input);
	return take_packets(conversation, mysql, input);
}

/* Statements keep their numbers, but the last one prepared may change before it has its place again. */
static void forget_place(struct conversation *conversation, void *state)
{
	struct mysql *mysql = state;

	prepared_remove(conversation_shared(conversation), &mysql->statements, (struct span){"\xff\xff\xff\xff", 4});
	mysql_compression_free(mysql->compression);
	free(mysql->learning);
	*mysql = (struct mysql){
		.statements = mysql->statements,
		.preparations = mysql->preparations,
		.connection = mysql->connection,
	};
}

static void clear(struct conversation *conversation, void *state)
{
	struct mysql *mysql = state;

	forget_place(conversation, mysql);
	prepared_clear(conversation_shared(conversation), &mysql->statements);
}

static void clear_shared(void *shared)
{
	mysql_inflaters_free(((struct mysql_shared *)shared)->inflaters);
}

const struct protocol protocol_mysql = {
	.state_size = sizeof(struct mysql),
	.shared_size = sizeof(struct mysql_shared),
	.recognise = mysql_recognise,
	.take = take,
	.forget_place = forget_place,
	.clear = clear,
	.clear_shared = clear_shared,
};
