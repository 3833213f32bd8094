/* Actions. The binary turns are as pgbench, the MariaDB connector, redis-benchmark and curl send them. */
#include "collectors/actions/actions.h"
#include "formats/base/memory.h"
#include "tests/unit/unit.h"

#include <string.h>

struct client {
	struct actions *actions;
	struct turn turn;
	struct action action; /* of the latest turn */
};

static void hang_up(struct client *client)
{
	actions_free(client->actions);
}

#define CLIENT(name) __attribute__((cleanup(hang_up))) struct client name = {actions_new(), {.port = 80}, {0}}

static void reconnect(struct client *client)
{
	client->turn.connection++;
	client->turn.number = 0;
}

/* Asks about the turn at each length that it has while it is read, from copies that a sanitizer can guard. */
static const char *send_turn(struct client *client, const char *bytes, size_t length, size_t unseen)
{
	struct turn *turn = &client->turn;

	turn->entry++;
	turn->number++;
	for (turn->length = 0; turn->length <= length; turn->length++) {
		AUTO_FREE uint8_t *copy = xcalloc(turn->length, 1);

		turn->bytes = memcpy(copy, bytes, turn->length);
		turn->ended = turn->length == length;
		turn->total = turn->length + (turn->ended ? unseen : 0);
		client->action = actions_label(client->actions, turn);
		CU_ASSERT_PTR_NULL(strcasestr(client->action.name, "secret"));
	}
	return client->action.name;
}

#define LONG_TURN(bytes, unseen, name)                                                                                 \
	CU_ASSERT_STRING_EQUAL(send_turn(&client, bytes, sizeof(bytes) - 1, unseen), name)
#define TURN(bytes, name) LONG_TURN(bytes, 0, name)
#define FIRST_TURN(bytes, name)                                                                                        \
	reconnect(&client);                                                                                            \
	TURN(bytes, name)
#define COMMANDS(count, more) CU_ASSERT(client.action.commands == (count) && client.action.more_commands == (more))

TEST(http_paths_lose_their_ids_and_queries)
{
	static const char *const cases[][2] = {
		{"/", "/"},
		{"/orders/", "/orders/"},
		{"/orders/17/items/3?token=secret", "/orders/:id/items/:id"},
		{"/a#secret", "/a"},
		{"/cart;jsessionid=secret/view", "/cart/view"},
		{"/api/v2/oauth2/getUserById", "/api/v2/oauth2/getUserById"},
		{"/apis/v1beta1/.well-known/sign_in.html", "/apis/v1beta1/.well-known/sign_in.html"},
		{"/u/123e4567-e89b-12d3-a456-426614174000", "/u/:id"},
		{"/u/deadbeef/secret42/secret@example.com", "/u/:id/:id/:id"},
		{"/t/aXbQsEcReTzP/caf%C3%A9/key=secret/\x1b[2J", "/t/:id/:id/:id/:id"},
		{"/images/20240101.png", "/images/:id.png"},
		{"http://bob:secret@example.com/a?b", "/a"},
		{"http://example.com?secret/a", "/"},
		{"/a/b/c/d/e/f/g/h/i/j/k/l", "/a/b/c/d/e/f/g/h/i/j/..."},
	};
	CLIENT(client);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *request = xasprintf("GET %s HTTP/1.1\r\nHost: a\r\n\r\n", cases[i][0]);
		AUTO_FREE char *name = xasprintf("GET %s", cases[i][1]);

		CU_ASSERT_STRING_EQUAL(send_turn(&client, request, strlen(request), 0), name);
		COMMANDS(1, false);
	}
	TURN("CONNECT secret.example.com:443 HTTP/1.1\r\n\r\n", "CONNECT");
	LONG_TURN("GET /search?q=secret", 5000, "GET /search");
	LONG_TURN("GET /search/secret", 5000, "GET /search/...");
}

