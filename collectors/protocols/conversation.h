/*
 * Finds the requests in the bytes of one accepted connection. It knows nothing of time, threads or the kernel, so tests
 * can replay any bytes through it.
 */
#pragma once

#include "collectors/protocols/exchange.h"

#include <stddef.h>

/* What all conversations share: the words of the protocols, and the limits on their memory. */
struct protocols;
struct conversation;

/* The bytes that one call moved. Only the first and the last of them may have been copied. */
struct payload {
	bool sent; /* by the server; else received */
	uint64_t size;
	const uint8_t *head, *tail; /* they do not overlap, and either may be empty */
	size_t head_length, tail_length;
};

struct statement_visitor {
	void *context;
	void (*visit)(void *context, const char *name, const char *text, bool cut);
};

/* Called only from within the conversation's functions, with the `owner` that it was made with. */
struct conversation_listener {
	/* A request begins in the bytes being taken. They are part of it, with no call of `part`. */
	struct exchange *(*begin)(void *owner);

	/* Some of the bytes being taken belong to this request or to its reply. Pushes and pings belong to none. */
	void (*part)(void *owner, struct exchange *exchange);

	/* Called once for each exchange. The listener then frees it, with its path and its statement. */
	void (*end)(void *owner, struct exchange *exchange, enum exchange_ending ending);

	/* Visits the prepared statements that the server's process holds, or returns false to be asked later. May be
	 * NULL. */
	bool (*recall)(void *owner, const struct statement_visitor *visitor);
};

/* `listener` outlives it. */
struct protocols *protocols_new(const struct conversation_listener *listener);

/* After all its conversations. */
void protocols_free(struct protocols *protocols);

/* `from_start` says that no earlier bytes were missed. Without it the connection may or may not be older than the run.
 */
struct conversation *conversation_new(struct protocols *protocols, void *owner, bool from_start);

/* Returns whether it now needs all bytes. */
bool conversation_take(struct conversation *conversation, const struct payload *payload);

/* Some bytes, in either direction, were missed before the next ones. */
void conversation_lose(struct conversation *conversation);

/* The connection has been silent for long: ends the exchanges that are `open_ended`, as answered. */
void conversation_expire(struct conversation *conversation);

/* Whether it can keep its place only by seeing every byte, as HTTP/2 must to find its frames. */
bool conversation_needs_all_bytes(const struct conversation *conversation);

/* The connection has closed. Ends every exchange that is open: as answered if it is `open_ended`. Takes NULL. */
void conversation_free(struct conversation *conversation);
