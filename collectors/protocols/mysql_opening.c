/* The forms of MySQL's commands, by which the protocol is recognised from the start of any turn. */
#include "collectors/protocols/mysql.h"

#include <sys/param.h>

#define CLIENT_PROTOCOL_41 0x200
#define LOGIN_FILLER 9 /* where 19 zero bytes begin in the client's first packet */

static const struct mysql_command_form forms[256] = {
	[COM_QUIT] = {ACTION_LOGOUT, 1, 2, MYSQL_NO_REPLY},
	[0x02] = {"USE", 1, 0, MYSQL_RESULTS},
	[COM_QUERY] = {NULL, 1, 0, MYSQL_RESULTS},
	[0x04] = {"list fields", 2, 0, MYSQL_ROWS},
	[0x07] = {"FLUSH", 2, 2, MYSQL_RESULTS},
	[0x08] = {"SHUTDOWN", 1, 2, MYSQL_RESULTS},
	[0x09] = {"statistics", 1, 1, MYSQL_ONE_PACKET},
	[0x0a] = {"SHOW", 1, 1, MYSQL_RESULTS},
	[0x0c] = {"KILL", 5, 5, MYSQL_RESULTS},
	[0x0d] = {"debug", 1, 1, MYSQL_RESULTS},
	[COM_PING] = {"ping", 1, 1, MYSQL_RESULTS},
	[COM_CHANGE_USER] = {ACTION_LOGIN, 3, 0, MYSQL_LOGIN},
	[0x12] = {"binlog dump", 11, 0, MYSQL_STREAM},
	[0x15] = {"register replica", 18, 0, MYSQL_RESULTS},
	[COM_STMT_PREPARE] = {NULL, 1, 0, MYSQL_PREPARED},
	[COM_STMT_EXECUTE] = {NULL, 10, 0, MYSQL_RESULTS},
	[COM_STMT_SEND_LONG_DATA] = {"long data", 7, 0, MYSQL_NO_REPLY},
	[COM_STMT_CLOSE] = {"DEALLOCATE", 5, 5, MYSQL_NO_REPLY},
	[0x1a] = {"reset statement", 5, 5, MYSQL_RESULTS},
	[0x1b] = {"set option", 3, 3, MYSQL_RESULTS},
	[COM_STMT_FETCH] = {"FETCH", 9, 9, MYSQL_ROWS},
	[0x1e] = {"binlog dump", 19, 0, MYSQL_STREAM},
	[COM_RESET_CONNECTION] = {"reset connection", 1, 1, MYSQL_RESULTS},
	[COM_SEMI_SYNC_ACK] = {NULL, 16, 0, MYSQL_NO_REPLY},
	[COM_STMT_BULK_EXECUTE] = {NULL, 7, 0, MYSQL_RESULTS},
};

const struct mysql_command_form *mysql_form(uint8_t command, uint32_t length)
{
	const struct mysql_command_form *form = &forms[command];

	return form->least && length >= form->least && (!form->most || length <= form->most) ? form : NULL;
}

uint64_t mysql_take_integer(struct span *bytes)
{
	uint32_t first = mysql_number(*bytes, 0, 1);
	unsigned more = first == 0xfc ? 2 : first == 0xfd ? 3 : first == 0xfe ? 8 : 0;
	uint64_t value = more ? mysql_number(*bytes, 1, MIN(more, 4)) : first;

	*bytes = span_after(*bytes, 1 + more);
	return value;
}

struct span mysql_take_string(struct span *bytes)
{
	uint64_t length = mysql_take_integer(bytes);
	struct span string = {bytes->text, length <= bytes->length ? length : 0};

	*bytes = span_after(*bytes, length);
	return string;
}

static void skip_value(struct span *values, uint8_t type)
{
	/* By type: TINY, SHORT, LONG, FLOAT, DOUBLE, LONGLONG, INT24 and YEAR. The others state their length. */
	static const uint8_t sizes[] = {[1] = 1, [2] = 2, [3] = 4, [4] = 4, [5] = 8, [8] = 8, [9] = 4, [13] = 2};
	const uint8_t null_type = 6;

	if (type < sizeof sizes && sizes[type])
		*values = span_after(*values, sizes[type]);
	else if (type != null_type)
		mysql_take_string(values);
}

struct span mysql_query_text(struct span body)
{
	struct span nulls = body;
	uint64_t count = mysql_take_integer(&nulls);

