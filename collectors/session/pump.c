/* Drains the ring, and sweeps what the kernel side holds back into it. */
#include "collectors/session/pump.h"

#include "collectors/runtimes/runtime.h"
#include "collectors/session/losses.h"
#include "formats/base/clock.h"

#include <poll.h>
#include <sys/param.h>

/* An event may be this late into the ring: its thread can be interrupted between reading the clock and sending it. */
#define STRAGGLER_NS (500 * NS_PER_MS)
/* A ring that cannot be emptied in this many passes is being filled as fast as it is drained. */
#define MOST_PASSES 4
/* Fewer events than this are handled before anyone notices. */
#define LEAST_TO_GIVE_WAY 100

SELDOM static void take_news(struct pump *pump, const struct event *event)
{
	struct collection *collection = pump->collection;
	const struct process *process = processes_hear(collection->processes, event);

	if (!process)
		return;
	if (collection->stacks && !process->ended)
		stacks_adopt(collection->stacks, process->who.pid, process->key);
	TELL_MEMBERS(pump, process, process);
}

/* The text is static, and a busy server may meet the same limit in every request. */
APART static void count_note(void *context, const char *text)
{
	struct pump *pump = context;

	++*(uint64_t *)map_get(&pump->limits_met, &text, sizeof text, sizeof(uint64_t), NULL);
}

static void write_notes(struct pump *pump)
{
	map_for_each (uint64_t, count, &pump->limits_met)
		collection_note(pump->collection, "run", *(const char *const *)map_key(count), *count);
	map_clear(&pump->limits_met);
}

APART static void count_limits(struct pump *pump, const struct label *label, bool selected)
{
	if (label->exchange.limit && selected)
		count_note(pump, label->exchange.limit);
	if (label->contents_cut)
		count_note(
			pump,
			"Some requests were passed over although --contains could search only their first 3072 bytes.");
}

static void deliver(void *context, const struct event *event, const struct claim *claim)
{
	struct pump *pump = context;
	const struct origin origin = origins_of_event(pump->collection->origins, event, claim);
	const struct label *label = claim->label;

	if (label) {
		pump->matched_work |= origin.selected;
		if (RARELY(label->exchange.limit || label->contents_cut) && event->type == EVENT_ENTRY)
			count_limits(pump, label, origin.selected);
	}
	TELL_MEMBERS(pump, event, event, &origin);
}

/* A budget needs to know what each kind of event costs. */
static void deliver_and_time(void *context, const struct event *event, const struct claim *claim)
{
	const uint64_t began = cost_event_begins(event);

	deliver(context, event, claim);
	if (began)
		cost_event_ends(((struct pump *)context)->cost, event, began);
}

static void check_sockets(void *context)
{
	hooks_check_sockets(((struct pump *)context)->collection->hooks);
}

static bool search_goroutines(void *context, uint32_t pid, uint64_t time, struct go_sighting *sightings, size_t count)
{
	void *state = stacks_runtime_state(((struct pump *)context)->collection->stacks, pid, time, &go_runtime);

	return !state || go_search(state, sightings, count);
}

static bool search_tasks(void *context, uint32_t pid, uint64_t time, task_visitor *visit, void *visit_context)
{
	void *state = stacks_runtime_state(((struct pump *)context)->collection->stacks, pid, time, &python_runtime);

	return state && python_search_tasks(state, visit, visit_context);
}

static bool recall(void *context, uint32_t pid, uint64_t time, const struct statement_visitor *visitor)
{
	struct pump *pump = context;

	return recall_statements(&pump->recall, pump->collection->stacks, pid, time, visitor);
}

void pump_open(struct pump *pump)
{
	const struct collection *collection = pump->collection;
	const struct assembly_setup setup = {
		.context = pump,
		.deliver = collection->options->budget > 0 ? deliver_and_time : deliver,
		.note = count_note,
		.check_sockets = check_sockets,
		.feedback = hooks_variables(collection->hooks).feedback,
		.contents = &collection->options->selection.contents,
		.entry_weight = hooks_controls(collection->hooks)->entry_weight,
		.reads_tls = collection->options->tls,
		.search_goroutines = runs(collection->options, ANALYSIS_RC) ? search_goroutines : NULL,
		.search_tasks = runs(collection->options, ANALYSIS_RC) ? search_tasks : NULL,
		.recall = collection->needs_stacks ? recall : NULL,
	};

	pump->assembly = assembly_new(&setup);
	pump->pause_ns = SHORTEST_PAUSE_NS;
}

APART static void take_change(struct pump *pump, const struct event *event)
{
	if (event->type == EVENT_PROCESS_END)
		assembly_take(pump->assembly, event);
	else
		pump->routine_events = 0;
	take_news(pump, event);
}

static void take_event(void *context, const struct event *event)
{
	struct pump *pump = context;

	if (event->type == EVENT_PROCESS || event->type == EVENT_PROCESS_END || event->type == EVENT_CGROUP) {
		take_change(pump, event);
		return;
	}
	pump->routine_events++;
	pump->all_bytes += event->size;
	if (event->type == EVENT_TRANSFER)
		pump->transfer_bytes += event->size;
	assembly_take(pump->assembly, event);
}

/* Returns false at once if the kernel side calls for the collector, with news or with a ring that is filling. */
static bool nap(const struct hooks *hooks)
{
	return !ppoll(&(struct pollfd){hooks_ring_fd(hooks), POLLIN, 0}, 1, &(struct timespec){0, NAP_NS}, NULL);
}

