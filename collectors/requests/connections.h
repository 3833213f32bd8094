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

/* The same, for the socket of a transfer. */
struct connection *connection_of(struct assembly *assembly, uint64_t socket);

static inline uint64_t connection_socket(const struct connection *connection)
{
	return *(const uint64_t *)map_key(connection);
}

/* Begins the transfer's connection. `old`, which may be NULL, had its socket's address before, and is closed. */
struct connection *connection_begin(struct assembly *assembly, struct connection *old,
				    const struct transfer_event *transfer);

/* Takes note of a receive or a send, and tells the conversation if bytes were missed before it. */
void connection_advance(struct connection *connection, const struct transfer_event *transfer);

/* Ends its requests at `time`, or at their last sign of life if that is 0, and frees it. */
void connection_close(struct connection *connection, uint64_t time);

/* The kernel side has begun to report one connection in two to that power. Closes those that it no longer does. */
void connections_thin(struct assembly *assembly, unsigned halvings);

/* Closes the connections whose sockets have gone, and ends the replies that have gone quiet. */
void connections_sweep(struct assembly *assembly, uint64_t now);
