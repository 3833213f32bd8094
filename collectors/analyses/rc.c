/* RC: writes what each entry cost, the waits within it, and each thread's CPU ledger. */
#include "collectors/analyses/entry_times.h"
#include "collectors/collection/analysis.h"
#include "collectors/macros/names.h"

#include <sys/wait.h>

#define DEFAULT_KINDS (1U << ENTRY_PROCESS | 1U << ENTRY_REQUEST | 1U << ENTRY_MARKER)

struct rc {
	struct collection *collection;
	unsigned kinds; /* EA may be following others */
	uint32_t entry_weight;
	uint64_t page_size;
};

static int configure(struct collection *collection, void **state, struct error *err)
{
	struct rc *rc = *state = xcalloc(1, sizeof *rc);
	struct settings *settings = hooks_settings(collection->hooks);

	(void)err;
	*rc = (struct rc){collection, collection->options->selection.kinds ?: DEFAULT_KINDS,
			  collection->options->sample ?: 1, sysconf(_SC_PAGESIZE)};
	collection->needs_stacks = true;
	settings->rc = settings->usage = true;
	settings->kinds |= rc->kinds;
	hooks_controls(collection->hooks)->entry_weight = rc->entry_weight;
	bpf_program__set_autoload(hooks_object(collection->hooks)->progs.on_page, true);
	return 0;
}

/* Lists the turns that fall after `start` as the tape has them, and returns how many numbers that took. */
static size_t list_turns(const struct entry_event *entry, uint64_t start, uint64_t *numbers)
{
	size_t count = 0;

	for (const struct entry_turn *turn = entry->turns; turn < entry->turns + ENTRY_TURNS; turn++) {
		if (turn->to <= turn->from || turn->from < start)
			continue;
		numbers[count++] = turn->tid;
		numbers[count++] = turn->from - start;
		numbers[count++] = turn->to - turn->from;
	}
	return count;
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
		.flags = entry->flags | (origin->action.more_commands ? ENTRY_MORE_COMMANDS : 0) |
			 (origin->action.handshake ? ENTRY_HANDSHAKE : 0),
		.weight = entry->weight,
		.shift_weight = entry->shift_weight,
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
		.commands = origin->action.commands ?: TAPE_UNKNOWN,
	};

	if (entry->missed_macros)
		record.macros = record.finds = record.files = record.getfcs = record.bytes_read = record.bytes_written =
			record.small_frames = record.huge_frames = TAPE_UNKNOWN;
	entry_times(entry, &record);
	record.turns = (struct tape_list){turns, list_turns(entry, record.time, turns)};
	tape_write(rc->collection->tape, RECORD_ENTRY, &record);
}

static void write_wait(struct rc *rc, const struct wait_event *wait, uint32_t context)
{
	struct record_wait record = {
		.time = wait->began,
		.context = context,
		.entry = wait->event.entry ?: wait->life,
		.tid = wait->event.who.tid,
		.macro = tape_string(rc->collection->tape, macro_name(wait->macro)),
		.elapsed_ns = wait->elapsed_ns,
		.blocked_ns = wait->blocked_ns,
		.weight = wait->weight,
		.shared = wait->shared,
		.entry_weight = wait->entry_weight,
	};

	record.stack = collection_unwind(rc->collection, &wait->event, UNWIND_WHOLE);
	tape_write(rc->collection->tape, RECORD_WAIT, &record);
}

static void write_ledger(struct rc *rc, const struct ledger_event *ledger, uint32_t context)
{
	const struct ledger *cpu = &ledger->cpu;

	tape_write(rc->collection->tape, RECORD_LEDGER,
		   &(struct record_ledger){ledger->event.time, context, cpu->kernel_ns, cpu->entries_ns, cpu->shared_ns,
					   cpu->between_ns, cpu->rested_ns});
}

/* Ledgers and the waits between entries explain the selected entries, so only their process need be selected. */
static uint32_t background_context(struct rc *rc, const struct event *event, const struct origin *origin)
{
	const struct process *process = processes_find(rc->collection->processes, event->who.process);

	return origin->selected || !process || event->entry ? origin->context
							    : origins_of_process(rc->collection->origins, process);
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	struct rc *rc = state;

	if (event->type == EVENT_ENTRY) {
		const struct entry_event *entry = (const struct entry_event *)event;

		if (origin->selected && entry->weight && rc->kinds & 1U << entry->kind)
			write_entry(rc, entry, origin);
	} else if (event->type == EVENT_WAIT || event->type == EVENT_LEDGER) {
		uint32_t context = background_context(rc, event, origin);

		if (context && event->type == EVENT_WAIT)
			write_wait(rc, (const struct wait_event *)event, context);
		else if (context)
			write_ledger(rc, (const struct ledger_event *)event, context);
	}
}

static void thin(void *state, unsigned factor)
{
	struct rc *rc = state;

	hooks_controls(rc->collection->hooks)->entry_weight = rc->entry_weight * factor;
	collection_set(rc->collection, "rc.sample", (uint64_t)rc->entry_weight * factor);
}

const struct analysis rc_analysis = {
	.name = "rc",
	.configure = configure,
	.event = take_event,
	.thin = thin,
	.free = free,
};
