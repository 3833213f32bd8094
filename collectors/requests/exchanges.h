/* Passes the bytes of accepted connections to their conversations, and charges the slices that they end. */
#pragma once

#include "collectors/requests/connections.h"
#include "collectors/requests/threads.h"
#include "collectors/requests/tls.h"

/* Takes note of a receive or a send on any connection. */
static inline void thread_use(struct thread *thread, struct connection *connection,
			      const struct transfer_event *transfer, bool sent)
{
	struct context *context = thread->context;

	connection_advance(connection, transfer, sent);
	*(sent ? &context->last_written : &context->last_read) = transfer->socket;
	*(sent ? &context->last_written_at : &context->last_read_at) = transfer->slice.event.time;
	thread->uses_sockets = true;
	if (!connection->accepted)
		return;
	if (!thread->serves_many_connections)
		thread->serves_many_connections =
			thread->last_connection && thread->last_connection != transfer->socket;
	thread->last_connection = transfer->socket;
	if (!sent && connection->assembly->setup.reads_tls && !connection->is_tls)
		connection->is_tls = tls_begins_record((const uint8_t *)(transfer + 1), transfer->head_length);
}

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
