/* RESP. The bytes are as redis 7 and its clients send them. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define GET "*2\r\n$3\r\nget\r\n$6\r\nsecret\r\n"
#define PING "*1\r\n$4\r\nPING\r\n"
#define MESSAGE "3\r\n$7\r\nmessage\r\n$1\r\na\r\n$6\r\nsecret\r\n"
#define SUBSCRIBED(channel, count) "3\r\n$9\r\nsubscribe\r\n$1\r\n" channel "\r\n:" count "\r\n"
#define UNSUBSCRIBED(channel, count) "3\r\n$11\r\nunsubscribe\r\n$1\r\n" channel "\r\n:" count "\r\n"
#define SUBSCRIBE "*3\r\n$9\r\nSUBSCRIBE\r\n$1\r\na\r\n$1\r\nb\r\n"
#define CLIENT_REPLY(length, mode) "*3\r\n$6\r\nCLIENT\r\n$5\r\nreply\r\n$" length "\r\n" mode "\r\n"
#define ACK "*3\r\n$8\r\nREPLCONF\r\n$3\r\nACK\r\n$2\r\n14\r\n"

TEST(resp_names_only_commands_and_error_codes)
{
	SCRIPT(SCRIPT_OLD, "1-2 GET\n3-4 JSON.GET =WRONGTYPE failed\n5-6 unknown command =ERR failed\n7-8 PING\n",
	       RECEIVE(GET), SEND("$6\r\nsecret\r\n"), RECEIVE("*2\r\n$8\r\njson.get\r\n$0\r\n\r\n"),
	       SEND("-WRONGTYPE Operation against a key holding the wrong kind of value\r\n"),
	       RECEIVE("*1\r\n$6\r\nsecret\r\n"), SEND("-SECRET\r\n"), RECEIVE("PING\r\n"), SEND("+PONG\r\n"));
	SCRIPT(0, "1-2 AUTH\n", RECEIVE("AUTH secret\n"), SEND("+OK\r\n"));
	SCRIPT(0, "1-2 ? turns late\n", RECEIVE("hello\r\n"), SEND("+OK\r\n"));
}

#define ALONE(length, name) RECEIVE("*1\r\n$" length "\r\n" name "\r\n"), SEND("+OK\r\n")

/* Short names are remembered by the bytes that they end with. */
TEST(resp_tells_apart_names_that_end_alike)
{
	SCRIPT(0,
	       "1-2 GET\n3-4 HGET\n5-6 unknown command\n7-8 unknown command\n9-10 GET\n11-12 HSETNX\n13-14 "
	       "SETNX\n15-16 HGETALL\n17-18 SMEMBERS\n19-20 unknown command\n",
	       ALONE("3", "GET"), ALONE("4", "HGET"), ALONE("7", "$3\r\nGET"), ALONE("4", "\0GET"), ALONE("03", "GET"),
	       ALONE("6", "HSETNX"), ALONE("5", "SETNX"), ALONE("7", "HGETALL"), ALONE("8", "SMEMBERS"),
	       ALONE("7", "MEMBERS"));
}

TEST(resp_reply_ends_with_its_last_value)
{
	SCRIPT(0, "1-4 GET\n5-7 GET\n", RECEIVE(GET), SEND("*3\r\n*2\r\n:1\r\n$-1\r\n*-1\r\n"), EXPIRE,
	       SEND("$2\r\n\r\n\r\n"), RECEIVE(GET), SEND("|1\r\n+a\r\n,1.5\r\n"),
	       SEND("%1\r\n=5\r\ntxt:a\r\n~2\r\n_\r\n#t\r\n"), SEND(">2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nk\r\n"));
}

TEST(resp_pipeline_is_one_exchange_and_a_blocked_command_outlasts_silence)
{
	SCRIPT(0, "1-4 PING x3\n", RECEIVE(PING "*3\r\n$5\r\nBLPOP\r\n$1\r\nk\r\n$1\r\n0\r\n" GET), SEND("+PONG\r\n"),
	       EXPIRE, SEND("*2\r\n$1\r\nk\r\n$1\r\nv\r\n$-1\r\n"));
}

TEST(resp_steps_over_large_values_by_their_length)
{
	SCRIPT(0, "1-3 SET\n4-6 GET\n", RECEIVE_LONG("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$9000\r\nab", 5000, "cd"),
	       RECEIVE_LONG("PING\r\n", 3988, "ef\r\n"), SEND("+OK\r\n"), RECEIVE(GET),
	       SEND_LONG("$9000\r\n", 8000, ""), SEND_LONG("", 1002, ""));
}