TEST(http_counts_pipelined_requests_but_not_bodies)
{
	CLIENT(client);

	TURN("POST /a HTTP/1.1\r\ncontent-length: 24\r\n\r\nGET /secret HTTP/1.1\r\n\r\n"
	     "PUT /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\nGET /c HTTP/1.0\r\n\r\n",
	     "POST /a");
	COMMANDS(3, false);
	LONG_TURN("POST /a HTTP/1.1\r\nContent-Length: 9000\r\n\r\n", 9000, "POST /a");
	COMMANDS(1, false);
	LONG_TURN("GET /a HTTP/1.1\r\n\r\n", 9000, "GET /a");
	COMMANDS(1, true);
}

TEST(a_body_that_is_read_after_the_reply_is_no_request)
{
	CLIENT(client);

	TURN("POST /a HTTP/1.1\r\nContent-Length: 48\r\n\r\n", "POST /a");
	TURN("GET /secret HTTP/1.1\r\n\r\n", "port 80");
	CU_ASSERT_PTR_NOT_NULL(client.action.limit);
	TURN("GET /secret HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n", "GET /b");

	TURN("POST /a HTTP/1.1\r\nContent-Length: 48\r\n\r\n", "POST /a");
	client.turn.number++;
	TURN("GET /after-a-gap HTTP/1.1\r\n\r\n", "GET /after-a-gap");
}

TEST(the_body_after_100_continue_is_the_request)
{
	CLIENT(client);

	TURN("POST /a/1 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 6\r\n\r\n", "POST /a/:id (100-continue)");
	CU_ASSERT(client.action.handshake && client.action.limit);
	TURN("secret", "POST /a/:id");
	CU_ASSERT_FALSE(client.action.handshake);
	TURN("POST /a/1 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 6\r\n\r\nsecret", "POST /a/:id");
	TURN("GET / HTTP/1.1\r\n\r\n", "GET /");
}

TEST(a_load_balancers_header_is_stepped_over)
{
	CLIENT(client);

	FIRST_TURN("PROXY TCP4 192.0.2.1 192.0.2.2 5 80\r\nGET / HTTP/1.1\r\n\r\n", "GET /");
	FIRST_TURN("\r\n\r\n\0\r\nQUIT\n\x20\0\0\2ab*1\r\n$4\r\nPING\r\n", "PING");
}

TEST(resp_names_only_commands)
{
	CLIENT(client);

	TURN("*3\r\n$3\r\nset\r\n$6\r\nsecret\r\n$6\r\nPING\r\n\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", "SET");
	COMMANDS(2, false);
	TURN("*2\r\n$8\r\njson.get\r\n$1\r\nk\r\n", "JSON.GET");
	TURN("*1\r\n$6\r\nsecret\r\n", "unknown command");
	LONG_TURN("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000\r\nsecret", 499996, "SET");
	COMMANDS(1, false);
	FIRST_TURN("PING\r\nPING\r\n", "PING");
	COMMANDS(2, false);
	FIRST_TURN("get a\r\nhget a b\r\n", "GET");
	COMMANDS(2, false);
	FIRST_TURN("AUTH secret\n", "AUTH");
	FIRST_TURN("GET /secret\r\n", "GET");
}

TEST(resp_finds_its_way_into_a_cut_pipeline)
{
	CLIENT(client);

	TURN("*1\r\n$4\r\nPING\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$10\r\nab", "PING");
	TURN("secret\r\n\r\n*1\r\n$4\r\nINFO\r\n*2\r\n$3\r\nGE", "INFO");
	TURN("T\r\n$6\r\nsecret\r\n*1\r\n$4\r\nTIME\r\n", "TIME");
	TURN("secret\r\n", "port 80");
}

TEST(memcached_in_text_meta_and_binary)
{
	CLIENT(client);

	FIRST_TURN("set secret 0 0 7 noreply\r\nget a\r\n\r\nget a b\r\n", "SET");
	COMMANDS(2, false);
	FIRST_TURN("ms secret 2 T9\r\nmn\r\nmg a v\r\nmn\r\n", "MS");
	COMMANDS(3, false);
	reconnect(&client);
	LONG_TURN("gets secret secret secret", 9000, "GETS");
	FIRST_TURN("\x80\x0d\0\6\0\0\0\0\0\0\0\6\0\0\0\0\0\0\0\0\0\0\0\0secret"
		   "\x80\x0a\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
		   "GET");
	COMMANDS(2, false);
}

