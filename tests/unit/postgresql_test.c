/* PostgreSQL's protocol. The bytes are as libpq, JDBC and the server send them. Lengths are in octal. */
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#define STARTUP "\0\0\0\22\0\3\0\0user\0bob\0\0"
#define SSL_REQUEST "\0\0\0\10\x04\xd2\x16/"
#define QUERY "Q\0\0\0\24select 'secret'\0"
#define PARSE_UNNAMED "P\0\0\0\21\0select $1\0\0\0"
#define PARSE(name) "P\0\0\0\24" name "\0update $1\0\0\0"
#define BIND_UNNAMED "B\0\0\0\26\0\0\0\0\0\1\0\0\0\6secret\0\0"
#define BIND(name) "B\0\0\0\17\0" name "\0\0\0\0\0\0\0"
#define DESCRIBE "D\0\0\0\6P\0"
#define EXECUTE "E\0\0\0\11\0\0\0\0\0"
#define CLOSE(name) "C\0\0\0\11S" name "\0"
#define FLUSH "H\0\0\0\4"
#define SYNC "S\0\0\0\4"
#define COPY "Q\0\0\0\13COPY t\0"
#define DATA "d\0\0\0\13secret\n"
#define FEEDBACK "d\0\0\0\46r012345670123456701234567012345670"

#define PARSED "1\0\0\0\4"
#define BOUND "2\0\0\0\4"
#define CLOSED "3\0\0\0\4"
#define NO_DATA "n\0\0\0\4"
#define COLUMNS "T\0\0\0\36\0\1price\0\0\0\0\0\0\0\0\0\0\27\0\4\xff\xff\xff\xff\0\0"
#define ROW "D\0\0\0\20\0\1\0\0\0\6secret"
#define DONE(verb) "C\0\0\0\15" verb " 1\0"
#define BEGUN "C\0\0\0\12BEGIN\0"
#define READY "Z\0\0\0\5I"
#define ERROR(severity, code) "E\0\0\0\51S" severity "\0V" severity "\0C" code "\0Msecret\0L1\0Rab\0\0"
#define COPY_IN "G\0\0\0\7\0\0\0"
#define RESULT COLUMNS ROW DONE("SELECT") READY

TEST(postgresql_from_login_to_logout)
{
	SCRIPT(0,
	       "1-2 login handshake\n3-4 login handshake\n5-7 login handshake\n8-9 SELECT `select ?, a`\n"
	       "10-11 empty query\n12-13 unknown statement =42601 failed\n14-14 logout handshake one-way\n",
	       RECEIVE(SSL_REQUEST), SEND("N"), RECEIVE(STARTUP), SEND("R\0\0\0\10\0\0\0\3"),
	       RECEIVE("p\0\0\0\13secret\0"), SEND("R\0\0\0\10\0\0\0\0"),
	       SEND("S\0\0\0\43standard_conforming_strings\0on\0" READY), RECEIVE("Q\0\0\0\23select '\\', a\n\0"),
	       SEND(RESULT), RECEIVE("Q\0\0\0\14-- ping\0"), SEND("I\0\0\0\4" READY), RECEIVE("Q\0\0\0\13secret\0"),
	       SEND(ERROR("ERROR", "42601") READY), RECEIVE("X\0\0\0\4"));
	SCRIPT(0, "1-2 login =28000 handshake failed\n", RECEIVE(STARTUP), SEND(ERROR("FATAL", "28000")));
	SCRIPT(0, "1-1 cancel one-way\n", RECEIVE("\0\0\0\20\x04\xd2\x16.12345678"));
	SCRIPT(0, "1-2 login handshake\n3-4 login handshake\n", RECEIVE(SSL_REQUEST), SEND("S"), RECEIVE(STARTUP),
	       SEND(READY));
}

TEST(postgresql_reply_outlasts_notices_and_notifications_are_no_reply)
{
	SCRIPT(SCRIPT_OLD, "1-4 SELECT `select ?`\n6-8 SELECT `select ?` =57014 failed\n", RECEIVE(QUERY),
	       SEND("N\0\0\0\5\0"), EXPIRE, SEND(RESULT), SEND("A\0\0\0\13pid!a\0\0"), RECEIVE(QUERY),
	       SEND(ERROR("ERROR", "57014")), SEND(READY), SEND(ERROR("FATAL", "57P01")));
}

TEST(postgresql_keeps_no_text_that_the_server_did_not_understand)
{
	SCRIPT(0, "1-2 SELECT `SELECT ... (not understood by the server)` =42703 failed\n",
	       RECEIVE("Q\0\0\0\24select \"secret\"\0"), SEND(ERROR("ERROR", "42703") READY));
}

