/* The protocol of MySQL and MariaDB. Lengths are in octal. */
#include "formats/base/memory.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define LOGIN_START(length, sequence, flags)                                                                           \
	length "\0\0" sequence "\x8c" flags "\xbe\0\0\0\x10\0-\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x1d\0\0\0"
#define LOGIN(sequence) LOGIN_START("\47", sequence, "\xa2") "secret\0"
#define QUERY "\20\0\0\0\3select 'secret'"
#define PREPARE(verb) "\11\0\0\0\x16" verb " ?"
#define EXECUTE(number) "\12\0\0\0\x17" number "\0\0\0\0\1\0\0\0"
#define CLOSE(number) "\5\0\0\0\x19" number "\0\0\0"

#define OK_WITH(flags) "\7\0\0\1\0\0\0" flags "\0\0"
#define OK OK_WITH("\2\0")
#define OLD_END_WITH(flags) "\5\0\0\3\xfe\0\0" flags
#define OLD_END OLD_END_WITH("\2\0")
#define NEW_END "\7\0\0\4\xfe\0\0\2\0\0\0"
#define ERROR(code, state) "\17\0\0\1\xff" code "#" state "secret"
#define DEFINITION "\35\0\0\2\3def\4shop\1p\7product\6secret\0\x0c\0"
#define COLUMN "\1\0\0\1\1" DEFINITION
#define ROW "\7\0\0\4\6secret"
#define RESULT COLUMN OLD_END ROW OLD_END
#define PREPARED(number, columns, parameters) "\14\0\0\1\0" number "\0\0\0" columns "\0" parameters "\0\0\0\0"

TEST(mysql_from_login_to_logout)
{
	SCRIPT(0,
	       "2-3 login handshake\n4-6 login handshake\n7-8 SELECT `select ?`\n9-10 ping\n"
	       "11-13 SET `SET ...` =HY000 failed\n14-14 logout handshake one-way\n",
	       SEND("\5\0\0\0\n8.0\0"), RECEIVE(LOGIN("\1")),
	       SEND("\2\0\0\2\xfe"
		    "a"),
	       RECEIVE("\6\0\0\3secret"), SEND("\2\0\0\4\1\3"), SEND(OK), RECEIVE(QUERY), SEND(RESULT),
	       RECEIVE("\1\0\0\0\x0e"), SEND(OK), RECEIVE("\21\0\0\0\3/*!40101 SET a*/"),
	       SEND("\4\0\0\1\xff\xff\xff\1"), SEND(ERROR("\xb5\4", "HY000")), RECEIVE("\1\0\0\0\1"));
	SCRIPT(0, "1-1 login handshake one-way\n2-3 login =28000 handshake failed\n",
	       RECEIVE(LOGIN_START("\40", "\1", "\xaa")), RECEIVE(LOGIN("\2")), SEND(ERROR("\x15\4", "28000")));
}

TEST(mysql_results_end_with_either_kind_of_end)
{
	SCRIPT(SCRIPT_OLD,
	       "1-3 SELECT `select ?`\n4-6 SELECT `select ?`\n7-8 SELECT `select ?`\n9-12 SELECT `select ?`\n",
	       RECEIVE(QUERY), SEND(COLUMN OLD_END), SEND(OLD_END), RECEIVE(QUERY), SEND(COLUMN ROW), SEND(NEW_END),
	       RECEIVE(QUERY), SEND(COLUMN NEW_END), RECEIVE(QUERY), SEND(OK_WITH("\x0a\0")),
	       SEND(COLUMN OLD_END ROW OLD_END_WITH("\x0a\0")), SEND(OK));
}

