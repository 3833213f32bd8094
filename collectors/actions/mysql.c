/*
 * The protocol of MySQL and MariaDB.
 *
 * The server gives a prepared statement its number in a reply, and only requests are seen. But it numbers them in
 * order, so the numbers that the client goes on to use show which statement has which.
 */
#include "collectors/actions/protocol.h"

#define HEADER 4
#define LOGIN_FILLER 9 /* where 19 zero bytes begin in the client's first packet */
#define LAST_PREPARED UINT32_MAX

enum command {
	COM_QUIT = 0x01,
	COM_QUERY = 0x03,
	COM_PING = 0x0e,
	COM_CHANGE_USER = 0x11,
	COM_STMT_PREPARE = 0x16,
	COM_STMT_EXECUTE = 0x17,
	COM_STMT_SEND_LONG_DATA = 0x18,
	COM_STMT_CLOSE = 0x19,
	COM_STMT_BULK_EXECUTE = 0xfa,
};

static const char *const plain_commands[] = {
	[0x02] = "USE",
	[0x04] = "list fields",
	[0x07] = "FLUSH",
	[0x08] = "SHUTDOWN",
	[0x09] = "statistics",
	[0x0a] = "SHOW",
	[0x0c] = "KILL",
	[COM_PING] = "ping",
	[0x12] = "binlog dump",
	[0x15] = "register replica",
	[0x1a] = "reset statement",
	[0x1b] = "set option",
	[0x1c] = "FETCH",
	[0x1e] = "binlog dump",
	[0x1f] = "reset connection",
};

struct packets {
	const char *fallback; /* names a turn that runs nothing */
	bool proven;	      /* one of them is unlikely to be chance */
};

static bool read_login(struct reading *reading)
{
	static const uint8_t filler[19];

	if (reading->bytes[3] <= 2 && little_endian(reading->bytes, 3) >= 32 && reading_shows(reading, HEADER, 32) &&
	    reading->bytes[HEADER + 1] & 0x02 /* CLIENT_PROTOCOL_41 */ &&
	    !memcmp(reading->bytes + HEADER + LOGIN_FILLER, filler, sizeof filler)) {
		statements_clear(reading->statements);
		reading->statements->all_seen = true;
		reading->statements->next_number = 1;
	} else if (!reading->before.logging_in) {
		return false;
	}
	reading->after.logging_in = true;
	return reading_is_handshake(reading, ACTION_LOGIN);
}

/* Numbers the unnumbered statements, if the client's use of `number` settles how. */
static void learn_number(struct statements *statements, uint32_t number, bool just_prepared)
{
	size_t count = statements->unnumbered.count;

	if (statements->next_number && number - statements->next_number < count) {
		statements_number(statements, statements->next_number);
		return;
	}
	if (number < statements->next_number || (!count && statements->all_seen))
		return;

	/*
	 * MariaDB numbers on from the last connection that its thread served, so the first may be any. On an old
	 * connection the number may also be of an earlier statement: it counts only straight after a preparation.
	 */
	bool highest = number > statements->highest_used;
	if (highest)
		statements->highest_used = number;
	if (!statements->lowest_used || number < statements->lowest_used)
		statements->lowest_used = number;
	if (statements->all_seen ? statements->highest_used - statements->lowest_used == count - 1
				 : highest && just_prepared && count == 1)
		statements_number(statements, statements->highest_used - count + 1);
}

/* The verb of the statement whose number begins `body`, or NULL. */
static const char *verb_by_number(const struct reading *reading, struct span body)
{
	struct statements *statements = reading->statements;
	struct span name = {body.text, 4};

	if (body.length < name.length)
		return NULL;
	uint32_t number = little_endian((const uint8_t *)body.text, 4);
	if (number == LAST_PREPARED)
		return statements->last_prepared;
	if (!statements_find(statements, name))
		learn_number(statements, number, reading->before.prepared || reading->after.prepared);
	return statements_find(statements, name);
}

