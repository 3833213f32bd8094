/* EA: chooses the kind of entry to catch, tells the kernel side what to capture, and stops when it has enough. */
#include "collectors/analyses/ea_traces.h"
#include "collectors/collection/analysis.h"

#include <bpf/bpf.h>
#include <inttypes.h>

#define DEFAULT_ENTRIES 1000
#define PROCESS_KINDS (1U << ENTRY_PROCESS)
#define SERVER_KINDS (1U << ENTRY_REQUEST | 1U << ENTRY_MARKER)
/* The most stack that a step takes. libc formats for an unbuffered stream in over 10 KiB; nest levels need more. */
#define MACRO_STACK_BYTES (16 * 1024)
#define NESTED_STACK_BYTES (64 * 1024)
/* Holds a burst of 10,000 macros even if the collector gets no CPU meanwhile. */
#define LEAST_DEFAULT_RING (32 << 20)
#define MOST_LOSSY_ENTRIES 4096

struct ea {
	struct collection *collection;
	struct hook_variables shared;
	struct traces *traces;
	uint64_t limit;
	unsigned kinds; /* 0 until it is known whether the selection holds a server */
	bool has_enough;
	struct step_writer writer;
};

static unsigned kinds_asked_for(const struct run_options *options)
{
	if (options->selection.kinds)
		return options->selection.kinds;
	if (selection_needs_entries(&options->selection))
		return SERVER_KINDS;
	return options->command ? PROCESS_KINDS : 0;
}

static int configure(struct collection *collection, void **state, struct error *err)
{
	struct ea *ea = *state = xcalloc(1, sizeof *ea);
	struct settings *settings = hooks_settings(collection->hooks);

	(void)err;
	ea->collection = ea->writer.collection = collection;
	ea->limit = collection->options->entries ?: DEFAULT_ENTRIES;
	ea->kinds = kinds_asked_for(collection->options);
	ea->writer.parameters = parameters_new(collection->options->data);
	ea->traces = traces_new(&ea->writer, ea->limit);

	collection->needs_stacks = true;
	settings->ea = settings->usage = true;
	settings->kinds |= ea->kinds ?: PROCESS_KINDS | SERVER_KINDS;
	if (!collection->options->buffer_size && settings->ring_bytes < LEAST_DEFAULT_RING)
		settings->ring_bytes = LEAST_DEFAULT_RING;
	settings->finds_server = !ea->kinds;
	hooks_size_map(collection->hooks, "captures", CAPTURE_USERS);
	hooks_size_map(collection->hooks, "lost_steps", MOST_LOSSY_ENTRIES);
	return 0;
}

static void announce(struct ea *ea, const char *text)
{
	ea->collection->say(text);
	collection_note(ea->collection, "ea", text, 0);
}

static void announce_choice(struct ea *ea)
{
	const struct selection *selection = &ea->collection->options->selection;

	if (selection->kinds & 1U << ENTRY_THREAD && !(selection->kinds & PROCESS_KINDS))
		collection_note(ea->collection, "ea", "EA catches no main thread: --entry process traces those.", 0);
	if (selection->kinds)
		return;
	if (ea->kinds == PROCESS_KINDS)
		announce(ea, "EA catches processes; --entry request would catch a server's requests.");
	else if (selection_needs_entries(selection))
		announce(ea, "EA catches requests and markers, as the selection is of those.");
	else
		announce(ea, "EA catches requests and markers, as a server is selected; --entry process would trace it "
			     "whole.");
}

static int attach(void *state, struct error *err)
{
	struct ea *ea = state;

	ea->shared = hooks_variables(ea->collection->hooks);
	if (!ea->kinds) {
		int result = program_iterate(hooks_program(ea->collection->hooks, "find_server"));

		if (result)
			return explain_bpf_failure(err, result, "list the sockets of the selected processes");
		ea->kinds = *ea->shared.ea_found_server ? SERVER_KINDS : PROCESS_KINDS;
	}
	announce_choice(ea);

	struct ea_controls *controls = ea->shared.ea_controls;

	for (uint32_t macro = 0; macro < MACROS; macro++)
		controls->plans[macro] = parameters_plan(ea->writer.parameters, macro);
	controls->stack_bytes = ea->collection->options->functions.count ? NESTED_STACK_BYTES : MACRO_STACK_BYTES;
	controls->kinds = ea->kinds;
	return 0;
}

static void stop_if_enough(struct ea *ea)
{
	const struct run_options *options = ea->collection->options;

	if (ea->has_enough || !traces_have_enough(ea->traces))
		return;
	ea->has_enough = true;
	ea->shared.ea_controls->kinds = 0;
	ea->collection->satisfied |= options->analyses == 1U << ANALYSIS_EA && !options->command;

	AUTO_FREE char *text = xasprintf("EA stopped tracing at its limit, --entries %" PRIu64 ".", ea->limit);

	announce(ea, text);
}

static uint64_t take_lost_steps(const struct ea *ea, uint64_t entry)
{
	const int map = hooks_map_fd(ea->collection->hooks, "lost_steps");
	uint64_t lost = 0;

	if (bpf_map_lookup_elem(map, &entry, &lost) == 0)
		bpf_map_delete_elem(map, &entry);
	return lost;
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	struct ea *ea = state;
	const struct entry_event *entry = (const struct entry_event *)event;

	if (ea->has_enough)
		return;
	if (event->type == EVENT_STEP) {
		traces_step(ea->traces, (const struct step_event *)event, origin);
	} else if (event->type == EVENT_ENTRY && ea->kinds & 1U << entry->kind) {
		traces_end(ea->traces, entry, origin,
			   entry->lost_steps +
				   (ea->shared.lost_events[EVENT_STEP] ? take_lost_steps(ea, event->entry) : 0));
		stop_if_enough(ea);
	}
}

static void take_process(void *state, const struct process *process)
{
	struct ea *ea = state;

	if (!process->ended)
		return;
	traces_image_ended(ea->traces, process->who.process);
	stop_if_enough(ea);
}

static void tick(void *state, uint64_t now)
{
	traces_tick(((struct ea *)state)->traces, now);
}

static int finish(void *state, struct error *err)
{
	struct ea *ea = state;

	(void)err;
	if (!traces_have_any(ea->traces))
		announce(ea,
			 ea->collection->options->slower_than_ns
				 ? "EA caught nothing: no entry that met the selection was slow enough."
				 : "EA caught nothing: no entry that met the selection did anything during the run.");
	return 0;
}

static void release(void *state)
{
	struct ea *ea = state;

	traces_free(ea->traces);
	parameters_free(ea->writer.parameters);
	free(ea);
}

const struct analysis ea_analysis = {
	.configure = configure,
	.attach = attach,
	.process = take_process,
	.event = take_event,
	.tick = tick,
	.finish = finish,
	.free = release,
};
