/* Joins the collector's own clock, the probes' meter and the governor. */
#include "collectors/session/cost.h"

#include "formats/base/clock.h"

#include <fcntl.h>
#include <string.h>

/* A switch makes a tick too, however soon after the last. */
#define SHORTEST_STEP_NS (900 * NS_PER_MS)

/* An event that took longer was interrupted, or read a new module, which no rate would save. */
#define LONGEST_EVENT_NS (500 * NS_PER_US)

_Static_assert(ANALYSES <= GOVERNED_MAX, "the governor has a place for each analysis");

static uint64_t resident_memory(void)
{
	AUTO_CLOSE int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[128] = "";

	if (fd < 0 || read(fd, text, sizeof text - 1) < 0)
		return 0;
	return strtoull(text + strcspn(text, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

void cost_begin(struct cost *cost, struct collection *collection, uint64_t started)
{
	cost->meter = probe_meter_new(collection->hooks);
	cost->governor =
		(struct governor){collection->options->budget, hooks_settings(collection->hooks)->may_rest, .duty = 1};
	cost->memory = resident_memory();
	cost->beginning_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	cost->governed = cost->ticked =
		(struct spending){.time = started, .attached_ns = hooks_attached_ns(collection->hooks, started)};
	collection_set(collection, "start.cpu_ns", cost->beginning_ns);
	/* Loading the probes is paid for once, and no rate makes it cheaper. */
	cost->governed.collector_ns = cost->beginning_ns;
	if (!cost->meter && cost->governor.budget > 0) {
		const char *text =
			"The budget leaves out some of the probes' cost: measuring it all takes CAP_SYS_ADMIN.";

		collection->say(text);
		collection_note(collection, "run", text, 0);
	}
}

/* The analysis whose rate decides how many events like this there are; ANALYSES if none does. */
static enum analysis_id sampler_of(const struct event *event)
{
	switch (event->type) {
	case EVENT_SAMPLE:
		return ANALYSIS_EI;
	case EVENT_SITE:
		return ANALYSIS_MA;
	case EVENT_WAIT:
		return ANALYSIS_RC;
	default:
		return ANALYSES;
	}
}

uint64_t cost_event_begins(const struct event *event)
{
	const bool is_sampled = sampler_of(event) != ANALYSES || event->type == EVENT_TALLY;

	return is_sampled ? monotonic_ns() : 0;
}

void cost_event_ends(struct cost *cost, const struct event *event, uint64_t began)
{
	const enum analysis_id id = sampler_of(event);
	const uint64_t elapsed_ns = monotonic_ns() - began;

	cost->handled[id].count++;
	cost->handled[id].ns += elapsed_ns < LONGEST_EVENT_NS ? elapsed_ns : LONGEST_EVENT_NS;
}

/* What the hooks on macros have cost since the last tick, if the machine made at least so many macros meanwhile. */
static uint64_t hooks_cost_ns(const struct cost *cost, const struct hooks *hooks, uint64_t macros)
{
	const uint64_t selected = hooks_counter(hooks, COUNT_MACROS) - cost->timed_macros;

	return hooks_counter(hooks, COUNT_MACROS_NS) - cost->timed_ns +
	       (macros > selected ? macros : selected) * cost->calibration.reach_ns;
}

struct record_tick cost_tick(struct cost *cost, const struct collection *collection, uint64_t now)
{
	const struct probe_reading reading = probe_meter_read(cost->meter);
	const struct spending before = cost->ticked;
	const uint64_t span_ns = now - before.time, attached_ns = hooks_attached_ns(collection->hooks, now);
	const uint64_t hooks_ns = hooks_cost_ns(
		cost, collection->hooks, (uint64_t)(reading.macro_rate * (double)(attached_ns - before.attached_ns)));
	const uint64_t probes_ns = hooks_ns + (uint64_t)(reading.share * (double)span_ns);

	cost->ticked = (struct spending){now, clock_ns(CLOCK_PROCESS_CPUTIME_ID), before.probes_ns + probes_ns,
					 before.hooks_ns + hooks_ns, attached_ns};
	cost->timed_macros = hooks_counter(collection->hooks, COUNT_MACROS);
	cost->timed_ns = hooks_counter(collection->hooks, COUNT_MACROS_NS);
	cost->memory = resident_memory();
	return (struct record_tick){now, span_ns, cost->ticked.collector_ns - before.collector_ns,
				    cost->meter ? probes_ns : TAPE_UNKNOWN, cost->memory};
}

static struct governor_reading read_costs(struct cost *cost, const struct run_options *options, double span_ns)
{
	const struct spending *to = &cost->ticked, *from = &cost->governed;

	for (int id = 0; id < ANALYSES; id++) {
		struct governed *analysis = &cost->governor.analyses[id];
		const double share = runs(options, id) ? 1 / span_ns : 0;

		analysis->rate = (double)cost->handled[id].count * NS_PER_SECOND * share;
		analysis->cost = (double)cost->handled[id].ns * share;
		analysis->hooked = id == ANALYSIS_MA;
	}
	return (struct governor_reading){
		.total = (double)(to->collector_ns - from->collector_ns + to->probes_ns - from->probes_ns) / span_ns,
		.hooks = (double)(to->hooks_ns - from->hooks_ns + cost->handled[ANALYSES].ns) / span_ns,
		.attached = (double)(to->attached_ns - from->attached_ns) / span_ns,
	};
}

unsigned cost_govern(struct cost *cost, struct collection *collection)
{
	struct governor *governor = &cost->governor;
	const struct governor before = *governor;
	const uint64_t span_ns = cost->ticked.time - cost->governed.time;
	unsigned changed = 0;

	if (governor->budget <= 0 || span_ns < SHORTEST_STEP_NS)
		return 0;
	if (!governor_step(governor, read_costs(cost, collection->options, (double)span_ns)))
		collection_note(
			collection, "run",
			"In some seconds collecting cost more than --budget, in work that no lower rate would save.",
			1);
	memset(cost->handled, 0, sizeof cost->handled);
	cost->governed = cost->ticked;
	for (int id = 0; id < ANALYSES; id++)
		changed |= (unsigned)(governor->analyses[id].halvings != before.analyses[id].halvings) << id;
	return changed;
}
