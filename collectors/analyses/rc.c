/* RC: writes what each entry cost, its waits and calls, and each process's CPU ledger. */
#include "collectors/analyses/entry_times.h"
#include "collectors/collection/analysis.h"
#include "collectors/macros/names.h"

#include <endian.h>
#include <string.h>
#include <sys/wait.h>

#define DEFAULT_KINDS (1U << ENTRY_PROCESS | 1U << ENTRY_REQUEST | 1U << ENTRY_MARKER)

struct rc {
	struct collection *collection;
	unsigned kinds; /* EA may be following others */
	uint64_t page_size;
};

static int configure(struct collection *collection, void **state, struct error *err)
{
	struct rc *rc = *state = xcalloc(1, sizeof *rc);
	struct settings *settings = hooks_settings(collection->hooks);

	(void)err;
	*rc = (struct rc){collection, collection->options->selection.kinds ?: DEFAULT_KINDS, sysconf(_SC_PAGESIZE)};
	collection->needs_stacks = true;
	settings->rc = settings->usage = true;
	settings->kinds |= rc->kinds;
	hooks_controls(collection->hooks)->entry_weight = collection->options->sample ?: 1;
	return 0;
}

/* Lists the turns that fall after `start` as the tape has them, and returns how many numbers that took. */
static size_t list_turns(const struct entry_event *entry, uint64_t start, uint64_t *numbers)
{
	size_t count = 0;

	for (const struct entry_turn *turn = entry->turns; turn < entry->turns + entry->turn_count; turn++) {
		if (turn->from < start)
			continue;
		numbers[count++] = turn->tid;
		numbers[count++] = turn->from - start;
		numbers[count++] = turn->to - turn->from;
	}
	return count;
}

static void add_exchange(struct rc *rc, struct record_entry *record, const struct exchange *exchange)
{
	uint64_t halves[2];

	memcpy(halves, exchange->trace_id, sizeof halves);
	record->trace_high = be64toh(halves[0]);
	record->trace_low = be64toh(halves[1]);
	record->commands = exchange->commands ?: TAPE_UNKNOWN;
	record->status = origins_status(rc->collection->origins, exchange);
	record->statement = origins_statement(rc->collection->origins, exchange);
}

static void write_entry(struct rc *rc, const struct entry_event *entry, const struct origin *origin)
{
	const struct usage *used = &entry->used;
	const bool ended = entry->exit != EXIT_NONE;
	uint64_t turns[3 * ENTRY_TURNS];
	struct record_entry record = {
		.context = origin->context,
		.entry = entry->event.entry,
		.tid = entry->event.who.tid,
		.flags = entry->flags,
		.weight = entry->weight,
		.shift_weight = 1,
		.macros = used->macros,
		.finds = used->finds,
		.files = used->files,
		.getfcs = used->getfcs,
		.bytes_read = used->bytes_read,
		.bytes_written = used->bytes_written,
		.minor_faults = used->minor_faults,
		.major_faults = used->major_faults,
		.small_frames = used->small_frames,
		.huge_frames = used->huge_frames,
		.peak_rss = entry->peak_pages ? entry->peak_pages * rc->page_size : TAPE_UNKNOWN,
		.exit = ended && WIFEXITED(entry->exit) ? (uint64_t)WEXITSTATUS(entry->exit) : TAPE_UNKNOWN,
		.signal = ended && WIFSIGNALED(entry->exit) ? (uint64_t)WTERMSIG(entry->exit) : TAPE_UNKNOWN,
		.commands = TAPE_UNKNOWN,
		.link = entry->link,
	};

	if (origin->claim->label)
		add_exchange(rc, &record, &origin->claim->label->exchange);
	if (entry->missed_macros)
		record.macros = record.finds = record.files = record.getfcs = record.bytes_read = record.bytes_written =
			record.small_frames = record.huge_frames = TAPE_UNKNOWN;
	entry_times(entry, &record);
	record.inferred_ns = entry->inferred_ns < record.cpu_ns ? entry->inferred_ns : record.cpu_ns;
	record.turns = (struct tape_list){turns, list_turns(entry, record.time, turns)};
	tape_write(rc->collection->tape, RECORD_ENTRY, &record);
}

/* A text that the kernel side cut short has no NUL. An empty one is none. */
static uint32_t short_string(struct rc *rc, const char *prefix, const char *text, size_t size)
{
	char whole[CGROUP_NAME_SIZE + sizeof "/.../"];

	snprintf(whole, sizeof whole, "%s%.*s", prefix, (int)size, text);
	return text[0] ? tape_string(rc->collection->tape, whole) : 0;
}

/* Only the last part of the path of an outsider's cgroup is known. */
static void name_outsider(struct rc *rc, const struct outsider *outsider, uint32_t *program, uint32_t *cgroup)
{
	*program = short_string(rc, "", outsider->program, sizeof outsider->program);
	*cgroup = short_string(rc, "/.../", outsider->cgroup, sizeof outsider->cgroup);
}

static uint32_t stack_of_task(struct rc *rc, const struct await_stack *stack)
{
	return stack ? stacks_from_script(rc->collection->stacks, &python_runtime, stack->frames, stack->depth,
					  stack->is_cut ? CUT_DEPTH : CUT_NONE)
		     : 0;
}

static uint32_t stack_of_goroutine(struct rc *rc, const struct event *event, const struct parked_stack *stack)
{
	if (!stack->depth)
		return 0;
	return stacks_from_addresses(rc->collection->stacks, event->who.pid, event->time, stack->frames, stack->depth,
				     !stack->is_cut			? CUT_NONE
				     : stack->depth == GOROUTINE_FRAMES ? CUT_DEPTH
									: CUT_NO_RULE);
}

