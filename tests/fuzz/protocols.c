/*
 * Fuzzes the protocols, and checks what conversation.h and exchange.h promise. An input is a series of payloads on two
 * connections. Each follows a mark and a byte of flags, so that the dictionary's messages fit anywhere.
 */
#include "collectors/protocols/state.h"
#include "tests/fuzz/fuzz.h"

#include <sys/param.h>

#define MARK 0xf7
#define INPUTS_FOR_EACH_START 256
#define LONGEST_PATH 516

enum step_flags {
	SENT = 1,
	SECOND_CONNECTION = 2,
	UNSEEN_MIDDLE = 4,
	HAS_TAIL = 8,
	BYTE_BY_BYTE = 16,
	EVENT_SHIFT = 5, /* what happens before the payload */
};

enum event {
	LOSE = 4,
	EXPIRE,
	REOPEN,
	REOPEN_OLD,
};

struct connection {
	struct conversation *conversation;
	const struct payload *taking;
	unsigned payloads, open;
	struct map *addresses; /* by text */
};

struct heard {
	struct exchange exchange; /* first, so that each is the other */
	const struct connection *connection;
	unsigned payload;
};

static struct exchange *on_begin(void *owner)
{
	struct connection *connection = owner;
	struct heard *heard = xcalloc(1, sizeof *heard);

	REQUIRE(connection->taking && !connection->taking->sent);
	heard->connection = connection;
	heard->payload = connection->payloads;
	connection->open++;
	return &heard->exchange;
}

static void on_part(void *owner, struct exchange *exchange)
{
	struct connection *connection = owner;
	struct heard *heard = (struct heard *)exchange;

	REQUIRE(connection->taking && heard->connection == connection && heard->payload != connection->payloads);
	heard->payload = connection->payloads;
}

static void check_text(struct map *addresses, const char *text)
{
	if (!text)
		return;
	const char **address = map_get(addresses, text, strlen(text), sizeof *address, NULL);

	REQUIRE(*text && (!*address || *address == text));
	for (*address = text; *text; text++)
		REQUIRE(*text >= ' ' && *text <= '~');
}

/* It frees the exchange, so the sanitizer sees any later use of it. */
static void on_end(void *owner, struct exchange *exchange, enum exchange_ending ending)
{
	struct connection *connection = owner;
	const char *path = exchange->path;

	REQUIRE(((struct heard *)exchange)->connection == connection && ending <= EXCHANGE_WITHDRAWN);
	REQUIRE(!path || (exchange->verb && *path == '/' && strlen(path) <= LONGEST_PATH && !strpbrk(path, "?#")));
	check_text(connection->addresses, exchange->verb);
	check_text(connection->addresses, exchange->status);
	connection->open--;
	free(exchange->path);
	free(exchange->statement);
	free(exchange);
}

static void reopen(struct connection *connection, struct protocols *protocols, bool from_start)
{
	conversation_free(connection->conversation);
	REQUIRE(!connection->open);
	connection->conversation = protocols ? conversation_new(protocols, connection, from_start) : NULL;
}

static uint8_t *copy_of(const uint8_t *bytes, size_t length)
{
	return length ? memcpy(xcalloc(length, 1), bytes, length) : NULL;
}

static void take(struct connection *connection, unsigned flags, const uint8_t *bytes, size_t length)
{
	size_t tail_length = flags & HAS_TAIL ? MIN(length / 2, 64) : 0, head_length = length - tail_length;
	AUTO_FREE uint8_t *head = copy_of(bytes, head_length);
	AUTO_FREE uint8_t *tail = copy_of(bytes + head_length, tail_length);
	uint64_t unseen = flags & UNSEEN_MIDDLE ? 1 + length * length : 0;
	struct payload payload = {flags & SENT, length + unseen, head, tail, head_length, tail_length};

	if (!payload.size)
		return;
	connection->payloads++;
	connection->taking = &payload;
	conversation_take(connection->conversation, &payload);
	connection->taking = NULL;
}

static void step(struct connection *connection, struct protocols *protocols, unsigned flags, const uint8_t *bytes,
		 size_t length)
{
	unsigned event = flags >> EVENT_SHIFT;

	if (event == LOSE)
		conversation_lose(connection->conversation);
	else if (event == EXPIRE)
		conversation_expire(connection->conversation);
	else if (event >= REOPEN)
		reopen(connection, protocols, event == REOPEN);
	for (; flags & BYTE_BY_BYTE && length > 1; length--)
		take(connection, flags & SENT, bytes++, 1);
	take(connection, flags, bytes, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct conversation_listener listener = {on_begin, on_part, on_end, NULL};
	static struct protocols *protocols;
	static struct map addresses;
	static unsigned inputs;

	/* Loading the words takes far longer than an input does. */
	if (inputs++ % INPUTS_FOR_EACH_START == 0) {
		map_clear(&addresses);
		protocols_free(protocols);
		protocols = protocols_new(&listener);
	}
	struct connection connections[2] = {{.addresses = &addresses}, {.addresses = &addresses}};
	size_t room = protocols->room;

	for (size_t i = 0; i < ARRAY_SIZE(connections); i++)
		reopen(&connections[i], protocols, i == 0);
	for (size_t at = 0, end; at < size; at = end + 1) {
		unsigned flags = data[at++];
		const uint8_t *mark = memchr(data + at, MARK, size - at);

		end = mark ? (size_t)(mark - data) : size;
		step(&connections[!!(flags & SECOND_CONNECTION)], protocols, flags, data + at, end - at);
	}
	for (size_t i = 0; i < ARRAY_SIZE(connections); i++)
		reopen(&connections[i], NULL, false);
	REQUIRE(protocols->room == room);
	return 0;
}