TEST(mysql_statements_take_their_numbers_from_replies)
{
	SCRIPT(SCRIPT_OLD,
	       "1-3 PREPARE `select ?`\n4-5 PREPARE `update ?`\n6-7 SELECT `select ?`\n8-8 long data one-way\n9-10 "
	       "UPDATE `update ?`\n"
	       "11-11 DEALLOCATE one-way\n12-13 DELETE `delete ?`\n14-15 DELETE `delete ?`\n",
	       RECEIVE(PREPARE("select")), SEND(PREPARED("\11", "\1", "\1") DEFINITION OLD_END),
	       SEND(DEFINITION OLD_END), RECEIVE(PREPARE("update")), SEND(PREPARED("\4", "\0", "\1") DEFINITION),
	       RECEIVE(EXECUTE("\11")), SEND("\2\0\0\1\1\0" OLD_END ROW OLD_END),
	       RECEIVE("\15\0\0\0\x18\4\0\0\0\0\0secret"), RECEIVE(EXECUTE("\4")), SEND(OK), RECEIVE(CLOSE("\4")),
	       RECEIVE(PREPARE("delete") "\12\0\0\0\x17\xff\xff\xff\xff\0\1\0\0\0"),
	       SEND(PREPARED("\12", "\0", "\1") DEFINITION OLD_END OK), RECEIVE(EXECUTE("\12")), SEND(OK));
}

TEST(mysql_cursor_is_fetched_in_parts)
{
	SCRIPT(0, "1-2 PREPARE `select ?`\n3-4 SELECT `select ?`\n5-6 FETCH `select ?`\n", RECEIVE(PREPARE("select")),
	       SEND(PREPARED("\1", "\0", "\0")), RECEIVE(EXECUTE("\1")), SEND(COLUMN OLD_END_WITH("\x42\0")),
	       RECEIVE("\11\0\0\0\x1c\1\0\0\0\1\0\0\0"), SEND(ROW OLD_END_WITH("\x42\0")));
}

TEST(mysql_statements_prepared_before_the_run_are_known_by_their_replies)
{
	SCRIPT(SCRIPT_OLD | SCRIPT_WHOLE,
	       "1-1 DEALLOCATE one-way\n2-3 EXECUTE `EXECUTE (prepared earlier as 5) from product`\n"
	       "4-5 UPDATE `UPDATE (prepared earlier as 6 on connection 1)`\n"
	       "6-7 EXECUTE `EXECUTE (prepared earlier as 5) from product` =40001 failed\n",
	       RECEIVE(CLOSE("\4")), RECEIVE(EXECUTE("\5")), SEND(RESULT), RECEIVE(EXECUTE("\6")),
	       SEND("\27\0\0\1\0\1\0\2\0\0\0\17Rows matched: 1"), RECEIVE(EXECUTE("\5")),
	       SEND(ERROR("\xbd\4", "40001")));
}

TEST(mysql_query_attributes_and_backslashes_hide_no_literal)
{
	SCRIPT(SCRIPT_OLD, "1-2 INSERT `insert ?`\n3-4 DO `do ?, a`\n5-6 DO `do ?, ?`\n",
	       RECEIVE("\13\0\0\0\3\0\1insert 1"), SEND(OK),
	       RECEIVE("\44\0\0\0\3\3\1\2\1\xfe\0\1a\xfe\0\1b\1\0\1c\6secret7do '\\'', a\n"), SEND(OK_WITH("\2\2")),
	       RECEIVE("\25\0\0\0\3do '\\', ' secret \\' "), SEND(OK));
}

TEST(mysql_file_for_load_data_is_part_of_its_statement)
{
	SCRIPT(0, "1-5 LOAD `load data`\n6-7 SELECT `select ?`\n", RECEIVE("\12\0\0\0\3load data"),
	       SEND("\7\0\0\1\xfbsecret"), RECEIVE_LONG("\0\x10\0\2secret", 9000, QUERY), RECEIVE("\0\0\0\5"), SEND(OK),
	       RECEIVE(QUERY), SEND(RESULT));
}

