/* HTTP/2 and gRPC. Headers are compressed by libnghttp2, as its clients and servers would. */
#include "formats/base/memory.h"
#include "tests/unit/script.h"
#include "tests/unit/unit.h"

#include <nghttp2/nghttp2.h>
#include <string.h>

#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
#define PING                                                                                                           \
	"\0\0\x08\6\0\0\0\0\0"                                                                                         \
	"12345678"
#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"

#define GET(path) ":method", "GET", ":scheme", "http", ":path", path, ":authority", "secret"
#define CALL(path) ":method", "POST", ":scheme", "http", ":path", path, ":authority", "secret", "te", "trailers"

enum {
	CLIENT = STEP_RECEIVE,
	SERVER = STEP_SEND
};
enum {
	MORE,
	END = NGHTTP2_FLAG_END_STREAM
};

/* A script that is being written. */
struct talk {
	nghttp2_hd_deflater *deflaters[2];
	VEC(struct step) steps;
};

static void forget_steps(struct talk *talk)
{
	vec_for_each (step, &talk->steps)
		free((char *)step->head);
	talk->steps.count = 0;
}

static void end_talk(struct talk *talk)
{
	forget_steps(talk);
	free(talk->steps.items);
	for (size_t side = 0; side < 2; side++)
		if (talk->deflaters[side])
			nghttp2_hd_deflate_del(talk->deflaters[side]);
}

#define TALK __attribute__((cleanup(end_talk))) struct talk talk = {0}
#define GIVES(options, expected) CU_ASSERT(script_gives(options, expected, talk.steps.items, talk.steps.count))

static void add(struct talk *talk, struct step step)
{
	step.head = memcpy(xcalloc(step.head_length + 1, 1), step.head ?: "", step.head_length);
	*vec_add(&talk->steps) = step;
}

#define ADD(...) add(&talk, (struct step)__VA_ARGS__)

static void frame(struct talk *talk, int side, int type, int flags, unsigned stream, const void *content, size_t length)
{
	AUTO_FREE uint8_t *bytes = xcalloc(9 + length, 1);

	memcpy(bytes, (uint8_t[]){0, length >> 8, length, type, flags, 0, stream >> 16, stream >> 8, stream}, 9);
	memcpy(bytes + 9, content, length);
	add(talk, (struct step){side, .head = (char *)bytes, .head_length = 9 + length});
}

static size_t compress(struct talk *talk, int side, const char *const *texts, uint8_t block[static 4096])
{
	nghttp2_nv fields[16];
	size_t count = 0;

	for (; *texts; texts += 2)
		fields[count++] =
			(nghttp2_nv){(uint8_t *)texts[0], (uint8_t *)texts[1], strlen(texts[0]), strlen(texts[1]), 0};
	if (!talk->deflaters[side])
		nghttp2_hd_deflate_new(&talk->deflaters[side], 4096);
	return nghttp2_hd_deflate_hd(talk->deflaters[side], block, 4096, fields, count);
}

static void headers(struct talk *talk, int side, unsigned stream, int flags, const char *const *texts)
{
	uint8_t block[4096];

	frame(talk, side, NGHTTP2_HEADERS, flags | NGHTTP2_FLAG_END_HEADERS, stream, block,
	      compress(talk, side, texts, block));
}

#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define HEADERS(side, stream, flags, ...) headers(&talk, side, stream, flags, FIELDS(__VA_ARGS__))
#define DATA(side, stream, flags) frame(&talk, side, NGHTTP2_DATA, flags, stream, "secret", 6)
#define RESET(side, stream, error) frame(&talk, side, NGHTTP2_RST_STREAM, 0, stream, (uint8_t[]){0, 0, 0, error}, 4)

/* Blocks as Go writes them, which unlike libnghttp2 adds paths to its table. */
#define BLOCK(side, stream, flags, block)                                                                              \
	frame(&talk, side, NGHTTP2_HEADERS, (flags) | NGHTTP2_FLAG_END_HEADERS, stream, block, sizeof(block) - 1)

TEST(overlapping_streams_are_requests_of_their_own)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	HEADERS(CLIENT, 1, END, GET("/slow?secret"), "traceparent",
		"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01");
	HEADERS(CLIENT, 3, END, ":method", "DELETE", ":scheme", "http", ":path", "/quick", ":authority", "secret");
	HEADERS(SERVER, 1, MORE, ":status", "103");
	HEADERS(SERVER, 3, END, ":status", "503");
	HEADERS(SERVER, 1, MORE, ":status", "200");
	ADD(EXPIRE);
	DATA(SERVER, 1, END);
	ADD(RECEIVE(PING));
	ADD(SEND(PING));
	HEADERS(CLIENT, 5, END, ":method", "DELETE", ":scheme", "http", ":path", "/again", ":authority", "secret");
	HEADERS(SERVER, 5, END, ":status", "503");
	GIVES(0,
	      "2-8 GET /slow =200 trace=" TRACE "\n3-5 DELETE /quick =503 failed\n11-12 DELETE /again =503 failed\n");
}

