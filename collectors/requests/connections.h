/* Keeps each connection's state, notices gaps in its bytes, and forgets it when its socket has gone. */
#pragma once

#include "collectors/requests/state.h"

/* Bytes sent on a connection that the process opened, and the answer to them. */
struct call {
	struct owner caller; /* it holds the work; NULL if there is no call */
	struct connection *next;
	struct who who;
	uint64_t began;	   /* 0 while it is only connecting */
	uint64_t answered; /* when it last read some of the answer, or 0 */
	uint32_t link;
	char *address; /* from the connection's first send on */
};

/* Where a TLS library's calls show the bytes in plain text. */
struct plain_text {
	struct work *unread;   /* held: the reading of ciphertext that the library has yet to hand over */
	struct work *flushing; /* held: a request whose reply the library has been given, and has yet to be sent */
	uint64_t unsent_bytes; /* of that */
	uint64_t sent_at;      /* when the last ciphertext was sent */
	uint32_t sender;       /* its thread, until the library's write returns; else 0 */
	uint64_t session;
	uint8_t losses;	   /* the count that the session's last event had */
	bool writes_first; /* the library's last write was reported before its sends */
	bool seen;	   /* so the conversation is of plain text */
};

struct connection {
	struct assembly *assembly;
	uint32_t inode;
	uint32_t next_received, next_sent; /* TCP's sequence numbers */
	uint32_t link;			   /* of the client's bytes since the server's last ones */
	uint8_t losses;
	bool accepted, from_start, client_spoke_last;
	bool sends_unseen; /* one has been awaited in vain */
	bool is_tls, gone, has_answered;
	bool passed_over; /* so its open requests are cut short */
	bool expired;	  /* its last request was ended for being quiet */
	uint16_t port;
	uint8_t peer[16];
	uint64_t touched;
	unsigned open; /* requests */
	struct work_ref latest;
	struct conversation *conversation; /* if it was accepted */
	struct plain_text plain;
	struct call call;
};

/* NULL if there is none. */
static inline struct connection *connection_at(const struct assembly *assembly, uint64_t socket)
{
	return map_find(&assembly->connections, &socket, sizeof socket);
}

static inline struct recent_connection *recent_connection(struct assembly *assembly, uint64_t socket)
{
	return &assembly->recent_connections[socket * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_CONNECTION_BITS)];
}

/* As connection_at, for the socket of a transfer. */
static inline struct connection *connection_of(struct assembly *assembly, uint64_t socket)
{
	struct recent_connection *recent = recent_connection(assembly, socket);

	if (RARELY(recent->socket != socket || !recent->connection))
		*recent = (struct recent_connection){socket, connection_at(assembly, socket)};
	return recent->connection;
}

static inline uint64_t connection_socket(const struct connection *connection)
{
	return *(const uint64_t *)map_key(connection);
}

/* Begins the transfer's connection. `old`, which may be NULL, had its socket's address before, and is closed. */
SELDOM struct connection *connection_begin(struct assembly *assembly, struct connection *old,
					   const struct transfer_event *transfer);

/* The end of a stream takes a sequence number too. */
static inline bool is_gap(uint32_t expected, uint32_t sequence)
{
	return expected && sequence - expected + 1 > 2;
}

/* Takes note of a receive or a send, and tells the conversation if bytes were missed before it. */
static inline void connection_advance(struct connection *connection, const struct transfer_event *transfer, bool sent)
{
	const bool by_client = sent != connection->accepted;
	uint32_t *next = sent ? &connection->next_sent : &connection->next_received;
	bool missed = transfer->losses != connection->losses;

	/* The count of losses is shared with other sockets, and TCP's numbers can show that they were another's. */
	if (transfer->flags & SOCKET_SEQUENCED) {
		missed = is_gap(*next, transfer->sequence) ||
			 (RARELY(missed) && (sent || is_gap(connection->next_sent, transfer->next_sent)));
		if (RARELY(missed) && !sent)
			connection->next_sent = transfer->next_sent;
		*next = transfer->sequence + transfer->size;
	}
	if (RARELY(missed) && connection->conversation && !connection->plain.seen)
		conversation_lose(connection->conversation);
	if (by_client && !connection->client_spoke_last)
		connection->link = transfer->sequence;
	connection->client_spoke_last = by_client;
	connection->losses = transfer->losses;
	connection->touched = connection->assembly->now;
}

/* Ends its requests at `time`, or at their last sign of life if that is 0, and frees it. */
void connection_close(struct connection *connection, uint64_t time);

/* The kernel side has begun to report one connection in two to that power. Closes those that it no longer does. */
SELDOM void connections_thin(struct assembly *assembly, unsigned halvings);

/* Closes the connections whose sockets have gone, and ends the replies that have gone quiet. */
void connections_sweep(struct assembly *assembly, uint64_t now);
