/* Any series of events, in any order and with any bytes, gives entries whose parts add up, and leaks nothing. */
#include "bpf/abi/tasks.h"
#include "collectors/analyses/entry_times.h"
#include "collectors/requests/assembly.h"
#include "formats/base/memory.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define THREADS 4

/* What the input has for each event. Its bytes follow. */
struct step {
	uint8_t type, thread, subject, kind, flags, pause, cpu, length;
};

struct script {
	struct assembly *assembly;
	uint64_t now, last_named;
	struct reading used[THREADS];
	uint64_t next_id;
	uint32_t sequences[UINT8_MAX + 1][2];
};

static void check(void *context, const struct event *event, const struct claim *claim)
{
	struct record_entry record;

	(void)context;
	if (event->type != EVENT_ENTRY)
		return;
	entry_times((const struct entry_event *)event, &record);
	if (!claim->label || record.after_ns > record.cpu_ns ||
	    record.elapsed_ns != (record.queued_ns == TAPE_UNKNOWN ? 0 : record.queued_ns) + record.cpu_ns -
					 record.after_ns + record.ready_ns + record.blocked_ns + record.aside_ns ||
	    record.elapsed_ns > UINT64_C(1) << 50)
		abort();
}

static void ignore_note(void *context, const char *text)
{
	(void)context, (void)text;
}

static struct feedback feedback;

static void close_odd_sockets(void *context)
{
	(void)context;
	for (struct socket_check *asked = feedback.checks; asked < feedback.checks + SOCKET_CHECKS && asked->socket;
	     asked++)
		asked->is_open = asked->socket % 2;
}

static void fill_transfer(struct script *script, struct transfer_event *transfer, const struct step *step,
			  const uint8_t *bytes)
{
	const uint8_t socket = step->subject % 8;
	uint32_t *next = &script->sequences[socket][step->kind % 4 == TRANSFER_SENT];

	transfer->socket = 1 + socket;
	transfer->inode = 1 + step->subject;
	transfer->kind = step->kind % 4;
	transfer->flags = step->flags;
	transfer->head_length = step->length;
	transfer->size = step->length + (step->kind & 4 || !step->length ? 5000 : 0);
	transfer->sequence = *next;
	*next += transfer->size + (step->kind & 8);
	transfer->next_sent = script->sequences[socket][1] + (step->kind & 16);
	transfer->losses = step->kind >> 7;
	transfer->late_ns = step->kind & 32 ? 100000 : 0;
	transfer->arrived = step->kind & 64 ? script->now - 5000 : 0;
	memcpy(transfer + 1, bytes, step->length);
}

static void fill_goroutine(struct script *script, struct goroutine_event *event, const struct step *step)
{
	script->next_id += step->flags >> 7;
	event->id = step->subject % 8;
	event->parent = step->subject >> 3 & 7;
	event->caller = step->cpu % 8;
	event->processor = step->thread >> 6;
	event->ids = (struct go_ids){1 + script->next_id % 16, 17};
	event->flags = step->flags;
	event->switches = event->gone_switches = step->subject >> 6;
	event->wait = step->kind % 16;
	event->last_wait = step->kind >> 4;
	event->depth = step->pause;
	event->place = step->cpu >> 6;
}

static bool find_all_asleep(void *context, uint32_t pid, uint64_t time, struct go_sighting *sightings, size_t count)
{
	(void)context, (void)pid;
	for (size_t i = 0; i < count; i++)
		sightings[i].wait = GO_WAIT_SLEEP;
	return time % 4;
}

static bool find_some_tasks(void *context, uint32_t pid, uint64_t time, task_visitor *visit, void *visit_context)
{
	(void)context, (void)pid;
	for (uint64_t task = 1; visit && task <= time / 1000 % 4; task++)
		visit(visit_context, task, &(struct await_stack){.sleeps = time / 8000 % 2});
	return visit;
}

static void use_more(struct reading *used, const struct step *step)
{
	used->cpu_ns += 1 + 100 * step->cpu;
	used->ready_ns += step->cpu & 1 ? step->pause : 0;
	used->bytes_read += step->cpu & 2 ? step->length : 0;
	used->bytes_written += step->cpu & 4 ? step->length : 0;
	used->macros += step->cpu % 3;
	used->rare.finds += step->cpu % 5 == 1;
	used->rare.minor_faults += step->cpu % 7 == 1;
	used->rare.lost_events += step->cpu == UINT8_MAX;
	used->flags = step->thread >> 3 & (READING_MISSED_MACROS | READING_COUNTS_CALL);
}

