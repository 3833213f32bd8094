/* The rules for connections whose TLS library is probed. */
#include "collectors/requests/tls.h"

#include "collectors/requests/exchanges.h"

#define FIRST_RECORD_TYPE 20
#define LAST_RECORD_TYPE 23
#define MAJOR_VERSION 3

struct session_key {
	uint64_t process, address;
};

struct session {
	uint64_t socket;
	uint32_t inode;
};

bool tls_begins_record(const uint8_t *bytes, size_t length)
{
	return length >= 2 && bytes[0] >= FIRST_RECORD_TYPE && bytes[0] <= LAST_RECORD_TYPE &&
	       bytes[1] == MAJOR_VERSION;
}

static struct connection *connection_of_session(const struct assembly *assembly, const struct session *session)
{
	struct connection *connection = session ? connection_at(assembly, session->socket) : NULL;

	return connection && connection->inode == session->inode ? connection : NULL;
}

/* Whether the library's call itself made the context's latest receive or send. */
static bool used_socket(const struct assembly *assembly, const struct context *context,
			const struct transfer_event *transfer, const struct connection *known)
{
	if (transfer->kind == TRANSFER_SENT)
		return context->last_written_at >= transfer->slice.call.time;
	if (transfer->slice.call.time)
		return context->last_read_at >= transfer->slice.call.time;
	/* The start of Go's read is not seen. Its session's memory may have been another's, whose close went unseen. */
	const struct connection *last = connection_at(assembly, context->last_read);

	return context->last_read_at > context->last_plain_at && (!known || (last && last->is_tls));
}

/* A library that works on memory uses no socket. Its first read is of what its thread has just received for it. */
struct connection *tls_connection(struct assembly *assembly, const struct thread *thread,
				  const struct transfer_event *transfer)
{
	const struct context *context = thread->context;
	const struct session_key key = {thread->who.process, transfer->socket};
	const bool sent = transfer->kind == TRANSFER_SENT;
	struct connection *known = connection_of_session(assembly, map_find(&assembly->sessions, &key, sizeof key));
	struct connection *connection = transfer->carrier ? connection_at(assembly, transfer->carrier) : NULL;

	if (!connection && !used_socket(assembly, context, transfer, known) && (known || sent))
		return known;
	connection = connection ?: connection_at(assembly, sent ? context->last_written : context->last_read);
	/* A goroutine may be started to read what came with the end of the handshake. */
	if (!connection && !known) {
		connection = connection_at(assembly, context->parents_read);
		connection = connection && connection->is_tls && !connection->plain.seen ? connection : NULL;
	}
	if (connection && connection != known && transfer->socket)
		*(struct session *)map_get(&assembly->sessions, &key, sizeof key, sizeof(struct session), NULL) =
			(struct session){connection_socket(connection), connection->inode};
	return connection;
}

/* The thread works on ciphertext that it began to read at `time`, for a request that the library has yet to show. */
static void begin_unread(struct thread *thread, struct connection *connection, uint64_t time, uint64_t arrived)
{
	struct work *unread = connection->plain.unread = work_begin_unclaimed(connection->assembly, &thread->who, time);

	unread->entry.arrived = arrived;
	unread->entry.queued_ready_ns = excess_of(thread->reading.ready_ns, thread->ready_at_idle);
}

/* So far the conversation has been of ciphertext. If it has just begun a request, that is the one about to be read. */
static void begin_plain_text(struct thread *thread, struct connection *connection,
			     const struct transfer_event *transfer)
{
	struct assembly *assembly = connection->assembly;
	struct work *sealed = work_at(connection->latest);
	/* What a server sends first, such as tickets or HTTP/2's settings, looked like a reply to the client's first
	 * data. */
	const bool only_greeted = connection->from_start && !connection->has_answered;

	conversation_free(connection->conversation);
	for_each_over (request, assembly)
		if (request->told_ending != EXCHANGE_ANSWERED || only_greeted)
			request->told_ending = EXCHANGE_WITHDRAWN;
	if (sealed && !sealed->ended && !sealed->entry.done && !sealed->label.exchange.handshake) {
		begin_unread(thread, connection, sealed->entry.event.time, sealed->entry.arrived);
		connection->plain.unread->entry.used = sealed->entry.used;
		thread->account->entries_ns -= least_of(thread->account->entries_ns, sealed->entry.used.cpu_ns);
		thread->account->between_ns += (int64_t)sealed->entry.used.cpu_ns;
		thread_turn_to(assembly, thread, (struct owner){connection->plain.unread, false});
	}
	exchanges_finish(assembly, 0);
	connection->conversation = conversation_new(assembly->protocols, connection, connection->from_start);
	connection->plain.seen = true;
	connection->plain.losses = transfer->losses;
}

