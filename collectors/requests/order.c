/* Stalls events, and puts them in order. */
#include "collectors/requests/order.h"

#include "formats/base/clock.h"

#include <string.h>

/* The sender may have been preempted by the very reader that it woke. */
#define LONGEST_STALL_NS (100 * NS_PER_MS)
#define MOST_STALLED 16384

static void keep(struct assembly *assembly, const struct event *event)
{
	*vec_add(&assembly->stalled) = memcpy(xrealloc(NULL, 1, event->size), event, event->size);
}

void order_stall(struct connection *connection, const struct transfer_event *transfer)
{
	connection->assembly->stalled_socket = connection_socket(connection);
	keep(connection->assembly, &transfer->slice.event);
}

/* Takes the events of the thread `first`, if that is not NULL, and then the others. Those may stall again. */
static void resume(struct assembly *assembly, const struct who *first, event_taker *take)
{
	__typeof__(assembly->stalled) events = assembly->stalled;

	assembly->stalled = (__typeof__(events)){0};
	assembly->reordering = true;
	vec_for_each (event, &events) {
		if (first && (*event)->who.tid == first->tid && (*event)->who.process == first->process) {
			take(assembly, *event);
			free(TAKE(*event));
		}
	}
	assembly->reordering = false;
	vec_for_each (event, &events) {
		if (*event)
			take(assembly, *event);
		free(*event);
	}
	free(events.items);
}

static void give_up(struct assembly *assembly, event_taker *take)
{
	struct connection *connection = connection_at(assembly, assembly->stalled_socket);

	if (connection)
		connection->sends_unseen = true;
	resume(assembly, NULL, take);
}

/* The thread that read the next request may well have answered that too by now. */
static bool is_awaited(const struct assembly *assembly, const struct transfer_event *transfer)
{
	const struct transfer_event *received = (const struct transfer_event *)assembly->stalled.items[0];

	if (transfer->kind != TRANSFER_SENT || transfer->socket != received->socket)
		return false;
	if (transfer->flags & SOCKET_SEQUENCED)
		return (int32_t)(transfer->sequence - received->next_sent) < 0;
	/* A thread that was not in this call all along may have read what follows the receive. */
	return transfer->slice.event.who.tid != received->slice.event.who.tid &&
	       transfer->slice.call.time <= received->slice.event.time;
}

void order_add(struct assembly *assembly, const struct event *event, event_taker *take)
{
	keep(assembly, event);
	if (event->type == EVENT_TRANSFER && is_awaited(assembly, (const struct transfer_event *)event))
		resume(assembly, &event->who, take);
	else if (assembly->stalled.count >= MOST_STALLED ||
		 event->time > assembly->stalled.items[0]->time + LONGEST_STALL_NS)
		give_up(assembly, take);
}

void order_expire(struct assembly *assembly, uint64_t now, event_taker *take)
{
	while (order_is_stalled(assembly) && excess_of(now, assembly->stalled.items[0]->time) > LONGEST_STALL_NS)
		give_up(assembly, take);
}