static uint32_t stack_of_wait(struct rc *rc, const struct event *event)
{
	if (event->flags & EVENT_AWAITS)
		return stack_of_task(rc, ((const struct await_event *)event)->stack);
	if (event->flags & EVENT_PARKED)
		return stack_of_goroutine(rc, event, &((const struct parked_event *)event)->stack);
	return event_snapshot(event) ? collection_unwind(rc->collection, event, UNWIND_WHOLE) : 0;
}

static void write_wait(struct rc *rc, const struct wait_event *wait, uint32_t context, const struct claim *claim)
{
	static const char *const reasons[] = {[REASON_FAULT] = "major fault", [REASON_RECLAIM] = "reclaim"};
	const struct event *event = &wait->slice.event;
	struct tape_writer *tape = rc->collection->tape;
	struct record_wait record = {
		.time = wait->began,
		.context = context,
		.entry = claim->entry ?: wait->life,
		.tid = event->who.tid,
		.macro = wait->macro == NO_MACRO ? 0 : tape_string(tape, macro_name(wait->macro)),
		.stack = stack_of_wait(rc, event),
		.elapsed_ns = event->time - wait->began,
		.blocked_ns = wait->blocked_ns,
		.weight = wait->weight,
		.shared = claim->shared,
		.entry_weight = claim->entry_weight,
		.aside = claim->aside,
		.reason = tape_string(tape, claim->reason ?: reasons[wait->reason]),
		.file = short_string(rc, "", wait->file, sizeof wait->file),
		.waker = wait->waker.kind,
		.waker_tid = wait->waker.tid,
		.waker_entry = claim->other_entry,
		.inferred = claim->inferred,
	};

	if (event->flags & EVENT_PARKED)
		record.waker_stack = stack_of_goroutine(rc, event, &((const struct parked_event *)event)->waker_stack);
	if (wait->waker.kind == WAKER_OUTSIDER)
		name_outsider(rc, &wait->outsider, &record.waker_program, &record.waker_cgroup);
	tape_write(tape, RECORD_WAIT, &record);
}

static void write_delay(struct rc *rc, const struct delay_event *delay, uint32_t context, const struct claim *claim)
{
	const struct cpu_holder *holder = &delay->holder;
	const uint64_t since = delay->event.time - delay->elapsed_ns;
	struct record_delay record = {
		.time = since,
		.context = context,
		.entry = claim->entry,
		.tid = delay->event.who.tid,
		.elapsed_ns = delay->elapsed_ns,
		.held_ns = delay->held_ns,
		.holder_tid = holder->tid,
		.holder_entry = claim->other_entry,
		.throttled = delay->throttled,
	};

	name_outsider(rc, &holder->outsider, &record.holder_program, &record.holder_cgroup);
	tape_write(rc->collection->tape, RECORD_DELAY, &record);
}

static void write_call(struct rc *rc, const struct call_event *call, uint32_t context, const struct claim *claim)
{
	struct tape_writer *tape = rc->collection->tape;

	tape_write(tape, RECORD_CALL,
		   &(struct record_call){call->event.time, context, claim->entry, call->event.who.tid,
					 tape_string(tape, call->address), call->link, call->elapsed_ns,
					 claim->inferred, claim->entry_weight});
}

static void write_ledger(struct rc *rc, const struct ledger_event *ledger, uint32_t context)
{
	tape_write(rc->collection->tape, RECORD_LEDGER,
		   &(struct record_ledger){ledger->event.time, context, ledger->kernel_ns, ledger->entries_ns,
					   ledger->shared_ns, ledger->between_ns, ledger->unseen_ns});
}

/* Ledgers and the waits between entries explain the selected entries, so only their process need be selected. */
static uint32_t background_context(struct rc *rc, const struct event *event, const struct origin *origin)
{
	if (origin->selected || origin->claim->entry)
		return origin->selected ? origin->context : 0;
	const struct process *process = processes_find(rc->collection->processes, event->who.process);

	return process ? origins_of_process(rc->collection->origins, process) : 0;
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	struct rc *rc = state;
	const struct claim *claim = origin->claim;

	if (event->type == EVENT_ENTRY) {
		const struct entry_event *entry = (const struct entry_event *)event;

		if (origin->selected && entry->weight && rc->kinds & 1U << entry->kind)
			write_entry(rc, entry, origin);
		return;
	}
	const bool is_wanted = event->type == EVENT_LEDGER ||
			       (claim->entry_weight &&
				(event->type == EVENT_WAIT || event->type == EVENT_DELAY || event->type == EVENT_CALL));
	const uint32_t context = is_wanted ? background_context(rc, event, origin) : 0;

	if (!context)
		return;
	if (event->type == EVENT_WAIT)
		write_wait(rc, (const struct wait_event *)event, context, claim);
	else if (event->type == EVENT_DELAY)
		write_delay(rc, (const struct delay_event *)event, context, claim);
	else if (event->type == EVENT_CALL)
		write_call(rc, (const struct call_event *)event, context, claim);
	else
		write_ledger(rc, (const struct ledger_event *)event, context);
}

/* Every request is still counted: it is the stacks of waits that cost. */
static void thin(void *state, unsigned factor)
{
	struct rc *rc = state;

	hooks_controls(rc->collection->hooks)->wait_thinning = factor;
	collection_set(rc->collection, "rc.waits", factor);
}

const struct analysis rc_analysis = {
	.configure = configure,
	.event = take_event,
	.thin = thin,
	.free = free,
};
