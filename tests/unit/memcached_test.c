/* memcached's three protocols. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define VALUE "VALUE secret 0 5\r\nEND\r\n\r\n"
#define BINARY(magic, opcode, key, status, body)                                                                       \
	magic opcode "\0" key "\0\0\0" status "\0\0\0" body "opaq\0\0\0\0\0\0\0\0"
#define ASK(opcode) BINARY("\x80", opcode, "\6", "\0", "\6") "secret"
#define TELL(opcode, status) BINARY("\x81", opcode, "\0", status, "\6") "secret"

TEST(memcached_text_replies_end_with_their_last_line)
{
	SCRIPT(SCRIPT_OLD, "1-3 GET\n4-5 SET =SERVER_ERROR failed\n6-8 STATS\n9-10 INCR\n11-11 QUIT one-way\n",
	       RECEIVE("get secret noreply\r\n"), SEND(VALUE), SEND("END\r\n"),
	       RECEIVE("set noreply 0 0 7\r\nget a\r\n\r\n"), SEND("SERVER_ERROR out of memory\r\n"),
	       RECEIVE("stats\r\n"), SEND("STAT pid 1\r\n"), SEND("END\r\n"), RECEIVE("incr a 1\r\n"), SEND("2\r\n"),
	       RECEIVE("quit\r\n"));
	SCRIPT(0, "1-2 WATCH\n", RECEIVE("watch\r\n"), SEND("OK\r\n"), SEND("ts=1.2 gid=1 type=item_get key=secret\n"));
}

TEST(memcached_quiet_commands_wait_for_nothing)
{
	SCRIPT(0, "1-1 SET one-way\n2-2 MS one-way\n3-4 MG\n5-5 MG one-way\n6-7 MG\n",
	       RECEIVE("set a 0 0 2 noreply\r\nok\r\n"), RECEIVE("ms a 2 q\r\nmn\r\n"), RECEIVE("mg a v q\r\n"),
	       SEND("VA 2\r\nok\r\n"), RECEIVE("mg b v q\r\n"), RECEIVE("mg q v\r\n"), SEND("EN\r\n"));
	SCRIPT(SCRIPT_WHOLE, "1-3 MG x3\n", RECEIVE("mg a v q\r\nmg b v q\r\nmn\r\n"), SEND("VA 4\r\nMN\r\n\r\n"),
	       SEND("MN\r\n"));
	SCRIPT(SCRIPT_WHOLE, "1-3 GET x3\n4-4 SET one-way\n", RECEIVE(ASK("\x0d") ASK("\x0d") ASK("\x0a")),
	       SEND(TELL("\x0d", "\0")), SEND(TELL("\x0a", "\0")), RECEIVE(ASK("\x11")));
}

TEST(memcached_binary_misses_are_no_failures)
{
	SCRIPT(0, "1-2 DELETE\n3-4 SET =SERVER_ERROR failed\n5-7 STATS\n", RECEIVE(ASK("\4")), SEND(TELL("\4", "\1")),
	       RECEIVE(ASK("\1")), SEND(TELL("\1", "\x82")), RECEIVE(ASK("\x10")),
	       SEND(BINARY("\x81", "\x10", "\1", "\0", "\2") "ab"), SEND(BINARY("\x81", "\x10", "\0", "\0", "\0")));
}

TEST(memcached_long_messages_end_by_their_lengths_or_last_bytes)
{
	SCRIPT(0, "1-2 SET\n3-4 GET\n5-6 GETS x1+ turns late\n", RECEIVE_LONG("set a 0 0 9000\r\n", 9000, "\r\n"),
	       SEND("STORED\r\n"), RECEIVE("get a b\r\n"), SEND_LONG(VALUE, 9000, "secret\r\nEND\r\n"),
	       RECEIVE_LONG("gets secret a", 9000, "b\r\n"), SEND("END\r\n"));
}

TEST(an_inline_command_of_redis_is_not_taken_for_memcached_for_long)
{
	SCRIPT(0, "1-2 GET turns\n3-4 HGET\n", RECEIVE("get a\r\n"), SEND("$-1\r\n"), RECEIVE("hget a b\r\n"),
	       SEND("$-1\r\n"));
}