TEST(postgresql_extended_and_prepared)
{
	SCRIPT(SCRIPT_OLD,
	       "1-2 SELECT `select ?`\n3-4 PREPARE `update ?`\n5-7 UPDATE `update ?` x2\n8-8 sync one-way\n"
	       "9-10 SELECT `SELECT (prepared earlier as P_0) returning price`\n",
	       RECEIVE(PARSE_UNNAMED BIND_UNNAMED DESCRIBE EXECUTE SYNC), SEND(PARSED BOUND RESULT),
	       RECEIVE(PARSE("P_0") "D\0\0\0\11SP_0\0" FLUSH), SEND(PARSED "t\0\0\0\6\0\0" NO_DATA),
	       RECEIVE("Q\0\0\0\12BEGIN\0" BIND("P_0") EXECUTE SYNC), SEND(BEGUN READY),
	       SEND(BOUND DONE("UPDATE") READY), RECEIVE(CLOSE("P_0")), RECEIVE(BIND("P_0") DESCRIBE EXECUTE SYNC),
	       SEND(CLOSED BOUND RESULT));
}

TEST(postgresql_drops_commands_between_an_error_and_a_sync)
{
	SCRIPT(SCRIPT_WHOLE,
	       "1-2 SELECT `select ?` =22012 failed\n3-3 SELECT `select ?` one-way\n4-5 sync\n6-7 SELECT `select ?`\n",
	       RECEIVE(PARSE_UNNAMED BIND_UNNAMED EXECUTE FLUSH), SEND(PARSED ERROR("ERROR", "22012")),
	       RECEIVE(BIND_UNNAMED EXECUTE FLUSH), RECEIVE(SYNC), SEND(READY), RECEIVE(QUERY), SEND(RESULT));
}

#define FETCH "E\0\0\0\12c\0\0\0\0\1" SYNC
#define SUSPENDED ROW "s\0\0\0\4Z\0\0\0\5T"

TEST(postgresql_portal_keeps_its_statement_while_it_is_fetched_in_parts)
{
	SCRIPT(0, "1-2 SELECT `select ?`\n3-4 DELETE `delete`\n5-6 SELECT `select ?`\n",
	       RECEIVE(PARSE_UNNAMED "B\0\0\0\15c\0\0\0\0\0\0\0\0" FETCH), SEND(PARSED BOUND SUSPENDED),
	       RECEIVE("P\0\0\0\16\0delete\0\0\0" BIND_UNNAMED EXECUTE SYNC),
	       SEND(PARSED BOUND DONE("DELETE") "Z\0\0\0\5T"), RECEIVE(FETCH), SEND(SUSPENDED));
}

TEST(postgresql_statements_prepared_before_the_run_are_known_by_their_replies)
{
	SCRIPT(SCRIPT_OLD | SCRIPT_WHOLE,
	       "1-2 SELECT `SELECT (prepared earlier as S_2) returning price`\n"
	       "3-4 BEGIN `BEGIN (prepared earlier as S_1 on connection 1)` x2\n"
	       "5-6 UPDATE `UPDATE (prepared earlier as S_3 on connection 1)` x2\n"
	       "7-8 SELECT `SELECT (prepared earlier as S_2) returning price` =40001 failed\n"
	       "9-10 DELETE `DELETE (prepared earlier as a name with checksum 1baf66fa)`\n",
	       RECEIVE(BIND("S_2") DESCRIBE EXECUTE SYNC), SEND(BOUND RESULT),
	       RECEIVE(BIND("S_1") EXECUTE BIND("S_3") EXECUTE SYNC), SEND(BOUND BEGUN BOUND DONE("UPDATE") READY),
	       RECEIVE(BIND("S_1") EXECUTE BIND("S_3") EXECUTE SYNC), SEND(BOUND BEGUN BOUND DONE("UPDATE") READY),
	       RECEIVE(BIND("S_2") EXECUTE SYNC), SEND(ERROR("ERROR", "40001") READY),
	       RECEIVE(BIND("'a'") EXECUTE SYNC), SEND(BOUND DONE("DELETE") READY));
}

/* JDBC's pools check a connection in this way before each use. */
TEST(postgresql_empty_query_prepared_before_the_run_is_known_by_its_reply)
{
	SCRIPT(SCRIPT_OLD | SCRIPT_WHOLE, "1-2 empty query\n3-4 empty query\n", RECEIVE(BIND("S_1") EXECUTE SYNC),
	       SEND(BOUND "I\0\0\0\4" READY), RECEIVE(BIND("S_1") EXECUTE SYNC), SEND(BOUND "I\0\0\0\4" READY));
}

