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

/* If a send on the connection must come before this receive, stalls with a copy of it, and returns true. */
bool order_stalls(struct connection *connection, const struct transfer_event *transfer);

/* Keeps a copy of an event that has come during a stall. If that ends the stall, hands all that it has to `take`. */
void order_add(struct assembly *assembly, const struct event *event, event_taker *take);

/* Gives up on a send that has been awaited too long. */
void order_expire(struct assembly *assembly, uint64_t now, event_taker *take);