TEST(grpc_has_the_status_of_its_trailers)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	for (unsigned stream = 1; stream <= 3; stream += 2) {
		HEADERS(CLIENT, stream, MORE, CALL("/shop.Users/GetUserByID"));
		DATA(CLIENT, stream, END);
		HEADERS(SERVER, stream, MORE, ":status", "200");
		HEADERS(SERVER, stream, END, "grpc-status", "0", "grpc-message", "");
	}
	HEADERS(CLIENT, 5, MORE, CALL("/shop.Users/List"));
	HEADERS(SERVER, 5, END, ":status", "200", "grpc-status", "14", "grpc-message", "secret");
	RESET(SERVER, 5, NGHTTP2_NO_ERROR);
	DATA(CLIENT, 5, END);
	GIVES(0, "2-5 POST /shop.Users/GetUserByID =0\n6-9 POST /shop.Users/GetUserByID =0\n"
		 "10-11 POST /shop.Users/List =14 failed\n");
}

TEST(a_reset_ends_its_stream)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	HEADERS(CLIENT, 1, END, GET("/timed-out"));
	HEADERS(CLIENT, 3, END, GET("/heard-enough"));
	HEADERS(CLIENT, 5, END, GET("/refused"));
	HEADERS(CLIENT, 7, END, GET("/closed"));
	HEADERS(SERVER, 3, MORE, ":status", "200");
	RESET(CLIENT, 1, NGHTTP2_CANCEL);
	RESET(CLIENT, 3, NGHTTP2_CANCEL);
	RESET(SERVER, 5, NGHTTP2_REFUSED_STREAM);
	DATA(SERVER, 3, END);
	GIVES(0, "2-7 GET /timed-out =CANCEL failed unanswered\n3-8 GET /heard-enough =200 unanswered\n"
		 "4-9 GET /refused =REFUSED_STREAM failed unanswered\n5-5 GET /closed unanswered\n");
}

TEST(blocks_may_be_padded_continued_or_promised)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	frame(&talk, CLIENT, NGHTTP2_HEADERS, END | NGHTTP2_FLAG_PADDED | NGHTTP2_FLAG_PRIORITY, 1,
	      "\2\0\0\0\0\1\x82\x44\2/\0\0", 12);
	frame(&talk, CLIENT, NGHTTP2_CONTINUATION, NGHTTP2_FLAG_END_HEADERS, 1, "a", 1);
	frame(&talk, CLIENT, 0x10, 0, 0, "extension", 9);
	frame(&talk, SERVER, NGHTTP2_HEADERS, END, 1,
	      "\x48\3"
	      "50",
	      4);
	frame(&talk, SERVER, NGHTTP2_CONTINUATION, NGHTTP2_FLAG_END_HEADERS, 1, "2", 1);
	BLOCK(CLIENT, 3, END, "\x82\xbe");
	frame(&talk, SERVER, NGHTTP2_PUSH_PROMISE, NGHTTP2_FLAG_END_HEADERS, 3, "\0\0\0\2\x82\x44\2/b", 9);
	BLOCK(SERVER, 3, END, "\xbf");
	BLOCK(SERVER, 2, END, "\x88");
	GIVES(0, "2-6 GET /a =502 failed\n7-9 GET /a =502 failed\n");
}

TEST(the_table_of_headers_is_followed_through_evictions)
{
	TALK;
	AUTO_FREE char *expected = NULL;
	size_t length;
	FILE *out = xopen_memstream(&expected, &length);

	ADD(RECEIVE(PREFACE));
	for (unsigned i = 0; i < 2000; i++) {
		AUTO_FREE char *method = xasprintf("M%u", i * i % 97);
		AUTO_FREE char *other = xasprintf("%0*u", i % 90, i);
		AUTO_FREE char *status = xasprintf("%u", 200 + i * 7 % 150);

		HEADERS(CLIENT, 2 * i + 1, END, ":method", method, ":path", "/", "x-other", other);
		HEADERS(SERVER, 2 * i + 1, END, ":status", status, "x-other", other);
		fprintf(out, "%u-%u %s / =%s\n", 2 * i + 2, 2 * i + 3, method, status);
	}
	fclose(out);
	GIVES(SCRIPT_WHOLE, expected);
}