static void take_plain_write(struct thread *thread, struct connection *connection,
			     const struct transfer_event *transfer, struct slice_parts *parts)
{
	struct assembly *assembly = connection->assembly;
	struct plain_text *plain = &connection->plain;
	const bool has_sent = plain->sender && thread->context->last_written_at >= transfer->slice.call.time;

	plain->sender = 0;
	plain->writes_first = !has_sent;
	exchanges_take(thread, connection, transfer, parts, has_sent ? excess_of(thread->time, plain->sent_at) : 0);

	struct work *answered = thread->context->current.work;

	plain->unsent_bytes = has_sent ? 0 : plain->unsent_bytes + transfer->size;
	work_replace(assembly, &plain->flushing,
		     !has_sent && answered && answered->entry.done == thread->time ? answered : NULL);
}

void tls_take_plain_text(struct assembly *assembly, const struct transfer_event *transfer)
{
	struct thread *thread = thread_of(assembly, &transfer->slice.event.who);
	const struct session_key key = {thread->who.process, transfer->socket};
	struct slice_parts parts;

	if (transfer->kind == TRANSFER_CLOSED) {
		struct session *session = map_find(&assembly->sessions, &key, sizeof key);

		if (session)
			map_remove(&assembly->sessions, session);
		return;
	}
	struct connection *connection = tls_connection(assembly, thread, transfer);

	if (transfer->kind == TRANSFER_RECEIVED)
		thread->context->last_plain_at = transfer->slice.event.time;
	if (!connection || !connection->accepted)
		return;
	thread_end_slice(thread, &transfer->slice, &parts);
	if (!connection->plain.seen)
		begin_plain_text(thread, connection, transfer);
	if (transfer->socket && connection->plain.session == transfer->socket &&
	    transfer->losses != connection->plain.losses)
		conversation_lose(connection->conversation);
	connection->plain.session = transfer->socket;
	connection->plain.losses = transfer->losses;
	if (transfer->kind == TRANSFER_SENT) {
		take_plain_write(thread, connection, transfer, &parts);
	} else {
		connection->plain.sender = 0;
		exchanges_take(thread, connection, transfer, &parts, 0);
	}
}

/* A send within the library's write ends no slice, as that write is about to. */
static void take_sealed_send(struct thread *thread, struct connection *connection,
			     const struct transfer_event *transfer)
{
	struct assembly *assembly = connection->assembly;
	struct plain_text *plain = &connection->plain;
	struct slice_parts parts;

	/* If the library answered what was read by itself, that was no request. */
	work_replace(assembly, &plain->unread, NULL);
	if (!plain->flushing) {
		plain->sent_at = transfer->slice.event.time - transfer->late_ns;
		plain->sender = thread->who.tid;
		return;
	}
	thread_end_transfer(thread, transfer, true, &parts);
	thread_charge(assembly, thread, &parts.before, thread->context->current);
	thread_charge(assembly, thread, &parts.call, (struct owner){plain->flushing, false});
	work_stamp(plain->flushing, thread->time, transfer->late_ns);
	plain->unsent_bytes = excess_of(plain->unsent_bytes, transfer->size);
	if (!plain->unsent_bytes)
		work_replace(assembly, &plain->flushing, NULL);
}

void tls_take_ciphertext(struct thread *thread, struct connection *connection, const struct transfer_event *transfer)
{
	struct assembly *assembly = connection->assembly;
	struct slice_parts parts;

	/* Where the kernel encrypts, files are sent with no call of the library. */
	if (transfer->kind == TRANSFER_SENT && !(transfer->flags & TRANSFER_FROM_FILE)) {
		take_sealed_send(thread, connection, transfer);
		return;
	}
	thread_end_transfer(thread, transfer, transfer->kind == TRANSFER_SENT, &parts);
	if (transfer->kind == TRANSFER_SENT) {
		exchanges_take(thread, connection, transfer, &parts, transfer->late_ns);
		return;
	}
	thread_charge(assembly, thread, &parts.before, thread->context->current);
	if (!connection->plain.unread)
		begin_unread(thread, connection, parts.call.began, transfer->arrived);
	thread_turn_to(assembly, thread, (struct owner){connection->plain.unread, false});
	thread_charge(assembly, thread, &parts.call, thread->context->current);
}

void tls_sweep(struct assembly *assembly)
{
	map_for_each (struct session, session, &assembly->sessions)
		if (!connection_of_session(assembly, session))
			map_remove(&assembly->sessions, session);
}
