/* Hands each event to the part that knows its rules. */
#include "bpf/abi/ea.h"
#include "collectors/requests/awaits.h"
#include "collectors/requests/exchanges.h"
#include "collectors/requests/goroutine.h"
#include "collectors/requests/named.h"
#include "collectors/requests/order.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/switches.h"
#include "collectors/requests/tasks.h"
#include "collectors/requests/tls.h"
#include "collectors/requests/transfers.h"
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

static void hold_for_slice(struct assembly *assembly, const struct event *event)
{
	struct thread *thread = thread_of(assembly, &event->who);

	if (thread->goroutine && event->type == EVENT_SAMPLE)
		thread->goroutine->sampled_at = event->time;
	pending_add(assembly, &thread->pending, event, NULL);
}

APART static void take_rarer(struct assembly *assembly, const struct event *event)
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
		transfers_take(assembly, (const struct transfer_event *)event);
	else if (event->type == EVENT_WAIT)
		waits_take(assembly, (const struct wait_event *)event);
	else
		take_rarer(assembly, event);
}

APART static void take_of_life(struct assembly *assembly, const struct event *event)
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