TEST(resp_goes_by_turns_where_lengths_are_unseen)
{
	SCRIPT(0, "1-3 GET turns\n4-5 PING\n", RECEIVE(GET), SEND_LONG("*900\r\n:1\r\n", 3000, ":1\r\n"),
	       SEND(":1\r\n"), RECEIVE(PING), SEND("+PONG\r\n"));
	SCRIPT(SCRIPT_WHOLE, "1-2 GET x2+ turns\n3-4 PING x1+ turns\n5-6 GET\n",
	       RECEIVE_LONG(GET GET, 9000, "$6\r\nse"), SEND("$-1\r\n"), RECEIVE("cret\r\n" PING),
	       SEND("$-1\r\n+PONG\r\n"), RECEIVE(GET), SEND("$-1\r\n"));
	SCRIPT(0, "1-3 GET lossy turns\n4-5 PING lossy\n6-7 GET\n", RECEIVE(GET), LOSE, SEND("cret\r\n"), RECEIVE(PING),
	       SEND("+PONG\r\n"), RECEIVE(GET), SEND("$-1\r\n"));
}

TEST(resp_pushes_answer_nothing)
{
	SCRIPT(0, "1-3 SUBSCRIBE\n5-7 PING\n8-9 UNSUBSCRIBE\n10-11 GET\n", RECEIVE(SUBSCRIBE),
	       SEND("*" SUBSCRIBED("a", "1")), SEND("*" SUBSCRIBED("b", "2")), SEND("*" MESSAGE), RECEIVE(PING),
	       SEND("*" MESSAGE), SEND("*2\r\n$4\r\npong\r\n$0\r\n\r\n"), RECEIVE("*1\r\n$11\r\nUNSUBSCRIBE\r\n"),
	       SEND("*" UNSUBSCRIBED("a", "1") "*" UNSUBSCRIBED("b", "0")), RECEIVE(GET), SEND("*" MESSAGE));
	SCRIPT(0, "1-2 SUBSCRIBE\n3-5 GET\n", RECEIVE(SUBSCRIBE),
	       SEND(">" SUBSCRIBED("a", "1") ">" SUBSCRIBED("b", "2")), RECEIVE(GET), SEND(">" MESSAGE),
	       SEND("*" MESSAGE), SEND(">" MESSAGE));
	SCRIPT(SCRIPT_OLD, "2-4 PING\n", SEND("*" MESSAGE), RECEIVE(PING), SEND("*" MESSAGE),
	       SEND("*2\r\n$4\r\npong\r\n$0\r\n\r\n"), SEND("*" MESSAGE));
	SCRIPT(0, "1-2 MONITOR\n3-5 QUIT\n", RECEIVE("*1\r\n$7\r\nMONITOR\r\n"), SEND("+OK\r\n"),
	       RECEIVE("*1\r\n$4\r\nQUIT\r\n"), SEND("+1700000000.000001 [0 127.0.0.1:50000] \"get\" \"secret\"\r\n"),
	       SEND("+OK\r\n"));
}

TEST(resp_commands_that_get_no_reply_end_at_once)
{
	SCRIPT(0, "1-1 CLIENT one-way\n2-2 GET one-way\n3-4 GET\n5-5 CLIENT one-way\n6-6 GET one-way\n7-8 CLIENT\n",
	       RECEIVE(CLIENT_REPLY("4", "skip")), RECEIVE(GET), RECEIVE(GET), SEND("$-1\r\n"),
	       RECEIVE(CLIENT_REPLY("3", "OFF")), RECEIVE(GET), RECEIVE(CLIENT_REPLY("2", "on")), SEND("+OK\r\n"));
}

TEST(resp_replication_stream_is_no_reply)
{
	SCRIPT(0, "1-3 PSYNC\n6-6 REPLCONF one-way\n", RECEIVE("*3\r\n$5\r\nPSYNC\r\n$1\r\n?\r\n$2\r\n-1\r\n"),
	       SEND("\n"), SEND("+FULLRESYNC 8de1787ba490483314a4d30f1c628bc5025eb761 0\r\n"), SEND("$EOF:secret"),
	       RECEIVE("\n"), RECEIVE(ACK), SEND(PING));
	SCRIPT(SCRIPT_OLD, "1-1 REPLCONF one-way\n3-3 REPLCONF one-way\n", RECEIVE(ACK), SEND(GET), RECEIVE(ACK),
	       SEND(GET));
}
