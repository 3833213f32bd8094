/* MA: adds up the kernel side's tallies and sampled call sites, and writes the sums once a second. */
#include "collectors/collection/analysis.h"
#include "collectors/macros/names.h"

struct ma {
	struct collection *collection;
	struct map tallies; /* struct record_tally, by context and macro */
	struct map sites;   /* struct record_site, by context, macro, CPU and stack */
	uint32_t site_weight;
};

static int configure(struct collection *collection, void **state, struct error *err)
{
	struct ma *ma = *state = xcalloc(1, sizeof *ma);
	struct settings *settings = hooks_settings(collection->hooks);
	const int cpus = count_possible_cpus(err);

	if (cpus < 0)
		return cpus;
	hooks_size_map(collection->hooks, "strata", cpus * MACROS);
	ma->collection = collection;
	collection->needs_stacks = true;
	settings->ma = true;
	settings->latency = collection->options->latency;
	hooks_controls(collection->hooks)->sites_adapt = !collection->options->sample;
	hooks_controls(collection->hooks)->site_weight = ma->site_weight = collection->options->sample ?: 1;
	return 0;
}

static void add_tally(struct ma *ma, const struct event *event, const struct tally *tally, uint32_t context)
{
	for (const struct tally_slot *slot = tally->slots; slot < tally->slots + tally->used; slot++) {
		const uint32_t key[] = {context, TALLY_MACRO(slot->key)};
		bool added;

		/* The calls of --functions come after the system calls, and the probes count those. */
		if (TALLY_MACRO(slot->key) >= MACROS)
			continue;
		struct record_tally *sum = map_get(&ma->tallies, key, sizeof key, sizeof *sum, &added);

		if (added) {
			sum->context = context;
			sum->macro = tape_string(ma->collection->tape, macro_name(TALLY_MACRO(slot->key)));
		}
		sum->time = event->time;
		sum->count += slot->count;
		sum->estimated |= (slot->key & TALLY_ESTIMATED) != 0;
		sum->errors += TALLY_OUTCOME(slot->key) == OUTCOME_ERROR ? slot->count : 0;
		sum->interrupted += TALLY_OUTCOME(slot->key) == OUTCOME_INTERRUPTED ? slot->count : 0;
		sum->elapsed_ns = ma->collection->options->latency ? sum->elapsed_ns + slot->elapsed_ns : TAPE_UNKNOWN;
	}
}

static void add_site(struct ma *ma, const struct site_event *site, uint32_t context)
{
	const uint32_t stack = collection_unwind(ma->collection, &site->event, UNWIND_TO_CALL_SITE);
	const uint32_t key[] = {context, site->macro, site->cpu, stack};
	bool added;
	struct record_site *sum = map_get(&ma->sites, key, sizeof key, sizeof *sum, &added);

	if (added)
		*sum = (struct record_site){site->event.time,
					    context,
					    tape_string(ma->collection->tape, macro_name(site->macro)),
					    site->cpu,
					    stack,
					    0,
					    0};
	sum->weight += site->weight;
	sum->samples++;
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	if (!origin->selected)
		return;
	if (event_tally(event))
		add_tally(state, event, event_tally(event), origin->context);
	else if (event->type == EVENT_SITE)
		add_site(state, (const struct site_event *)event, origin->context);
}

static void write_sums(void *state, uint64_t now)
{
	struct ma *ma = state;

	(void)now;
	map_for_each (struct record_tally, tally, &ma->tallies)
		tape_write(ma->collection->tape, RECORD_TALLY, tally);
	map_for_each (struct record_site, site, &ma->sites)
		tape_write(ma->collection->tape, RECORD_SITE, site);
	map_clear(&ma->tallies);
	map_clear(&ma->sites);
}

static void thin(void *state, unsigned factor)
{
	struct ma *ma = state;

	hooks_controls(ma->collection->hooks)->site_weight = ma->site_weight * factor;
	collection_set(ma->collection, "ma.sample", (uint64_t)ma->site_weight * factor);
}

static void free_ma(void *state)
{
	struct ma *ma = state;

	map_clear(&ma->tallies);
	map_clear(&ma->sites);
	free(ma);
}

const struct analysis ma_analysis = {
	.configure = configure,
	.event = take_event,
	.tick = write_sums,
	.thin = thin,
	.free = free_ma,
};