TEST(mysql_long_messages_end_by_their_lengths_or_last_bytes)
{
	SCRIPT(0, "1-3 SELECT `select a ...`\n", RECEIVE_LONG("\xff\xff\xff\0\3select a, 'secret", 0xffffff - 18, ""),
	       RECEIVE("\7\0\0\1secret'"), SEND(RESULT));
	SCRIPT(SCRIPT_WHOLE,
	       "1-4 SELECT `select ?`\n6-7 SELECT `select ?` =70100 failed\n8-9 SELECT `select ?`\n10-11 ping\n",
	       RECEIVE(QUERY), SEND_LONG(COLUMN OLD_END ROW, 9000, ROW), EXPIRE,
	       SEND_LONG("cret", 9000, ROW OLD_END_WITH("\x0a\0") OK), SEND(ERROR("\xbf\x0f", "HY000")), RECEIVE(QUERY),
	       SEND_LONG(COLUMN, 9000, ROW ERROR("\x25\5", "70100")), RECEIVE(QUERY),
	       SEND_LONG(COLUMN, 9000, "the end of a long error"), RECEIVE("\1\0\0\0\x0e"), SEND(OK));
}

TEST(mysql_replication_has_no_requests)
{
	SCRIPT(0, "1-2 login handshake\n3-4 binlog dump\n", RECEIVE(LOGIN("\1")), SEND(OK),
	       RECEIVE("\13\0\0\0\x12\4\0\0\0\0\0\2\0\0\0"), SEND("\7\0\0\1\0secret"), SEND(ROW),
	       RECEIVE("\21\0\0\0\xef\4\0\0\0\0\0\0\0b.000001"), SEND(ROW));
	SCRIPT(SCRIPT_OLD, "", RECEIVE("\21\0\0\0\xef\4\0\0\0\0\0\0\0b.000001"), SEND(ROW));
}

TEST(mysql_gives_malformed_traffic_no_name)
{
	SCRIPT(0, "1-2 SELECT `select ?`\n3-4 ? turns\n5-6 SELECT `select ?`\n", RECEIVE(QUERY), SEND(RESULT),
	       RECEIVE("\7\0\0\0\x08secret"), SEND(OK), RECEIVE(QUERY), SEND(RESULT));
	SCRIPT(0, "1-3 SELECT `select ?` lossy turns\n4-5 SELECT `select ?` lossy\n", RECEIVE(QUERY), LOSE,
	       SEND(OLD_END), RECEIVE(QUERY), SEND(RESULT));
}

#define PACKED_BYTES 256

static struct step packed(enum step_kind kind, bool zstd, const char *bytes, size_t length, char out[PACKED_BYTES])
{
	uLongf size = PACKED_BYTES - 7;

	if (zstd)
		size = ZSTD_compress(out + 7, size, bytes, length, 3);
	else
		compress((uint8_t *)out + 7, &size, (const uint8_t *)bytes, length);
	memcpy(out, (char[7]){(char)size, [4] = (char)length}, 7);
	return (struct step){.kind = kind, .head = out, .head_length = 7 + size};
}

TEST(mysql_compression_is_seen_through_on_old_and_new_connections)
{
	for (int zstd = 0; zstd < 2; zstd++) {
		char query_bytes[PACKED_BYTES], result_bytes[PACKED_BYTES];
		struct step query = packed(STEP_RECEIVE, zstd, QUERY, sizeof QUERY - 1, query_bytes);
		struct step result = packed(STEP_SEND, zstd, RESULT, sizeof RESULT - 1, result_bytes), cut = result;

		cut.unseen = 20;
		cut.head_length -= 20;
		SCRIPT(0, "1-2 login handshake\n3-4 ping\n5-6 SELECT `select ?`\n7-7 DEALLOCATE one-way\n",
		       RECEIVE(LOGIN("\1")), SEND(OK), RECEIVE("\5\0\0\0\0\0\0\1\0\0\0\x0e"),
		       SEND("\13\0\0\1\0\0\0" OK), query, result, RECEIVE("\11\0\0\0\0\0\0" CLOSE("\1")));
		SCRIPT(SCRIPT_OLD, "1-2 SELECT `select ?`\n3-4 SELECT `select ?` turns\n5-6 SELECT `select ?`\n", query,
		       result, query, cut, query, result);
	}
}