#define PG_RUN "D\0\0\0\6P\0E\0\0\0\t\0\0\0\0\0"
#define PG_SYNC "S\0\0\0\4"
#define PG_BIND_UNNAMED "B\0\0\0\x13\0\0\0\0\0\1\0\0\0\0015\0\1\0\0"
#define PG_BIND_NAMED "B\0\0\0\x16\0P_0\0\0\0\0\1\0\0\0\0015\0\1\0\0"

TEST(postgresql_from_login_to_logout)
{
	CLIENT(client);

	TURN("\0\0\0\x08\x04\xd2\x16/", "login");
	TURN("\0\0\0B\0\3\0\0user\0postgres\0database\0postgres\0application_name\0pgbench\0\0", "login");
	TURN("p\0\0\0\x0bsecret\0", "login");
	CU_ASSERT(client.action.handshake);
	TURN("Q\0\0\0\x0eselect 5;\0", "SELECT");
	COMMANDS(1, false);
	TURN("Q\0\0\0\x20/*secret*/ --x\n (Values(1))\0", "VALUES");
	TURN("Q\0\0\0\x0bsecret\0", "unknown statement");
	TURN("d\0\0\0\x0bsecret\nc\0\0\0\4", "COPY data");
	TURN("X\0\0\0\4", "logout");
}

TEST(postgresql_extended_and_prepared)
{
	CLIENT(client);

	FIRST_TURN("P\0\0\0\x12\0select $1;\0\0\0" PG_BIND_UNNAMED PG_RUN PG_SYNC, "SELECT");
	COMMANDS(1, false);
	TURN("P\0\0\0\x15P_0\0update $1;\0\0\0" PG_SYNC, "PREPARE");
	TURN(PG_BIND_NAMED PG_RUN PG_SYNC, "UPDATE");
	TURN("Q\0\0\0\nBEGIN\0" PG_BIND_NAMED PG_RUN PG_SYNC, "UPDATE");
	COMMANDS(2, false);
	client.turn.number++;
	TURN(PG_BIND_UNNAMED PG_RUN PG_SYNC, "EXECUTE");
	TURN(PG_BIND_NAMED PG_RUN "C\0\0\0\tSP_0\0" PG_SYNC, "UPDATE");
	TURN(PG_BIND_NAMED PG_RUN PG_SYNC, "EXECUTE");
	FIRST_TURN(PG_BIND_NAMED PG_RUN PG_SYNC, "EXECUTE");
	CU_ASSERT_PTR_NOT_NULL(client.action.limit);
}

#define MY_LOGIN "\x27\0\0\1\x8c\xa2\xbe\0\0\0\x10\0-\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x1d\0\0\0secret\0"
#define MY_PREPARE(verb) "\t\0\0\0\x16" verb " 1"
#define MY_EXECUTE(number) "\n\0\0\0\x17" number "\0\0\0\0\1\0\0\0"

TEST(mysql_from_login_to_logout)
{
	CLIENT(client);

	TURN(MY_LOGIN, "login");
	TURN("\6\0\0\3secret", "login");
	TURN("\t\0\0\0\3select 1", "SELECT");
	TURN("\x0b\0\0\0\3\0\1insert 1", "INSERT");
	TURN("\x11\0\0\0\3/*!40101 SET a*/", "SET");
	TURN(MY_PREPARE("select"), "PREPARE");
	TURN(MY_PREPARE("update"), "PREPARE");
	TURN(MY_EXECUTE("\2"), "UPDATE");
	TURN(MY_EXECUTE("\1"), "SELECT");
	TURN("\5\0\0\0\x19\2\0\0\0\5\0\0\0\x16"
	     "do 3\n\0\0\0\x17\xff\xff\xff\xff\0\1\0\0\0",
	     "DO");
	COMMANDS(1, false);
	TURN(MY_EXECUTE("\3"), "DO");
	TURN("\1\0\0\0\x0e", "ping");
	TURN("\1\0\0\0\1", "logout");
}

