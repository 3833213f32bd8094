/* One thread and an event loop, so that a slow request holds up all the others. */
#include "reservations.h"

#include <sys/epoll.h>

#define BATCH 64

static int poller;

/* Each event comes once, so that a connection can be handed to another thread. */
static void watch(int operation, struct connection *connection)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = connection};

	if (epoll_ctl(poller, operation, connection->socket, &event) < 0)
		err(1, "cannot watch a connection");
}

void loop_watch_again(struct connection *connection)
{
	watch(EPOLL_CTL_MOD, connection);
}

void run_loop(int listener, void (*readable)(struct connection *connection))
{
	struct epoll_event events[BATCH] = {{.events = EPOLLIN}};

	poller = epoll_create1(0);
	if (poller < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, listener, &events[0]) < 0)
		err(1, "cannot watch the port");
	for (;;) {
		int count = epoll_wait(poller, events, BATCH, -1);

		for (int i = 0; i < count; i++) {
			struct connection *connection = events[i].data.ptr;

			if (!connection)
				watch(EPOLL_CTL_ADD, connection_accept(listener));
			else if (connection_receive(connection))
				readable(connection);
		}
	}
}

static void serve_received(struct connection *connection)
{
	struct request request;

	while (connection_take(connection, &request))
		serve_request(connection, &request);
	loop_watch_again(connection);
}

void serve_with_loop(int listener)
{
	run_loop(listener, serve_received);
}
