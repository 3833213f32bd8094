/* Plays the kernel side's part, from a script that knows the truth. */
#include "tests/unit/replay.h"

#include "collectors/analyses/entry_times.h"

#include <string.h>

#define THREADS 8
#define CONNECTIONS 16
#define TRANSFER_NS (2 * US)
#define PROCESS 2

struct replayed replayed;

static struct {
	struct assembly *assembly;
	struct feedback feedback;
	text_list contents;
	enum replay_source source;
	uint64_t now;
	struct {
		struct reading used;
		struct instant slept;
	} threads[THREADS];
	struct {
		uint32_t next_received, next_sent;
		uint8_t losses;
	} connections[CONNECTIONS];
	unsigned flags;
	bool loses, delays;
	struct event *late;
} kernel;

static void keep_entry(const struct entry_event *entry, const struct label *label)
{
	struct replayed_entry *kept = vec_add(&replayed.entries);
	const struct exchange *exchange = &label->exchange;

	snprintf(kept->action, sizeof kept->action, "%s%s%s", exchange->verb ?: "port", exchange->path ? " " : "",
		 exchange->path ?: "");
	kept->record = (struct record_entry){.entry = entry->event.entry,
					     .flags = entry->flags,
					     .inferred_ns = entry->inferred_ns,
					     .link = entry->link};
	entry_times(entry, &kept->record);
}

static void keep(void *context, const struct event *event, const struct claim *claim)
{
	struct replayed_event kept = {event->type, *claim, .time = event->time};

	(void)context;
	if (event->type == EVENT_ENTRY) {
		keep_entry((const struct entry_event *)event, claim->label);
		return;
	}
	if (event->type == EVENT_LEDGER) {
		const struct ledger_event *ledger = (const struct ledger_event *)event;

		replayed.ledger.kernel_ns += ledger->kernel_ns;
		replayed.ledger.entries_ns += ledger->entries_ns;
		replayed.ledger.shared_ns += ledger->shared_ns;
		replayed.ledger.between_ns += ledger->between_ns;
	} else if (event->type == EVENT_WAIT) {
		kept.elapsed_ns = ((const struct wait_event *)event)->blocked_ns;
	} else if (event->type == EVENT_CALL) {
		kept.elapsed_ns = ((const struct call_event *)event)->elapsed_ns;
		kept.link = ((const struct call_event *)event)->link;
	}
	*vec_add(&replayed.events) = kept;
}

static void ignore_note(void *context, const char *text)
{
	(void)context, (void)text;
}

static void find_all_open(void *context)
{
	(void)context;
}

void replay_begin(enum replay_source source)
{
	replayed.entries.count = replayed.events.count = 0;
	replayed.ledger = (struct ledger_event){0};
	memset(&kernel, 0, sizeof kernel);
	kernel.source = source;
	kernel.flags = SOCKET_SEQUENCED;
	kernel.now = 1000 * MS;
	for (int i = 0; i < THREADS; i++)
		kernel.threads[i].used.cpu_ns = MS;
	for (int i = 0; i < CONNECTIONS; i++)
		kernel.connections[i].next_received = kernel.connections[i].next_sent = 1000 * (i + 1);
	kernel.assembly = assembly_new(&(struct assembly_setup){NULL, keep, ignore_note, find_all_open,
								&kernel.feedback, &kernel.contents, .entry_weight = 1});
}

static struct event head(enum event_type type, int thread, size_t size)
{
	return (struct event){type, EVENT_OF_SERVER, .size = size, .time = kernel.now,
			      .who = {PROCESS, .pid = 1, .tid = thread}};
}

static struct instant instant_of(int thread)
{
	return (struct instant){kernel.now, kernel.threads[thread].used.cpu_ns, kernel.threads[thread].used.ready_ns};
}

/* Returns false if the event is lost. */
static bool report(const struct event *event)
{
	const bool lost = kernel.loses;

	if (kernel.delays)
		kernel.late = memcpy(xrealloc(NULL, 1, event->size), event, event->size);
	else if (lost)
		kernel.threads[event->who.tid].used.rare.lost_events++;
	else
		assembly_take(kernel.assembly, event);
	kernel.loses = kernel.delays = false;
	return !lost;
}

void replay_end(void)
{
	for (int thread = 1; thread < THREADS; thread++) {
		const struct progress_event progress = {{head(EVENT_PROGRESS, thread, sizeof progress),
							 kernel.threads[thread].used, kernel.threads[thread].slept},
							kernel.now,
							kernel.threads[thread].used.cpu_ns - MS,
							MS,
							.leaves = true};

		report(&progress.slice.event);
	}
	assembly_close(kernel.assembly, kernel.now);
	assembly_free(kernel.assembly);
}

