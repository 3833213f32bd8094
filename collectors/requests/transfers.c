/* Finds each transfer's thread and connection, and the part that has its rules. */
#include "collectors/requests/transfers.h"

#include "collectors/requests/calls.h"
#include "collectors/requests/exchanges.h"
#include "collectors/requests/order.h"

static void take_close(struct assembly *assembly, struct thread *thread, struct connection *connection,
		       const struct transfer_event *transfer)
{
	const struct work *current = work_resolve(thread->context->current.work);
	const bool was_its_own = connection && current && current == work_at(connection->latest);
	struct slice_parts parts;

	thread_end_slice(thread, &transfer->slice, &parts);
	thread_charge_all(assembly, thread, parts);
	if (thread->last_connection == transfer->socket)
		thread->last_connection = 0;
	if (connection)
		connection_close(connection, thread->time);
	if (was_its_own)
		thread_turn_to(assembly, thread, (struct owner){0});
}

static void pass_over(struct assembly *assembly, struct thread *thread, const struct transfer_event *transfer)
{
	struct slice_parts parts;

	thread_end_slice(thread, &transfer->slice, &parts);
	thread_charge(assembly, thread, &parts.before, thread->context->current);
	thread_charge(assembly, thread, &parts.call, (struct owner){0});
	thread_turn_to(assembly, thread, (struct owner){0});
	thread->passes_over = true;
	thread->context->last_read = thread->context->last_written = 0;
}

/* A transfer whose bytes are for no conversation: a call's, or ciphertext. */
static void take_unparsed(struct thread *thread, struct connection *connection, const struct transfer_event *transfer)
{
	const bool sent = transfer->kind == TRANSFER_SENT;
	struct slice_parts parts;

	if (transfer->kind != TRANSFER_CONNECTING)
		thread_use(thread, connection, transfer, sent);
	if (connection->plain.seen) {
		tls_take_ciphertext(thread, connection, transfer);
		return;
	}
	thread_end_transfer(thread, transfer, sent, &parts);
	if (!connection->accepted)
		calls_take(thread, connection, transfer, &parts);
}

APART static void take_any(struct assembly *assembly, const struct transfer_event *transfer)
{
	if (transfer->flags & SOCKET_ACCEPTED && transfer->halvings != assembly->halvings)
		connections_thin(assembly, transfer->halvings);
	struct thread *thread = thread_of(assembly, &transfer->slice.event.who);
	const bool is_plain = transfer->flags & TRANSFER_PLAIN_TEXT, received = transfer->kind == TRANSFER_RECEIVED;
	struct connection *connection = !is_plain  ? connection_of(assembly, transfer->socket)
					: received ? tls_connection(assembly, thread, transfer)
						   : NULL;
	const bool is_known = connection && (is_plain || connection->inode == transfer->inode);

	if (transfer->kind == TRANSFER_PASSED_OVER) {
		pass_over(assembly, thread, transfer);
		return;
	}
	if (is_known && received && order_must_stall(connection, transfer)) {
		order_stall(connection, transfer);
		return;
	}
	if (is_plain) {
		tls_take_plain_text(assembly, transfer);
		return;
	}
	if (transfer->kind == TRANSFER_CLOSED) {
		take_close(assembly, thread, is_known ? connection : NULL, transfer);
		return;
	}
	if (!is_known)
		connection = connection_begin(assembly, connection, transfer);
	if (!connection->accepted || connection->plain.seen || transfer->kind == TRANSFER_CONNECTING)
		take_unparsed(thread, connection, transfer);
	else if (received)
		exchanges_receive(thread, connection, transfer);
	else
		exchanges_send(thread, connection, transfer);
}

/* Goes straight on with the usual one: by the last thread, on an accepted connection that is at hand, with no TLS. */
void transfers_take(struct assembly *assembly, const struct transfer_event *transfer)
{
	const struct recent_connection *recent = recent_connection(assembly, transfer->socket);
	struct connection *connection = recent->connection;
	struct thread *thread = assembly->recent_thread;

	if (RARELY(recent->socket != transfer->socket || !connection || connection->inode != transfer->inode ||
		   !connection->accepted || connection->plain.seen || transfer->flags & TRANSFER_PLAIN_TEXT ||
		   transfer->halvings != assembly->halvings || !is_thread_of(thread, &transfer->slice.event.who))) {
		take_any(assembly, transfer);
		return;
	}
	thread->who = transfer->slice.event.who;
	if (transfer->kind == TRANSFER_SENT)
		exchanges_send(thread, connection, transfer);
	else if (RARELY(transfer->kind != TRANSFER_RECEIVED || is_before_its_send(connection, transfer)))
		take_any(assembly, transfer);
	else
		exchanges_receive(thread, connection, transfer);
}
