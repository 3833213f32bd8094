/* The rules for outbound connections. */
#include "collectors/requests/calls.h"

#include "collectors/requests/pending.h"

#include <arpa/inet.h>
#include <string.h>

static void describe_address(const struct transfer_event *transfer, char text[ADDRESS_SIZE])
{
	const char *path = (const char *)(transfer + 1);
	const int length = (int)least_of(transfer->head_length, UNIX_PATH_BYTES);
	char host[INET6_ADDRSTRLEN];
	struct in6_addr address;

	memcpy(&address, transfer->peer, sizeof address);
	if (transfer->flags & SOCKET_UNIX && length && !path[0])
		snprintf(text, ADDRESS_SIZE, "unix:@%.*s", length - 1, path + 1);
	else if (transfer->flags & SOCKET_UNIX)
		snprintf(text, ADDRESS_SIZE, "unix:%.*s", length, path);
	else if (IN6_IS_ADDR_V4MAPPED(&address))
		snprintf(text, ADDRESS_SIZE, "%s:%u", inet_ntop(AF_INET, transfer->peer + 12, host, sizeof host),
			 transfer->port);
	else
		snprintf(text, ADDRESS_SIZE, "[%s]:%u", inet_ntop(AF_INET6, &address, host, sizeof host),
			 transfer->port);
}

static void announce(struct connection *connection, const struct transfer_event *transfer)
{
	const struct assembly_setup *setup = &connection->assembly->setup;
	struct connection_event news = {
		.event = {EVENT_CONNECTION, .time = transfer->slice.event.time, .who = transfer->slice.event.who},
		.port = transfer->port,
		.listener_pid = transfer->flags & SOCKET_UNIX ? transfer->listener_pid : 0,
	};

	memcpy(news.peer, transfer->peer, sizeof news.peer);
	describe_address(transfer, news.address);
	connection->call.address = xstrdup(news.address);
	setup->deliver(setup->context, &news.event, &(struct claim){0});
}

/* A call that had no answer by `ended` may never have wanted one, and is left out if that is 0. */
static void finish(struct assembly *assembly, struct connection *connection, uint64_t ended)
{
	struct call *call = &connection->call;
	struct work *caller = work_resolve(call->caller.work);

	if (!caller)
		return;
	if (call->began && ended) {
		struct call_event event = {
			.event = {EVENT_CALL, EVENT_OF_SERVER, .size = sizeof event, .time = call->began,
				  .who = call->who},
			.elapsed_ns = excess_of(ended, call->began),
			.link = call->link,
		};

		memccpy(event.address, call->address, '\0', sizeof event.address);
		pending_pass(assembly, &event.event, call->caller, &(struct circumstances){.only_in_entries = true});
	}
	struct connection **place = &caller->calls;

	while (*place != connection)
		place = &(*place)->call.next;
	*place = call->next;
	call->began = call->answered = 0;
	work_replace(assembly, &call->caller.work, NULL);
}

static void begin(struct assembly *assembly, struct connection *connection, struct owner caller)
{
	struct call *call = &connection->call;

	caller.work->holders++;
	finish(assembly, connection, call->answered);
	call->caller = caller;
	call->next = caller.work->calls;
	caller.work->calls = connection;
}

/* Charges the work that led up to a new call, and returns whose the call is. */
static struct owner charge_caller(struct assembly *assembly, struct thread *thread, const struct slice_parts *parts)
{
	if (thread->named && !thread->named->ended) {
		const struct owner named = {thread->named, false};

		thread_charge_all(assembly, thread, *parts);
		return named;
	}
	const struct owner caller = thread_keep_work(assembly, thread, parts->before.began);

	thread_charge_all(assembly, thread, *parts);
	return caller;
}

/* The thread goes on with a call that is under way, and so with its caller. */
static void resume_caller(struct assembly *assembly, struct thread *thread, const struct call *call,
			  const struct slice_parts *parts)
{
	const struct owner caller = {work_resolve(call->caller.work), call->caller.inferred};
	const struct owner current = thread_owner(thread);

	thread_charge(assembly, thread, &parts->before, current);
	if (!caller.work->unclaimed && caller.work->entry.kind != ENTRY_REQUEST) {
		thread_charge(assembly, thread, &parts->call, current);
		return;
	}
	thread_charge(assembly, thread, &parts->call, caller);
	thread_turn_to(assembly, thread, caller);
	caller.work->round = thread->round;
}

void calls_take(struct thread *thread, struct connection *connection, const struct transfer_event *transfer,
		const struct slice_parts *parts)
{
	struct assembly *assembly = connection->assembly;
	struct call *call = &connection->call;

	if (transfer->kind == TRANSFER_RECEIVED) {
		if (call->caller.work) {
			call->answered = call->began ? thread->time : 0;
			resume_caller(assembly, thread, call, parts);
		} else {
			thread_charge_all(assembly, thread, *parts);
		}
		return;
	}
	/* Until it has been answered, more bytes are the rest of the same call. */
	if (call->caller.work && !call->answered && transfer->kind == TRANSFER_SENT)
		resume_caller(assembly, thread, call, parts);
	else
		begin(assembly, connection, charge_caller(assembly, thread, parts));
	if (transfer->kind != TRANSFER_SENT || call->began)
		return;
	if (!call->address)
		announce(connection, transfer);
	call->began = least_of(parts->call.began, thread->time - transfer->late_ns);
	call->link = connection->link;
	call->who = thread->who;
}

void calls_hand_over(struct work *unclaimed, struct work *request)
{
	while (unclaimed->calls) {
		struct connection *connection = unclaimed->calls;

		unclaimed->calls = connection->call.next;
		connection->call.next = request->calls;
		request->calls = connection;
	}
}

void calls_finish_all(struct assembly *assembly, struct work *work)
{
	while (work->calls)
		finish(assembly, work->calls, work->calls->call.answered);
}

void calls_close(struct assembly *assembly, struct connection *connection, uint64_t time)
{
	/* A caller that closes the connection before any answer has given up waiting. */
	finish(assembly, connection, connection->call.answered ?: time);
	free(connection->call.address);
}