TEST(mysql_statements_get_verbs_only_once_their_numbers_are_settled)
{
	CLIENT(client);

	TURN(MY_LOGIN, "login");
	TURN(MY_PREPARE("select"), "PREPARE");
	TURN(MY_PREPARE("update"), "PREPARE");
	TURN(MY_EXECUTE("\7"), "EXECUTE");
	TURN(MY_EXECUTE("\6"), "SELECT");
	TURN(MY_EXECUTE("\7"), "UPDATE");

	FIRST_TURN(MY_EXECUTE("\5"), "EXECUTE");
	TURN(MY_PREPARE("delete"), "PREPARE");
	TURN(MY_EXECUTE("\4"), "EXECUTE");
	FIRST_TURN(MY_PREPARE("delete"), "PREPARE");
	TURN(MY_EXECUTE("\t"), "DELETE");
	TURN(MY_EXECUTE("\4"), "EXECUTE");
}

TEST(tls_and_http2_are_detected_and_named)
{
	CLIENT(client);

	LONG_TURN("\x16\3\1\2\0\1\0\1\xfc\3\3", 506, "TLS handshake");
	LONG_TURN("\x14\3\3\0\1\1\x17\3\3\0E", 69, "TLS handshake");
	CU_ASSERT(client.action.handshake);
	LONG_TURN("\x17\3\3\0`", 96, "port 80");
	CU_ASSERT(!client.action.handshake && strstr(client.action.limit, "--tls"));
	TURN("GET /decrypted HTTP/1.1\r\n\r\n", "GET /decrypted");
	LONG_TURN("\x17\3\3\0\x13", 19, "TLS close");

	FIRST_TURN("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", "HTTP/2 control");
	FIRST_TURN("\0\0\3\1\5\0\0\0\1\x82\x84\x86\0\0\3\1\5\0\0\0\3\x82\x84\x86", "port 80");
	CU_ASSERT(client.action.commands == 2 && strstr(client.action.limit, "HTTP/2"));
}

TEST(anything_else_is_named_after_its_port)
{
	CLIENT(client);

	FIRST_TURN("secret\r\n", "port 80");
	FIRST_TURN("hello\r\n", "port 80");
	FIRST_TURN("ping\n", "port 80");
	FIRST_TURN("\7\0\0\0\3secret", "port 80");
	FIRST_TURN("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0", "port 80");
	CU_ASSERT(!client.action.commands && !client.action.limit);
	client.turn.port = 0;
	FIRST_TURN("Quite secret", "unix socket");
}

TEST(actions_past_the_cap_are_other)
{
	CLIENT(client);

	TURN("GET /early HTTP/1.1\r\n\r\n", "GET /early");
	for (unsigned i = 0; i < ACTIONS_LIMIT; i++) {
		AUTO_FREE char *name = xasprintf("job %u", i);

		actions_admit(client.actions, name);
	}
	CU_ASSERT_STRING_EQUAL(actions_admit(client.actions, "job 7"), "job 7");
	CU_ASSERT_STRING_EQUAL(actions_admit(client.actions, "late"), "other");
	TURN("GET /early HTTP/1.1\r\n\r\n", "GET /early");
	TURN("GET /late HTTP/1.1\r\n\r\n", "other");
	CU_ASSERT_PTR_NOT_NULL(client.action.limit);
}

static void come_and_go(struct client *client, unsigned count)
{
	static uint64_t connection = 1000;

	while (count--)
		actions_label(client->actions, &(struct turn){.connection = connection++});
}

TEST(busy_connections_are_remembered_and_idle_ones_forgotten)
{
	CLIENT(client);

	TURN("P\0\0\0\x15P_0\0update $1;\0\0\0" PG_SYNC, "PREPARE");
	for (unsigned i = 0; i < 5; i++) {
		come_and_go(&client, 10000);
		TURN(PG_BIND_NAMED PG_RUN PG_SYNC, "UPDATE");
	}
	come_and_go(&client, 40000);
	TURN(PG_BIND_NAMED PG_RUN PG_SYNC, "EXECUTE");
}
