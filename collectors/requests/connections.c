/* The table of connections. */
#include "collectors/requests/connections.h"

#include "collectors/requests/calls.h"
#include "collectors/requests/exchanges.h"
#include "formats/base/clock.h"

#include <string.h>

/* A reply whose end cannot be seen is over once it has been quiet this long, or ten times that if a thread holds it. */
#define QUIET_NS NS_PER_SECOND
#define HELD_QUIET_NS (10 * QUIET_NS)
/* A socket with nothing under way is asked after in one sweep in this many. */
#define IDLE_CHECKS_ONE_IN 4

struct connection *connection_begin(struct assembly *assembly, struct connection *old,
				    const struct transfer_event *transfer)
{
	if (old)
		connection_close(old, 0);
	struct connection *connection =
		map_get(&assembly->connections, &transfer->socket, sizeof transfer->socket, sizeof *connection, NULL);
	const bool sent = transfer->kind == TRANSFER_SENT;

	*connection = (struct connection){
		.assembly = assembly,
		.inode = transfer->inode,
		.next_sent = sent ? transfer->sequence : transfer->next_sent,
		.losses = transfer->losses,
		.accepted = transfer->flags & SOCKET_ACCEPTED,
		.from_start = transfer->flags & TRANSFER_FIRST,
		.port = transfer->port,
		.touched = assembly->now,
	};
	memcpy(connection->peer, transfer->peer, sizeof connection->peer);
	if (connection->accepted)
		connection->conversation = conversation_new(assembly->protocols, connection, connection->from_start);
	return connection;
}

void connection_close(struct connection *connection, uint64_t time)
{
	struct assembly *assembly = connection->assembly;
	__u32 *whole = &assembly->setup.feedback->whole_sockets[connection->inode % SOCKET_SLOTS];

	if (*whole == connection->inode)
		*whole = 0;
	calls_close(assembly, connection, time);
	conversation_free(connection->conversation);
	exchanges_finish(assembly, time);
	work_release(assembly, connection->plain.unread);
	work_release(assembly, connection->plain.flushing);
	recent_connection(assembly, connection_socket(connection))->connection = NULL;
	map_remove(&assembly->connections, connection);
}

void connections_thin(struct assembly *assembly, unsigned halvings)
{
	assembly->halvings = halvings;
	map_for_each (struct connection, connection, &assembly->connections) {
		connection->passed_over = connection->accepted && !is_taken_connection(connection->inode, halvings);
		if (connection->passed_over)
			connection_close(connection, 0);
	}
}

static void expire_if_quiet(struct connection *connection, uint64_t now)
{
	struct assembly *assembly = connection->assembly;
	const struct work *latest = work_at(connection->latest);
	const unsigned open = connection->open;

	if (excess_of(now, connection->touched) < (latest && latest->holders > 1 ? HELD_QUIET_NS : QUIET_NS))
		return;
	work_replace(assembly, &connection->plain.flushing, NULL);
	if (!open)
		return;
	conversation_expire(connection->conversation);
	exchanges_finish(assembly, 0);
	connection->expired = connection->open < open;
}

static void mark_those_gone(struct assembly *assembly, size_t count)
{
	struct socket_check *checks = assembly->setup.feedback->checks;

	if (!count)
		return;
	if (count < SOCKET_CHECKS)
		checks[count].socket = 0;
	assembly->setup.check_sockets(assembly->setup.context);
	for (size_t i = 0; i < count; i++)
		if (!checks[i].is_open)
			connection_at(assembly, checks[i].socket)->gone = true;
}

void connections_sweep(struct assembly *assembly, uint64_t now)
{
	struct socket_check *checks = assembly->setup.feedback->checks;
	const uint64_t turn = now / NS_PER_SECOND;
	size_t count = 0;

	map_for_each (struct connection, connection, &assembly->connections) {
		/* Its last events may still have been in the ring when it was found to have gone. */
		if (connection->gone) {
			connection_close(connection, 0);
			continue;
		}
		expire_if_quiet(connection, now);
		if (connection->open || connection->call.caller.work ||
		    (connection->inode + turn) % IDLE_CHECKS_ONE_IN == 0)
			checks[count++] = (struct socket_check){connection_socket(connection), connection->inode, true};
		if (count == SOCKET_CHECKS) {
			mark_those_gone(assembly, count);
			count = 0;
		}
	}
	mark_those_gone(assembly, count);
}