static bool take_events(struct pump *pump, uint64_t naps_until, uint64_t deadline)
{
	struct hooks *hooks = pump->collection->hooks;

	for (uint64_t portion_ends; (portion_ends = monotonic_ns() + PORTION_NS) < MIN(naps_until, deadline);) {
		if (hooks_drain(hooks, take_event, pump, portion_ends))
			return true;
		if (!nap(hooks))
			break;
	}
	return hooks_drain(hooks, take_event, pump, deadline);
}

static bool drain(struct pump *pump, uint64_t naps_until)
{
	const uint64_t began = monotonic_ns();

	if (pump->collection->stacks)
		stacks_poll(pump->collection->stacks);
	if (!take_events(pump, naps_until, monotonic_ns() + LONGEST_PASS_NS))
		return false;
	assembly_settle(pump->assembly, began);
	pump->drained = began - STRAGGLER_NS;
	if (pump->collection->stacks)
		stacks_settle(pump->collection->stacks, pump->drained);
	return true;
}

/* Follows a pass that `began` then. Fewer connections would not help a ring that stacks have filled. */
static void shed_load(struct pump *pump, uint64_t began)
{
	struct collection *collection = pump->collection;
	const uint64_t lost = hooks_variables(collection->hooks).lost_events[EVENT_TRANSFER];
	const double share = (double)pump->transfer_bytes / hooks_settings(collection->hooks)->ring_bytes;
	const bool is_behind = (lost != pump->lost_transfers || hooks_controls(collection->hooks)->crowded) &&
			       pump->transfer_bytes > pump->all_bytes / 2;
	const bool changed =
		overload_step(&pump->overload, (struct ring_pass){began, monotonic_ns(), share, is_behind});

	hooks_controls(collection->hooks)->crowded = false;
	pump->transfer_bytes = pump->all_bytes = 0;
	pump->lost_transfers = lost;
	if (!changed)
		return;
	hooks_controls(collection->hooks)->connection_halvings = pump->overload.halvings;
	collection_set(collection, "connections.weight", UINT64_C(1) << pump->overload.halvings);
	collection_note(
		collection, "run",
		"The collector could not keep up, so for a time it followed only some of the connections. Their "
		"requests stand for the others', and what else the server did then belongs to no request.",
		0);
}

/* Samples and searches are best not kept waiting, and a collector that has been overloaded must see when it is not. */
static void set_pace(struct pump *pump)
{
	const double share = (double)pump->all_bytes / hooks_settings(pump->collection->hooks)->ring_bytes;
	const uint64_t now = monotonic_ns();
	bool is_steady = pump->routine_events >= LEAST_TO_GIVE_WAY && !pump->overload.halvings &&
			 !assembly_searches(pump->assembly);

	for_each_member (member, pump)
		is_steady &= !member->analysis->poll;
	pump->pause_ns = is_steady ? pause_after(share, now - pump->last_pass) : SHORTEST_PAUSE_NS;
	pump->last_pass = now;
}

bool pump_drain(struct pump *pump, uint64_t spare_until)
{
	/* A new program's files must be opened before they can vanish, so news is not kept waiting. */
	const bool gives_way = pump->routine_events >= LEAST_TO_GIVE_WAY && spare_until > monotonic_ns();
	const uint64_t began = monotonic_ns();

	pump->routine_events = 0;
	if (gives_way)
		idle_priority_begin(pump->idle_priority, spare_until);
	const bool emptied = drain(pump, gives_way ? spare_until : 0);

	if (gives_way)
		idle_priority_end(pump->idle_priority);
	set_pace(pump);
	shed_load(pump, began);
	return emptied;
}

void pump_drain_all(struct pump *pump)
{
	const bool closing = hooks_controls(pump->collection->hooks)->closing;

	for (int pass = 1; !drain(pump, 0) && (closing || pass < MOST_PASSES); pass++)
		;
}

static void sweep(struct pump *pump)
{
	const bool closing = hooks_controls(pump->collection->hooks)->closing;

	do
		pump_drain_all(pump);
	while (!hooks_sweep(pump->collection->hooks) && closing);
	pump_drain_all(pump);
}

/* Finds the processes whose end the ring had no room to tell of. */
static void find_ended(struct pump *pump, uint64_t now)
{
	struct collection *collection = pump->collection;

	for (const struct process *process = NULL; (process = processes_next(collection->processes, process));)
		if (!process->ended && !hooks_has_process(collection->hooks, process->key, process->who.process))
			take_event(pump, &(struct event){.type = EVENT_PROCESS_END, .time = now, .who = process->who});
}

void pump_catch_up(struct pump *pump, uint64_t now)
{
	struct collection *collection = pump->collection;

	hooks_controls(collection->hooks)->second++;
	sweep(pump);

	const struct hook_counts counts = hooks_counts(collection->hooks);
	if (counts.lost_events[EVENT_PROCESS_END] != pump->counts.lost_events[EVENT_PROCESS_END])
		find_ended(pump, now);
	(hooks_controls(collection->hooks)->closing ? assembly_close : assembly_tick)(pump->assembly, now);
	write_notes(pump);
	TELL_MEMBERS(pump, tick, now);
	losses_record(collection, &pump->counts, &counts);
	calibration_record(&pump->cost->calibration, collection->tape, &pump->counts, &counts, now);
	pump->counts = counts;
	processes_prune(collection->processes, pump->drained);
}