TEST(postgresql_large_messages_end_by_their_lengths_or_last_bytes)
{
	SCRIPT(0, "1-7 SELECT `select a ...`\n9-11 SELECT `select ?` failed\n",
	       RECEIVE_LONG("Q\0\0\x10\4select a, 'secret", 4070, "secret' \0"), SEND_LONG(COLUMNS ROW, 8000, ROW),
	       EXPIRE, SEND_LONG("cret", 8000, ROW), SEND(ROW), SEND(DONE("SELECT") "Z\0\0"), SEND("\0\5I"),
	       SEND("A\0\0\0\13pid!a\0\0"), RECEIVE(QUERY), SEND_LONG(COLUMNS, 8000, "\0L1\0Rab\0\0"), SEND(READY));
	SCRIPT(SCRIPT_WHOLE, "1-4 SELECT `select ?` =22012 failed\n", RECEIVE(QUERY), SEND_LONG(COLUMNS, 8000, ROW),
	       SEND(ROW ERROR("ERROR", "22012")), SEND(READY));
	SCRIPT(0, "1-2 SELECT `SELECT (prepared earlier as S_2) returning price`\n",
	       RECEIVE(BIND("S_2") DESCRIBE EXECUTE SYNC), SEND_LONG(BOUND COLUMNS, 8000, DONE("SELECT") READY));
	SCRIPT(0, "1-2 SELECT `select ?` turns late\n", RECEIVE(QUERY), SEND_LONG(COLUMNS, 8000, ""));
}

TEST(postgresql_long_part_of_a_portal_ends_without_a_sync)
{
	SCRIPT(0, "1-4 SELECT `select ?`\n5-6 SELECT `select ?`\n7-10 SELECT `select ?`\n9-10 sync\n",
	       RECEIVE(PARSE_UNNAMED BIND_UNNAMED EXECUTE), SEND_LONG(PARSED BOUND ROW, 8000, ROW), RECEIVE(FLUSH),
	       SEND(ROW "s\0\0\0\4"), RECEIVE(EXECUTE FLUSH), SEND_LONG(ROW, 8000, DONE("SELECT")), RECEIVE(EXECUTE),
	       SEND_LONG(ROW, 8000, ROW), RECEIVE(SYNC), SEND(DONE("SELECT") READY));
}

TEST(postgresql_forgets_the_unnamed_statement_at_a_loss)
{
	SCRIPT(SCRIPT_WHOLE,
	       "1-2 PREPARE `update ?`\n4-5 UPDATE `update ?` lossy\n6-7 DELETE `DELETE (prepared earlier on "
	       "connection 1)`\n",
	       RECEIVE(PARSE("P_0") PARSE_UNNAMED SYNC), SEND(PARSED PARSED READY), LOSE,
	       RECEIVE(BIND("P_0") EXECUTE SYNC), SEND(BOUND DONE("UPDATE") READY), RECEIVE(BIND_UNNAMED EXECUTE SYNC),
	       SEND(BOUND DONE("DELETE") READY));
}

TEST(postgresql_copy_data_is_one_exchange)
{
	SCRIPT(0, "1-2 COPY `COPY t`\n3-6 COPY data\n7-8 SELECT `select ?`\n", RECEIVE(COPY), SEND(COPY_IN),
	       RECEIVE(DATA DATA), RECEIVE_LONG(DATA, 8000, "ret\n"), RECEIVE(DATA "c\0\0\0\4"),
	       SEND(DONE("COPY 1") READY), RECEIVE(QUERY), SEND(RESULT));
	SCRIPT(0, "1-2 COPY `COPY t`\n3-4 COPY data\n", RECEIVE("P\0\0\0\16\0COPY t\0\0\0" BIND_UNNAMED EXECUTE SYNC),
	       SEND(PARSED BOUND COPY_IN), RECEIVE(DATA "c\0\0\0\4" SYNC), SEND(DONE("COPY 1") READY));
	SCRIPT(SCRIPT_WHOLE, "1-2 COPY `COPY t`\n3-4 COPY data =22P02 failed\n6-7 SELECT `select ?`\n", RECEIVE(COPY),
	       SEND(COPY_IN), RECEIVE_LONG(DATA, 8000, ""), SEND(ERROR("ERROR", "22P02") READY),
	       RECEIVE("ret\nc\0\0\0\4"), RECEIVE(QUERY), SEND(RESULT));
	SCRIPT(0, "1-3 COPY `COPY t`\n", RECEIVE(COPY), SEND("H\0\0\0\7\0\0\0" DATA),
	       SEND("c\0\0\0\4" DONE("COPY 1") READY));
}

TEST(postgresql_replication_has_no_requests)
{
	SCRIPT(0, "1-2 START_REPLICATION `START_REPLICATION ?/?`\n", RECEIVE("Q\0\0\0\32START_REPLICATION 0/1\0"),
	       SEND("W\0\0\0\7\0\0\0"), SEND(DATA), RECEIVE(FEEDBACK), SEND(DATA));
	SCRIPT(SCRIPT_OLD, "", RECEIVE(FEEDBACK), SEND("cret" DATA), RECEIVE(FEEDBACK), SEND(DATA));
}

TEST(postgresql_gives_malformed_traffic_no_name)
{
	SCRIPT(0, "1-2 ? turns late\n", RECEIVE("Quite secret"), SEND("a"));
	SCRIPT(0, "1-2 SELECT `select ?`\n3-4 ? turns late\n", RECEIVE(QUERY), SEND(RESULT), RECEIVE("Quite secret"),
	       SEND("a"));
}
