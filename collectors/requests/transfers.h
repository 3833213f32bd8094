/* What is done for every transfer, whatever its connection is for. */
#pragma once

#include "collectors/requests/tls.h"

void transfers_take(struct assembly *assembly, const struct transfer_event *transfer);

/* Takes note of a receive or a send. */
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