TEST(an_old_connection_names_what_it_can_and_keeps_the_rest_apart)
{
	TALK;

	ADD(RECEIVE(PING));
	DATA(SERVER, 901, MORE);
	BLOCK(CLIENT, 1001, END, "\x83\x86\xc0\xc1");
	BLOCK(CLIENT, 1003, END, "\x83\x86\xbf\xc1");
	BLOCK(CLIENT, 1005, END,
	      "\x83\x86\x44\4/new\xc2\x0f\x35\x37"
	      "00-" TRACE "-00f067aa0ba902b7-01");
	BLOCK(CLIENT, 1007, END, "\x83\x86\xc1\xc2");
	BLOCK(CLIENT, 1009, END, "\x83\x86\xbe\xc2");
	BLOCK(SERVER, 1001, MORE, "\x88\xc0");
	BLOCK(SERVER, 1001, END, "\xbf\xbe");
	BLOCK(SERVER, 1003, END,
	      "\x88\xc0\x7f\0\1"
	      "5");
	BLOCK(SERVER, 1005, END, "\x88\xc1\xbe");
	BLOCK(SERVER, 1007, END, "\x8e");
	BLOCK(SERVER, 1009, END, "\x88\xc1\xc2");
	GIVES(SCRIPT_OLD | SCRIPT_WHOLE,
	      "3-9 POST (unseen path 1)\n4-10 POST (unseen path 2) =5 failed\n5-11 POST /new =5 failed trace=" TRACE
	      "\n"
	      "6-12 POST (unseen path 1) =500 failed\n7-13 POST /new\n");
}

TEST(an_old_connection_is_recognised_from_a_frame_that_is_read_in_pieces)
{
	TALK;

	HEADERS(CLIENT, 77, END, GET("/a"));
	HEADERS(SERVER, 77, END, ":status", "200");
	GIVES(SCRIPT_OLD, "1-2 GET /a =200\n");
}

TEST(an_upgraded_request_is_stream_1)
{
	TALK;

	ADD(RECEIVE("GET /a HTTP/1.1\r\nUpgrade: h2c\r\n\r\n"));
	ADD(SEND("HTTP/1.1 101 Switching Protocols\r\nUpgrade: h2c\r\n\r\n\0\0\0\4\0\0\0\0\0"));
	ADD(RECEIVE(PREFACE));
	HEADERS(SERVER, 1, END, ":status", "404");
	HEADERS(CLIENT, 3, END, GET("/b"));
	HEADERS(SERVER, 3, END, ":status", "200");
	GIVES(0, "1-4 GET /a =404\n5-6 GET /b =200\n");
}

TEST(streams_that_may_have_ended_unseen_are_marked)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	HEADERS(CLIENT, 1, END, GET("/in-the-tail"));
	HEADERS(CLIENT, 3, END, GET("/in-the-middle"));
	HEADERS(CLIENT, 5, END, GET("/later"));
	ADD(SEND_LONG("\0\0\1\1\4\0\0\0\1\x88\0\x20\0\0\0\0\0\0\1", 20000, "body\0\0\0\0\1\0\0\0\1"));
	HEADERS(SERVER, 5, MORE, ":status", "200");
	ADD(EXPIRE);
	ADD(SEND_LONG("\0\x40\0\0\1\0\0\0\5", 16384, ""));
	GIVES(0, "2-5 GET /in-the-tail =200\n3-5 GET /in-the-middle lossy late\n4-8 GET /later =200\n");
}

TEST(after_a_lost_event_no_path_is_taken_from_the_old_table)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	BLOCK(CLIENT, 1, END, "\x82\x44\2/a");
	ADD(LOSE);
	ADD(RECEIVE("the rest of a body"));
	BLOCK(CLIENT, 5, END, "\x82\xbe");
	BLOCK(SERVER, 5, END, "\x88");
	BLOCK(CLIENT, 7, END, "\x82\x44\2/c");
	BLOCK(SERVER, 7, END, "\x88");
	GIVES(SCRIPT_WHOLE, "2-2 GET /a lossy late\n5-6 GET (unseen path 1) =200 lossy\n7-8 GET /c =200\n");
}

TEST(malformed_headers_get_a_plain_name)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	BLOCK(CLIENT, 1, END, "\x02\x08secret()\x04\7/secret");
	BLOCK(CLIENT, 3, END, "\x04\x83\xff\xff\xff\x82");
	HEADERS(CLIENT, 5, END, GET("/sound"));
	GIVES(0, "2-2 ? unanswered\n3-3 ? unanswered\n4-4 GET /sound unanswered\n");
}

TEST(long_messages_do_not_cost_a_connection_its_tables)
{
	TALK;

	ADD(RECEIVE(PREFACE));
	BLOCK(CLIENT, 1, MORE, "\x83\x44\2/a");
	ADD(RECEIVE_LONG("\0\x40\0\0\0\0\0\0\1", 100000, "body"));
	BLOCK(SERVER, 1, MORE,
	      "\x48\3"
	      "201");
	ADD(SEND_LONG("\0\x40\0\0\0\0\0\0\1", 100000, "body"));
	DATA(SERVER, 1, END);
	BLOCK(CLIENT, 3, END, "\x83\xbe");
	BLOCK(SERVER, 3, END, "\xbe");
	GIVES(SCRIPT_WHOLE, "2-6 POST /a =201\n7-8 POST /a =201\n");
}
