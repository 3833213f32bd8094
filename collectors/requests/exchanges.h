/* Passes the bytes of accepted connections to their conversations, and charges the slices that they end. */
#pragma once

#include "collectors/requests/connections.h"
#include "collectors/requests/threads.h"

extern const struct conversation_listener exchanges_listener;

/* A receive, and a send, of the conversation's own bytes. */
void exchanges_receive(struct thread *thread, struct connection *connection, const struct transfer_event *transfer);
void exchanges_send(struct thread *thread, struct connection *connection, const struct transfer_event *transfer);

/* Where TLS lies between: the bytes of a receive or a send, which ended `parts`. A send's reader had them `late_ns`
 * before the event. */
void exchanges_take(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		    struct slice_parts *parts, uint64_t late_ns);

/* Ends the requests that a conversation has just said are over, at `time`; with 0, at their last sign of life. */
void exchanges_finish(struct assembly *assembly, uint64_t time);