void time_passes(uint64_t ns)
{
	kernel.now += ns;
}

void thread_also_ran(int thread, uint64_t ns)
{
	kernel.threads[thread].used.cpu_ns += ns;
}

void thread_runs(int thread, uint64_t ns)
{
	thread_also_ran(thread, ns);
	time_passes(ns);
}

void thread_is_ready(int thread, uint64_t ns)
{
	kernel.threads[thread].used.ready_ns += ns;
	time_passes(ns);
}

static void transfer(int thread, int connection, enum transfer_kind kind, const char *bytes, uint64_t queued_ns)
{
	const size_t size = strlen(bytes), copied = connection < OUTBOUND ? size : 0;
	const struct instant began = instant_of(thread);
	__auto_type socket = &kernel.connections[connection];
	uint32_t *next = kind == TRANSFER_SENT ? &socket->next_sent : &socket->next_received;
	AUTO_FREE struct transfer_event *event = xcalloc(1, sizeof *event + copied);

	thread_runs(thread, TRANSFER_NS);
	*next += size;
	*event = (struct transfer_event){
		.slice = {head(EVENT_TRANSFER, thread, sizeof *event + copied), kernel.threads[thread].used,
			  kernel.source == FROM_SYSTEM_CALLS ? began : (struct instant){0}},
		.socket = 0x1000 + connection,
		.arrived = began.time - queued_ns,
		.inode = 100 + connection,
		.size = size,
		.sequence = *next - size,
		.next_sent = socket->next_sent,
		.head_length = copied,
		.port = 80,
		.kind = kind,
		.flags = kernel.flags | (connection < OUTBOUND ? SOCKET_ACCEPTED : 0),
		.losses = socket->losses,
	};
	memcpy(event + 1, bytes, copied); /* NOLINT(bugprone-not-null-terminated-result): a payload has no NUL */
	socket->losses += !report(&event->slice.event);
}

void thread_receives_after(int thread, int connection, const char *bytes, uint64_t queued_ns)
{
	transfer(thread, connection, TRANSFER_RECEIVED, bytes, queued_ns);
}

void thread_receives(int thread, int connection, const char *bytes)
{
	thread_receives_after(thread, connection, bytes, 0);
}

void thread_sends(int thread, int connection, const char *bytes)
{
	transfer(thread, connection, TRANSFER_SENT, bytes, 0);
}

void thread_is_sampled(int thread)
{
	report(&(struct sample_event){head(EVENT_SAMPLE, thread, sizeof(struct sample_event)), .weight_ns = MS}.event);
}

void thread_sleeps(int thread)
{
	kernel.threads[thread].slept = instant_of(thread);
}

void thread_wakes(int thread, enum wait_kind kind, uint32_t place, int waker)
{
	const struct instant slept = kernel.threads[thread].slept;
	const struct wait_event wait = {
		.slice = {head(EVENT_WAIT, thread, sizeof wait), kernel.threads[thread].used, slept},
		.waker = {kernel.now, PROCESS, waker > 0 ? waker : 0,
			  waker > 0	      ? WAKER_THREAD
			  : waker == BY_TIMER ? WAKER_TIMER
					      : WAKER_INTERRUPT},
		.began = slept.time,
		.blocked_ns = kernel.now - slept.time,
		.place = place,
		.weight = 1,
		.kind = kind,
	};

	kernel.threads[thread].slept.time = 0;
	report(&wait.slice.event);
}

void thread_switches(int thread, uint64_t unseen_ns, struct goroutine_event event)
{
	struct instant seen = instant_of(thread);

	seen.time -= unseen_ns;
	seen.cpu_ns -= unseen_ns;
	event.slice =
		(struct slice_event){head(EVENT_GOROUTINE, thread, sizeof event), kernel.threads[thread].used, seen};
	report(&event.slice.event);
}

void transfers_have_flags(unsigned flags)
{
	kernel.flags = flags;
}

void lose_next_event(void)
{
	kernel.loses = true;
}

void delay_next_event(void)
{
	kernel.delays = true;
}

void report_late(void)
{
	AUTO_FREE struct event *late = TAKE(kernel.late);

	report(late);
}

const struct record_entry *replayed_entry(const char *action, size_t nth)
{
	vec_for_each (entry, &replayed.entries)
		if (!strcmp(entry->action, action) && !nth--)
			return &entry->record;
	return NULL;
}

const struct replayed_event *replayed_event(enum event_type type, uint64_t entry)
{
	vec_for_each (event, &replayed.events)
		if (event->type == type && event->claim.entry == entry)
			return event;
	return NULL;
}
