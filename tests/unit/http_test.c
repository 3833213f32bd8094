/* HTTP/1, the PROXY header, and what follows an upgrade. */
#include "formats/base/memory.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <string.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: secret\r\n\r\n"
#define OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define CHUNKED "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, Chunked\r\n\r\n"
#define UPGRADE(to) "HTTP/1.1 101 Switching Protocols\r\nUpgrade: " to "\r\n\r\n"
#define TEXT_FRAME "\x81\x82maskhi"

TEST(http_paths_lose_their_queries_schemes_and_hosts)
{
	static const char *const cases[][2] = {
		{"GET /", "GET /"},
		{"GET /orders/17?token=secret", "GET /orders/17"},
		{"GET /a#secret", "GET /a"},
		{"GET HTTP://bob:secret@example.com/a?b", "GET /a"},
		{"GET hTTps://example.com?secret/a", "GET /"},
		{"OPTIONS *", "OPTIONS"},
		{"VERSION-CONTROL /a", "VERSION-CONTROL /a"},
		{"brew /pot", "brew /pot"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *request = xasprintf("%s HTTP/1.1\r\n\r\n", cases[i][0]);
		AUTO_FREE char *expected = xasprintf("1-2 %s =200\n", cases[i][1]);

		SCRIPT(0, expected, {STEP_RECEIVE, .head = request, .head_length = strlen(request)}, SEND(OK));
	}
	SCRIPT(0, "1-2 GET /search =200\n", RECEIVE_LONG("GET /search?q=secret", 5000, "\r\n\r\n"), SEND(OK));
	SCRIPT(0, "1-2 GET /search/... =200\n", RECEIVE_LONG("GET /search/secret", 5000, "\r\n\r\n"), SEND(OK));
}

TEST(a_very_long_path_is_cut_at_a_segment)
{
	AUTO_FREE char *request = xasprintf("GET /a/secret%01500d HTTP/1.1\r\nCookie: %0300d\r\n\r\n", 0, 0);

	SCRIPT(0, "1-2 GET /a/... =200\n3-4 GET /b =200\n",
	       {STEP_RECEIVE, .head = request, .head_length = strlen(request)}, SEND(OK), RECEIVE(GET("/b")), SEND(OK));
}

TEST(http_replies_end_where_their_framing_says)
{
	SCRIPT(0, "1-4 GET /a =200\n6-10 GET /b =200\n", RECEIVE(GET("/a")),
	       SEND("HTTP/1.1 200 OK\r\ncontent-length:  4 \r\n\r\nab"), EXPIRE, SEND("cd"),
	       SEND("HTTP/1.1 408 Timeout\r\n\r\n"), RECEIVE("\r\n" GET("/b")), SEND(CHUNKED "5;x=y\r\n0\r\n\r\n\r\n"),
	       EXPIRE, SEND("0\r\nTrailer: 1\r\n"), SEND("\r\n"));
	SCRIPT(0, "1-4 GET /a =200 late\n", RECEIVE(GET("/a")), SEND("HTTP/1.0 200 OK\n\nab"), EXPIRE, SEND("cd"));
	SCRIPT(0, "1-2 GET /a =200 unanswered\n", RECEIVE(GET("/a")), SEND(CHUNKED "1\r\na\r\n"));
}

TEST(some_http_replies_have_no_body)
{
	SCRIPT(0, "1-2 HEAD /a =200\n3-4 GET /b =304\n5-7 GET /c =204\n", RECEIVE("HEAD /a HTTP/1.1\r\n\r\n"),
	       SEND("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), RECEIVE(GET("/b")),
	       SEND("HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"), RECEIVE(GET("/c")),
	       SEND("HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n"), SEND("HTTP/1.1 204\r\n\r\n"));
}

TEST(a_pipelined_batch_ends_with_its_last_reply)
{
	SCRIPT(0, "1-5 POST /a =503 x4 failed\n3-6 GET /d =200\n",
	       RECEIVE("POST /a HTTP/1.1\r\ncontent-length: 24\r\n\r\nGET /secret HTTP/1.1\r\n\r\n"
		       "PUT /b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
		       "HEAD /c HTTP/1.1\r\n\r\n" GET("/c")),
	       SEND(OK), RECEIVE(GET("/d")), SEND("HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n" CHUNKED), SEND(OK),
	       SEND(OK));
	SCRIPT(0, "1-3 GET /a x1+ turns\n4-5 GET /b =200\n", RECEIVE_LONG(GET("/a"), 9000, "\r\n\r\n"), SEND(OK),
	       SEND(OK), RECEIVE(GET("/b")), SEND(OK));
}

#define POST(headers) "POST /a HTTP/1.1\r\nContent-Length: 24\r\n" headers "\r\n"
#define BODY "GET /secret HTTP/1.1\r\n\r\n"

TEST(a_reply_may_come_before_the_requests_body)
{
	SCRIPT(0, "1-4 POST /a =200\n", RECEIVE(POST("")), SEND(CHUNKED), RECEIVE(BODY), SEND("0\r\n\r\n"));
	SCRIPT(0, "1-2 POST /a =200\n4-5 GET /b =200\n", RECEIVE(POST("")), SEND(OK), RECEIVE(BODY), RECEIVE(GET("/b")),
	       SEND(OK));
}

TEST(waiting_for_100_continue_is_one_request)
{
#define EXPECTING RECEIVE(POST("Expect: 100-continue\r\n"))
#define REFUSAL SEND("HTTP/1.1 417 No\r\nContent-Length: 0\r\n\r\n")
	SCRIPT(0, "1-4 POST /a =200\n", EXPECTING, SEND("HTTP/1.1 100 Continue\r\n\r\n"), RECEIVE(BODY), SEND(OK));
	SCRIPT(0, "1-2 POST /a =417\n3-4 GET /b =200\n", EXPECTING, REFUSAL, RECEIVE(GET("/b")), SEND(OK));
	SCRIPT(0, "1-2 POST /a =417\n4-5 GET /b =200\n", EXPECTING, REFUSAL, RECEIVE("twenty-four secret bytes"),
	       RECEIVE(GET("/b")), SEND(OK));
}

TEST(http_steps_over_unseen_middles)
{
	SCRIPT(0, "1-3 POST /a =200\n", RECEIVE_LONG("POST /a HTTP/1.1\r\nContent-Length: 9002\r\n\r\n", 9000, "ab"),
	       SEND("HTTP/1.1 200 OK\r\nContent-Length: 70000\r\n\r\n"), SEND_LONG("", 70000, ""));
	SCRIPT(0, "1-3 POST /a =200\n4-5 GET /b =200\n", RECEIVE_LONG("POST /a HTTP/1.1\r\nCookie: ", 5000, "\r\n\r\n"),
	       RECEIVE(BODY), SEND(OK), RECEIVE(GET("/b")), SEND(OK));
	SCRIPT(0, "1-4 GET /a =200\n", RECEIVE(GET("/a")), SEND_LONG(CHUNKED "1\r\na\r\n", 9000, "a\r\n"), EXPIRE,
	       SEND("0\r\n\r\n"), SEND("stray"));
	SCRIPT(0, "1-3 GET /a =200\n4-5 GET /b =200\n", RECEIVE(GET("/a")),
	       SEND_LONG("HTTP/1.1 200 OK\r\nA: ", 9000, "a"), SEND("b"), RECEIVE(GET("/b")), SEND(OK));
	SCRIPT(0, "1-4 GET /a =200 late\n", RECEIVE(GET("/a")),
	       SEND_LONG("HTTP/1.1 200 OK\r\nContent-Length: 9000\r\nA: ", 5000, "a"), EXPIRE, SEND_LONG("", 8000, ""),
	       EXPIRE, SEND("stray"));
	SCRIPT(0, "1-2 GET /a late\n", RECEIVE(GET("/a")), SEND_LONG("", 100, ""), EXPIRE);
}

TEST(a_traceparent_gives_the_trace_id)
{
#define TRACED(value) RECEIVE("GET / HTTP/1.1\r\nTraceParent: " value "\r\n\r\n"), SEND(OK)
	SCRIPT(0, "1-2 GET / =200 trace=4bf92f3577b34da6a3ce929d0e0e4736\n3-4 GET / =200\n5-6 GET / =200\n",
	       TRACED("00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"),
	       TRACED("ff-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"),
	       TRACED("00-4bf92f3577b34da6a3ce929d0e0e473x-00f067aa0ba902b7-01"));
}

TEST(malformed_http_gets_a_plain_name)
{
	SCRIPT(0, "1-2 ? turns late\n", RECEIVE("secret /secret SECRET/1.1\r\n\r\n"), SEND(OK));
	SCRIPT(0, "1-2 GET /a =200\n3-4 ? turns\n5-6 GET /b =200\n", RECEIVE(GET("/a")), SEND(OK),
	       RECEIVE("secret(1) / HTTP/1.1\r\n\r\n"), SEND(OK), RECEIVE(GET("/b")), SEND(OK));
}

TEST(an_old_connection_may_begin_in_mid_message)
{
	SCRIPT(SCRIPT_OLD, "2-3 ? turns\n4-5 BREW /b =200\n", SEND("the rest of a reply"),
	       RECEIVE("ET / HTTP/1.1\r\n\r\n"), SEND(OK), RECEIVE("BREW /b HTTP/1.1\r\n\r\n"), SEND(OK));
}

TEST(a_lost_event_marks_http_requests_until_a_boundary)
{
	SCRIPT(0, "1-3 GET /a lossy turns\n4-5 ? lossy turns\n6-7 GET /b =200 lossy\n8-9 GET /c =200\n",
	       RECEIVE(GET("/a")), LOSE, SEND("ok"), RECEIVE("{secret}"), SEND(OK), RECEIVE(GET("/b")), SEND(OK),
	       RECEIVE(GET("/c")), SEND(OK));
	SCRIPT(0, "1-1 GET /a lossy turns unanswered\n3-4 GET /b =200 lossy\n", RECEIVE(GET("/a")), LOSE,
	       RECEIVE(GET("/b")), SEND(OK));
}

TEST(a_load_balancers_header_is_no_part_of_a_request)
{
	SCRIPT(0, "2-3 GET / =200\n", RECEIVE("PROXY TCP4 192.0.2.1 192.0.2.2 5 80\r\n"), RECEIVE(GET("/")), SEND(OK));
	SCRIPT(0, "1-2 GET / =200\n", RECEIVE("\r\n\r\n\0\r\nQUIT\n\x20\0\0\2ab" GET("/")), SEND(OK));
	SCRIPT(0, "", RECEIVE("PROXY UNKNOWN\r\n"));
}

TEST(pushes_after_an_upgrade_stretch_no_request)
{
	SCRIPT(0, "1-2 GET /chat =101\n4-4 WebSocket message one-way\n7-9 WebSocket message one-way\n",
	       RECEIVE(GET("/chat")), SEND(UPGRADE("WebSocket") "\x81\1a"), SEND("\x81\1a"), RECEIVE(TEXT_FRAME),
	       SEND("\x81\1a"), RECEIVE("\x8a\x80mask"), RECEIVE("\1\xfe\0\1maska"), RECEIVE("\x89\x80mask"),
	       RECEIVE("\x80\x81maska"), SEND("\x81\1a"));
	SCRIPT(SCRIPT_OLD | SCRIPT_WHOLE, "1-1 WebSocket message one-way\n4-4 WebSocket message lossy one-way\n",
	       RECEIVE(TEXT_FRAME), SEND("\x81\1a"), LOSE, RECEIVE(TEXT_FRAME), SEND("\x81\1a"));
	SCRIPT(SCRIPT_WHOLE, "1-3 CONNECT =200\n4-4 tunnel data one-way\n",
	       RECEIVE("CONNECT secret.example.com:443 HTTP/1.1\r\n\r\n"), RECEIVE("early"),
	       SEND("HTTP/1.1 200 OK\r\n\r\n"), RECEIVE(GET("/secret")), SEND(OK));
}
