/*
 * A send is reported after it has happened. By then the client may have sent its next request, and another thread have
 * read and reported that, which would look like pipelining. So when a receive shows that a send is still to be
 * reported, all events wait until it has been, and the sender's then go first.
 */
#pragma once

#include "collectors/requests/connections.h"

typedef void event_taker(struct assembly *assembly, const struct event *event);

static inline bool order_is_stalled(const struct assembly *assembly)
{
	return assembly->stalled.count;
}

static inline bool is_before_its_send(const struct connection *connection, const struct transfer_event *transfer)
{
	/* Go's reads have no start. Its writes are reported before their sends, as are a library's on memory. */
	if (transfer->flags & TRANSFER_PLAIN_TEXT)
		return connection->plain.seen && connection->open && transfer->slice.call.time &&
		       !connection->plain.writes_first && connection->plain.sender &&
		       connection->plain.sender != transfer->slice.event.who.tid;
	if (transfer->losses != connection->losses || connection->plain.seen)
		return false;
	if (transfer->flags & SOCKET_SEQUENCED)
		return (int32_t)(transfer->next_sent - connection->next_sent) > 1;
	return transfer->flags & TRANSFER_AMID_SEND && connection->open;
}

/* Whether a send on the connection must come before this receive. */
static inline bool order_must_stall(const struct connection *connection, const struct transfer_event *transfer)
{
	return is_before_its_send(connection, transfer) && connection->accepted && !connection->sends_unseen &&
	       !connection->assembly->reordering;
}

/* Stalls, with a copy of that receive. */
SELDOM void order_stall(struct connection *connection, const struct transfer_event *transfer);

/* Keeps a copy of an event that has come during a stall. If that ends the stall, hands all that it has to `take`. */
void order_add(struct assembly *assembly, const struct event *event, event_taker *take);

/* Gives up on a send that has been awaited too long. */
void order_expire(struct assembly *assembly, uint64_t now, event_taker *take);
