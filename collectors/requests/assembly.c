/* Hands each event to the part that knows its rules. */
#include "bpf/abi/ea.h"
#include "collectors/requests/awaits.h"
#include "collectors/requests/calls.h"
#include "collectors/requests/exchanges.h"
#include "collectors/requests/goroutine.h"
#include "collectors/requests/named.h"
#include "collectors/requests/order.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/switches.h"
#include "collectors/requests/tasks.h"
#include "collectors/requests/tls.h"
#include "collectors/requests/unseen.h"
#include "collectors/requests/waits.h"
#include "formats/base/clock.h"

/* A thread that runs on after its reply, and reports nothing, is charged to that request for no longer. */
#define LONGEST_AFTERMATH_NS NS_PER_SECOND
#define SIGHTINGS_LAST_NS (10 * NS_PER_SECOND)

struct assembly *assembly_new(const struct assembly_setup *setup)
{
	struct assembly *assembly = xcalloc(1, sizeof *assembly);

	assembly->setup = *setup;
	STAILQ_INIT(&assembly->touched);
	STAILQ_INIT(&assembly->over);
	assembly->protocols = protocols_new(&exchanges_listener);
	return assembly;
}

SELDOM static void take_life(struct assembly *assembly, const struct life_event *life)
{
	const struct entry_event entry = {
		.event = life->event,
		.done = life->ended,
		.done_wall_ns = life->used.wall_ns,
		.done_cpu_ns = life->used.cpu_ns,
		.done_ready_ns = life->used.ready_ns,
		.used = life->used,
		.peak_pages = life->peak_pages,
		.exit = life->exit,
		.weight = life->weight,
		.flags = life->flags,
		.kind = life->kind,
		.missed_macros = life->missed_macros,
	};

	assembly->setup.deliver(assembly->setup.context, &entry.event, &(struct claim){.entry_weight = life->weight});
}

__attribute__((noinline)) static void take_close(struct assembly *assembly, struct thread *thread,
						 struct connection *connection, const struct transfer_event *transfer)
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

__attribute__((noinline)) static void pass_over(struct assembly *assembly, struct thread *thread,
						const struct transfer_event *transfer)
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
__attribute__((noinline)) static void take_unread(struct thread *thread, struct connection *connection,
						  const struct transfer_event *transfer)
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

APART static void take_any_transfer(struct assembly *assembly, const struct transfer_event *transfer)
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
		take_unread(thread, connection, transfer);
	else if (received)
		exchanges_receive(thread, connection, transfer);
	else
		exchanges_send(thread, connection, transfer);
}

/* Goes straight on with the usual one: by the last thread, on an accepted connection that is at hand, with no TLS. */
static inline void take_transfer(struct assembly *assembly, const struct transfer_event *transfer)
{
	const struct recent_connection *recent = recent_connection(assembly, transfer->socket);
	struct connection *connection = recent->connection;
	struct thread *thread = assembly->recent_thread;

	if (RARELY(recent->socket != transfer->socket || !connection || connection->inode != transfer->inode ||
		   !connection->accepted || connection->plain.seen || transfer->flags & TRANSFER_PLAIN_TEXT ||
		   transfer->halvings != assembly->halvings || !is_thread_of(thread, &transfer->slice.event.who))) {
		take_any_transfer(assembly, transfer);
		return;
	}
	thread->who = transfer->slice.event.who;
	if (transfer->kind == TRANSFER_SENT)
		exchanges_send(thread, connection, transfer);
	else if (RARELY(transfer->kind != TRANSFER_RECEIVED || is_before_its_send(connection, transfer)))
		take_any_transfer(assembly, transfer);
	else
		exchanges_receive(thread, connection, transfer);
}

static void hold_for_slice(struct assembly *assembly, const struct event *event)
{
	struct thread *thread = thread_of(assembly, &event->who);

	if (thread->goroutine && event->type == EVENT_SAMPLE)
		thread->goroutine->sampled_at = event->time;
	pending_add(assembly, &thread->pending, event, NULL);
}

