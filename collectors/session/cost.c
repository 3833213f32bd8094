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
	cost->meter = probe_meter_new();
	cost->ticked = started;
	cost->governor = (struct governor){.budget = collection->options->budget};
	/* Loading the probes is paid for once, and no rate makes it cheaper. */
	cost->governed.time = monotonic_ns();
	cost->governed.collector_ns = cost->beginning_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	cost->memory = resident_memory();
	if (cost->meter)
		return;
	cost->probes_ns = cost->governed.probes_ns = TAPE_UNKNOWN;
	if (cost->governor.budget > 0) {
		const char *text =
			"The budget holds only the collector's own cost: measuring the probes' takes CAP_SYS_ADMIN.";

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
	case EVENT_ENTRY:
		return ((const struct entry_event *)event)->weight ? ANALYSIS_RC : ANALYSES;
	case EVENT_WAIT:
		return ANALYSIS_RC;
	default:
		return ANALYSES;
	}
}

uint64_t cost_event_begins(const struct cost *cost, const struct event *event)
{
	return cost->governor.budget > 0 && sampler_of(event) != ANALYSES ? monotonic_ns() : 0;
}

void cost_event_ends(struct cost *cost, const struct event *event, uint64_t began)
{
	const enum analysis_id id = sampler_of(event);

	if (!began || id == ANALYSES)
		return;
	const uint64_t elapsed_ns = monotonic_ns() - began;

	cost->sampled[id].count++;
	cost->sampled[id].ns += elapsed_ns < LONGEST_EVENT_NS ? elapsed_ns : LONGEST_EVENT_NS;
}

struct record_tick cost_tick(struct cost *cost, uint64_t now)
{
	const struct record_tick tick = {
		.time = now,
		.span_ns = now - cost->ticked,
		.collector_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cost->collector_ns,
		.probes_cpu_ns = probe_meter_read(cost->meter, now - cost->ticked),
		.collector_rss = resident_memory(),
	};

	cost->ticked = now;
	cost->memory = tick.collector_rss;
	cost->collector_ns += tick.collector_cpu_ns;
	cost->probes_ns += cost->meter ? tick.probes_cpu_ns : 0;
	return tick;
}

unsigned cost_govern(struct cost *cost, struct collection *collection)
{
	struct governor *governor = &cost->governor;
	const struct governor before = *governor;
	const double span_ns = (double)(cost->ticked - cost->governed.time);
	const uint64_t spent_ns =
		cost->collector_ns - cost->governed.collector_ns + cost->probes_ns - cost->governed.probes_ns;
	unsigned changed = 0;

	if (governor->budget <= 0 || span_ns < SHORTEST_STEP_NS)
		return 0;
	for (int id = 0; id < ANALYSES; id++) {
		const double share = runs(collection->options, id) ? 1 / span_ns : 0;

		governor->analyses[id].rate = (double)cost->sampled[id].count * NS_PER_SECOND * share;
		governor->analyses[id].cost = (double)cost->sampled[id].ns * share;
	}
	if (!governor_step(governor, (double)spent_ns / span_ns))
		collection_note(
			collection, "run",
			"In some seconds collecting cost more than --budget, in work that no lower rate would save.",
			1);

	memset(cost->sampled, 0, sizeof cost->sampled);
	cost->governed.time = cost->ticked;
	cost->governed.collector_ns = cost->collector_ns;
	cost->governed.probes_ns = cost->probes_ns;
	for (int id = 0; id < ANALYSES; id++)
		changed |= (unsigned)(governor->analyses[id].halvings != before.analyses[id].halvings) << id;
	return changed;
}