static const char *verb_of(const struct reading *reading, struct span text, struct packets *packets)
{
	/* MySQL 8 puts a count of attributes, and of their sets, before the text. */
	if (text.length > 2 && !memcmp(text.text, "\0\1", 2))
		text = span_after(text, 2);
	const char *verb = words_sql_verb(reading->words, text);

	packets->proven |= verb != NULL;
	return verb ?: ACTION_UNKNOWN_SQL;
}

/* A turn may be read many times, but each of its statements takes one number. */
static void prepare(struct reading *reading, const char *verb)
{
	struct statements *statements = reading->statements;

	if (reading->end >= statements->counted) {
		statements_add_unnumbered(statements, verb);
		statements->counted = reading->end + 1;
	}
	statements->last_prepared = verb;
	reading->after.prepared = true;
}

static void execute(struct reading *reading, struct span body, struct packets *packets)
{
	const char *verb = verb_by_number(reading, body);

	packets->proven |= body.length >= 9 && !memcmp(body.text + 5, "\1\0\0\0", 4); /* one iteration, always */
	if (!verb)
		reading->action.limit = LIMIT_UNKNOWN_STATEMENT;
	reading_count(reading, verb ?: ACTION_EXECUTE);
}

static bool read_packet(struct reading *reading, uint8_t command, struct span body, struct packets *packets)
{
	const char *verb;

	switch (command) {
	case COM_QUERY:
		verb = verb_of(reading, body, packets);
		if (!strcmp(verb, "PREPARE"))
			prepare(reading, ACTION_EXECUTE); /* it takes a number too */
		reading_count(reading, verb);
		return true;
	case COM_STMT_PREPARE:
		verb = verb_of(reading, body, packets);
		if (packets->proven)
			prepare(reading, verb);
		packets->fallback = ACTION_PREPARE;
		return true;
	case COM_STMT_EXECUTE:
	case COM_STMT_BULK_EXECUTE:
		execute(reading, body, packets);
		return true;
	case COM_STMT_SEND_LONG_DATA: /* this and the next get no reply, so they share the next command's turn */
		packets->fallback = verb_by_number(reading, body) ?: ACTION_EXECUTE;
		return true;
	case COM_STMT_CLOSE:
		if (verb_by_number(reading, body))
			statements_close(reading->statements, (struct span){body.text, 4});
		packets->fallback = "DEALLOCATE";
		return true;
	default:
		if (command >= ARRAY_SIZE(plain_commands) || !plain_commands[command])
			return false;
		packets->proven |= command == COM_PING && !body.length;
		reading_count(reading, plain_commands[command]);
		return true;
	}
}

static bool read_mysql(struct reading *reading)
{
	struct packets packets = {.proven = reading->expected};

	/* Each command starts the sequence numbers again. */
	if (reading_shows(reading, 0, HEADER) && reading->bytes[3])
		return read_login(reading);
	while (reading_shows(reading, reading->end, HEADER + 1)) {
		const uint8_t *packet = reading->bytes + reading->end;
		uint32_t length = little_endian(packet, 3);
		struct span body = reading_span(reading, reading->end + HEADER + 1, length - 1);

		/* The rest of the command is still to be read. */
		if (!length || packet[3] || (body.length < length - 1 && reading->length == reading->total))
			break;
		if (reading->expected && !reading->action.commands &&
		    (packet[HEADER] == COM_QUIT || packet[HEADER] == COM_CHANGE_USER)) {
			reading->after.logging_in = packet[HEADER] == COM_CHANGE_USER;
			return reading_is_handshake(reading, reading->after.logging_in ? ACTION_LOGIN : ACTION_LOGOUT);
		}
		if (!read_packet(reading, packet[HEADER], body, &packets))
			break;
		reading->end += HEADER + length;
	}
	if (!reading->action.commands)
		reading->action.name = packets.fallback;
	return reading->end && packets.proven;
}

const struct protocol mysql_protocol = {.read = read_mysql};