__attribute__((noinline)) static void take_rarer(struct assembly *assembly, const struct event *event)
{
	switch (event->type) {
	case EVENT_DELAY:
		waits_take_delay(assembly, (const struct delay_event *)event);
		break;
	case EVENT_NAMED:
		named_take(assembly, (const struct named_event *)event);
		break;
	case EVENT_GOROUTINE:
		switches_take(assembly, (const struct goroutine_event *)event);
		break;
	case EVENT_HANDOVER:
		goroutine_hand_over(assembly, (const struct goroutine_event *)event);
		break;
	case EVENT_TASK:
		tasks_take(assembly, (const struct task_event *)event);
		break;
	case EVENT_PROGRESS:
		threads_take_progress(assembly, (const struct progress_event *)event);
		break;
	case EVENT_PROCESS_END:
		threads_forget(assembly, event->who.process);
		goroutines_forget(assembly, event->who.process);
		named_abandon(assembly, event->who.process, event->time);
		break;
	default:
		hold_for_slice(assembly, event);
	}
}

static inline void take_in_order(struct assembly *assembly, const struct event *event)
{
	if (RARELY(order_is_stalled(assembly))) {
		order_add(assembly, event, take_in_order);
		return;
	}
	assembly->now = event->time;
	if (event->type == EVENT_TRANSFER)
		take_transfer(assembly, (const struct transfer_event *)event);
	else if (event->type == EVENT_WAIT)
		waits_take(assembly, (const struct wait_event *)event);
	else
		take_rarer(assembly, event);
}

__attribute__((noinline)) static void take_of_life(struct assembly *assembly, const struct event *event)
{
	if (event->type == EVENT_PROCESS_END)
		take_in_order(assembly, &(struct event){EVENT_PROCESS_END, .size = sizeof *event, .time = event->time,
							.who = event->who});
	else if (event->type == EVENT_ENTRY)
		take_life(assembly, (const struct life_event *)event);
	else
		assembly->setup.deliver(assembly->setup.context, event, &(struct claim){.entry_weight = 1});
}

void assembly_take(struct assembly *assembly, const struct event *event)
{
	if (RARELY(!(event->flags & EVENT_OF_SERVER) || (event->type == EVENT_STEP && event->entry > ENTRY_UNDECIDED)))
		take_of_life(assembly, event);
	else
		take_in_order(assembly, event);
}

void assembly_settle(struct assembly *assembly, uint64_t now)
{
	order_expire(assembly, now, take_in_order);
	pending_expire(assembly, now);
	if (!order_is_stalled(assembly))
		unseen_search(assembly, now);
	awaits_search(assembly, now);
}

bool assembly_searches(const struct assembly *assembly)
{
	return map_count(&assembly->goroutines) || !LIST_EMPTY(&assembly->task_threads);
}

void assembly_tick(struct assembly *assembly, uint64_t now)
{
	connections_sweep(assembly, now);
	tls_sweep(assembly);
	goroutines_sweep(assembly, now);
	sightings_sweep(&assembly->sightings, excess_of(now, SIGHTINGS_LAST_NS));
	threads_release_ended(assembly, excess_of(now, LONGEST_AFTERMATH_NS));
}

void assembly_close(struct assembly *assembly, uint64_t now)
{
	order_expire(assembly, UINT64_MAX, take_in_order);
	/* The first sweep finds the sockets that have gone, and the second ends their requests as unanswered. */
	connections_sweep(assembly, now);
	connections_sweep(assembly, now);
	threads_forget(assembly, 0);
	goroutines_forget(assembly, 0);
	assembly->closing = true;
	map_for_each (struct connection, connection, &assembly->connections)
		connection_close(connection, now);
	named_abandon(assembly, 0, now);
}

static void deliver_nothing(void *context, const struct event *event, const struct claim *claim)
{
	(void)context, (void)event, (void)claim;
}

static void check_nothing(void *context)
{
	(void)context;
}

void assembly_free(struct assembly *assembly)
{
	if (!assembly)
		return;
	assembly->setup.deliver = deliver_nothing;
	assembly->setup.check_sockets = check_nothing;
	assembly_close(assembly, assembly->now);
	protocols_free(assembly->protocols);
	work_free_spares(assembly);
	map_clear(&assembly->sessions);
	sightings_clear(&assembly->sightings);
	free(assembly);
}