	/* After the count of attributes is that of their sets, which is 1. No statement has that byte there. */
	if (!span_begins(nulls, "\1"))
		return body;
	nulls = span_after(nulls, 1);
	if (!count)
		return nulls;
	struct span types = span_after(nulls, (count + 7) / 8 + 1), values = types;

	for (uint64_t i = 0; i < count && values.length; i++) {
		values = span_after(values, 2);
		mysql_take_string(&values);
	}
	for (uint64_t i = 0; i < count && values.length; i++) {
		if (!(nulls.text[i / 8] >> i % 8 & 1))
			skip_value(&values, mysql_number(types, 0, 1));
		types = span_after(types, 2);
		mysql_take_string(&types);
	}
	return values;
}

bool mysql_is_compressed(struct span packet)
{
	uint32_t magic = mysql_number(packet, MYSQL_COMPRESSED_HEADER, 2),
		 command = mysql_number(packet, MYSQL_HEADER, 1);

	if (!mysql_number(packet, MYSQL_HEADER, 3))
		return true;
	/* zlib's fastest level could also be part of a statement's number. */
	if (magic == 0x0178)
		return command != COM_STMT_BULK_EXECUTE && (command < COM_STMT_EXECUTE || command > COM_STMT_FETCH);
	return magic == 0x5e78 || magic == 0x9c78 || magic == 0xda78 || magic == 0xb528 /* zstd */;
}

bool mysql_is_login(struct span body)
{
	static const char filler[19];

	return body.length >= MYSQL_LOGIN_BYTES && mysql_number(body, 0, 2) & CLIENT_PROTOCOL_41 &&
	       !memcmp(body.text + LOGIN_FILLER, filler, sizeof filler);
}

/* Whether the command is unlikely to be chance. `body` is what is seen after its byte. */
static bool proves(const struct words *words, uint8_t command, struct span body, bool cut)
{
	struct sql_source source = {command == COM_QUERY ? mysql_query_text(body) : body, SQL_MYSQL, .cut = cut};

	switch (command) {
	case COM_QUERY:
	case COM_STMT_PREPARE:
		return sql_verb(words, &source);
	case COM_STMT_EXECUTE:
		return mysql_number(body, 5, 4) == 1; /* one iteration, always */
	case COM_SEMI_SYNC_ACK:
		return !cut && body.text[body.length - 7] == '.'; /* a file such as binlog.000001 */
	default:
		return command == COM_PING || command == COM_STMT_CLOSE;
	}
}

static enum recognition recognise_command(const struct opening *opening, struct span packet)
{
	uint32_t length = mysql_number(packet, 0, 3);
	uint8_t command = mysql_number(packet, MYSQL_HEADER, 1);
	struct span body = span_after(packet, MYSQL_HEADER + 1);

	if (packet.length <= MYSQL_HEADER)
		return RECOGNISED_NOT_YET;
	if (packet.text[3] || !mysql_form(command, length))
		return RECOGNISED_NOT;
	body.length = MIN(body.length, length - 1);
	bool cut = body.length < length - 1;

	if (opening->expected || proves(opening->words, command, body, cut))
		return RECOGNISED_SURELY;
	return cut ? RECOGNISED_NOT_YET : command == COM_QUIT ? RECOGNISED_PERHAPS : RECOGNISED_NOT;
}

enum recognition mysql_recognise(const struct opening *opening)
{
	struct span bytes = opening->bytes;
	uint32_t length = mysql_number(bytes, 0, 3);

	if (bytes.length < MYSQL_HEADER)
		return RECOGNISED_NOT_YET;
	if (bytes.text[3]) {
		if ((uint8_t)bytes.text[3] > 2 || length < MYSQL_LOGIN_BYTES)
			return RECOGNISED_NOT;
		if (bytes.length < MYSQL_HEADER + MYSQL_LOGIN_BYTES)
			return RECOGNISED_NOT_YET;
		return mysql_is_login(span_after(bytes, MYSQL_HEADER)) ? RECOGNISED_SURELY : RECOGNISED_NOT;
	}
	if (MYSQL_HEADER + length < MYSQL_FRAMING_BYTES)
		return length ? recognise_command(opening, bytes) : RECOGNISED_NOT;
	if (bytes.length < MYSQL_FRAMING_BYTES)
		return RECOGNISED_NOT_YET;
	if (!mysql_is_compressed(bytes))
		return recognise_command(opening, bytes);
	if (mysql_number(bytes, MYSQL_HEADER, 3))
		return opening->expected ? RECOGNISED_SURELY : RECOGNISED_PERHAPS;
	return recognise_command(opening, span_after(bytes, MYSQL_COMPRESSED_HEADER));
}
