/* Measures the time that following one small request and its reply takes, and the memory of an idle connection. */
#include "collectors/protocols/conversation.h"
#include "formats/base/memory.h"

#include <malloc.h>
#include <string.h>
#include <time.h>

#define CONNECTIONS 50000
#define ROUNDS 7
#define LONGEST 1024

struct bytes {
	const char *text;
	size_t length;
};

#define BYTES(literal)                                                                                                 \
	{                                                                                                              \
		literal, sizeof(literal) - 1                                                                           \
	}

#define HTTP_REPLY                                                                                                     \
	BYTES("HTTP/1.1 200 OK\r\nServer: nginx/1.22.1\r\nDate: Sat, 26 Dec 2026 11:00:00 GMT\r\n"                     \
	      "Content-Type: text/plain\r\nContent-Length: 4\r\nConnection: keep-alive\r\n\r\ndone")

static const struct sample {
	const char *name;
	struct bytes opening, request, reply;
	bool numbers_streams;
} samples[] = {
	{"turns", .request = BYTES("{\"ask\": 1}\n"), .reply = BYTES("{\"answer\": 2}\n")},
	{"HTTP/1", .request = BYTES("GET /orders/17 HTTP/1.1\r\nHost: localhost\r\n\r\n"), .reply = HTTP_REPLY},
	{"HTTP/2", BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\16\1\5\0\0\0\1\x82\x86\x44\12/orders/17"),
	 BYTES("\0\0\3\1\5\0\0\0\1\x82\x86\xbe"), BYTES("\0\0\1\1\5\0\0\0\1\x88"), true},
	{"TLS", .request = BYTES("\27\3\3\0\24twenty bytes of data"),
	 .reply = BYTES("\27\3\3\0\24twenty bytes of data")},
	{"RESP", .request = BYTES("*2\r\n$3\r\nGET\r\n$16\r\nkey:000000000017\r\n"), .reply = BYTES("$3\r\nxxx\r\n")},
};

static size_t answered;

static struct exchange *on_begin(void *owner)
{
	return memset(owner, 0, sizeof(struct exchange));
}

static void on_part(void *owner, struct exchange *exchange)
{
	(void)owner;
	(void)exchange;
}

static void on_end(void *owner, struct exchange *exchange, enum exchange_ending ending)
{
	(void)owner;
	answered += ending == EXCHANGE_ANSWERED;
	free(TAKE(exchange->path));
	free(TAKE(exchange->statement));
}

static void take(struct conversation *conversation, bool sent, struct bytes bytes, uint8_t stream)
{
	uint8_t copy[LONGEST];

	memcpy(copy, bytes.text, bytes.length);
	if (stream)
		copy[8] = stream;
	conversation_take(conversation, &(struct payload){sent, bytes.length, copy, .head_length = bytes.length});
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void measure(const struct sample *sample)
{
	static const struct conversation_listener listener = {on_begin, on_part, on_end, NULL};
	static struct conversation *conversations[CONNECTIONS];
	static struct exchange exchanges[CONNECTIONS];
	struct protocols *protocols = protocols_new(&listener);
	size_t before = mallinfo2().uordblks;
	double best = 1e9;

	answered = 0;
	for (size_t i = 0; i < CONNECTIONS; i++) {
		conversations[i] = conversation_new(protocols, &exchanges[i], true);
		take(conversations[i], false, sample->opening.length ? sample->opening : sample->request, 0);
		take(conversations[i], true, sample->reply, 0);
	}
	for (unsigned round = 1; round <= ROUNDS; round++) {
		uint8_t stream = sample->numbers_streams ? 2 * round + 1 : 0;
		double began = seconds();

		for (size_t i = 0; i < CONNECTIONS; i++) {
			take(conversations[i], false, sample->request, stream);
			take(conversations[i], true, sample->reply, stream);
		}
		double took = seconds() - began;

		best = took < best ? took : best;
	}
	size_t held = mallinfo2().uordblks - before;

	for (size_t i = 0; i < CONNECTIONS; i++)
		conversation_free(conversations[i]);
	protocols_free(protocols);
	printf("%-8s %6.0f ns a request  %5zu bytes a connection  %zu of %d answered\n", sample->name,
	       best * 1e9 / CONNECTIONS, held / CONNECTIONS, answered, (ROUNDS + 1) * CONNECTIONS);
}

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		measure(&samples[i]);
	return 0;
}