static void play(struct script *script, const struct step *step, const uint8_t *bytes)
{
	static const enum event_type types[] = {EVENT_TRANSFER,	   EVENT_TRANSFER,  EVENT_TRANSFER,  EVENT_WAIT,
						EVENT_NAMED,	   EVENT_SAMPLE,    EVENT_DELAY,     EVENT_PROGRESS,
						EVENT_PROCESS_END, EVENT_GOROUTINE, EVENT_GOROUTINE, EVENT_HANDOVER,
						EVENT_TASK};
	union {
		struct slice_event slice;
		struct transfer_event transfer;
		struct task_event task;
		struct wait_event wait;
		struct named_event named;
		struct progress_event progress;
		struct goroutine_event goroutine;
		uint8_t room[1024];
	} event = {.room = {0}};
	const uint32_t tid = step->thread % THREADS;
	const struct instant before = {script->now, script->used[tid].cpu_ns, script->used[tid].ready_ns};

	script->now += 1 + (uint64_t)step->pause * step->pause * step->pause * 100;
	use_more(&script->used[tid], step);
	event.slice.event = (struct event){types[step->type % ARRAY_SIZE(types)], EVENT_OF_SERVER, .size = sizeof event,
					   .time = script->now, .who = {2 + 2 * (tid / 3), .tid = 1 + tid}};
	if (event.slice.event.type != EVENT_DELAY) {
		event.slice.used = script->used[tid];
		event.slice.call = step->thread & 4 ? before : (struct instant){0};
	}
	if (event.slice.event.type == EVENT_TRANSFER) {
		fill_transfer(script, &event.transfer, step, bytes);
	} else if (event.slice.event.type == EVENT_WAIT) {
		event.wait.waker =
			(struct waker){script->now - step->cpu, 2, 1 + step->subject % THREADS, step->flags % 5};
		event.wait.began = step->flags & 8 ? 0 : before.time;
		event.wait.blocked_ns = script->now - before.time;
		event.wait.place = step->subject >> 5;
		event.wait.weight = step->flags >> 7;
		event.wait.kind = step->kind % (WAIT_BUSY + 1);
	} else if (event.slice.event.type == EVENT_NAMED) {
		event.named.change = step->kind % (NAMED_OWNER + 1);
		event.named.kind = ENTRY_MARKER;
		event.named.current = 2 * (uint64_t)(step->flags % 4);
		event.named.text[0] = (char)step->cpu;
		event.slice.event.entry = 2 * (uint64_t)(step->subject % 4);
	} else if (event.slice.event.type == EVENT_GOROUTINE || event.slice.event.type == EVENT_HANDOVER) {
		fill_goroutine(script, &event.goroutine, step);
	} else if (event.slice.event.type == EVENT_TASK) {
		event.task.id = step->subject % 4;
		event.task.kind = step->flags % 2 + !!event.task.id;
		event.task.ancestors[0] = step->kind % 4;
	} else if (event.slice.event.type == EVENT_PROGRESS) {
		event.progress.runs = step->flags & 1;
		event.progress.leaves = step->flags & 2;
	}
	assembly_take(script->assembly, &event.slice.event);
	if (step->type & 0x40)
		assembly_settle(script->assembly, script->now);
	if (step->type & 0x80)
		assembly_tick(script->assembly, script->now);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const text_list contents = {(char *[]){"needle"}, .count = size % 2};
	struct script script = {
		assembly_new(&(struct assembly_setup){NULL, check, ignore_note, close_odd_sockets, &feedback, &contents,
						      1, true, find_all_asleep, .search_tasks = find_some_tasks}),
		.now = 1000000,
	};
	struct step step;

	for (size_t at = 0; at + sizeof step <= size; at += sizeof step + step.length) {
		memcpy(&step, data + at, sizeof step);
		if (step.length > size - at - sizeof step)
			break;
		play(&script, &step, data + at + sizeof step);
	}
	assembly_close(script.assembly, script.now);
	assembly_free(script.assembly);
	return 0;
}
