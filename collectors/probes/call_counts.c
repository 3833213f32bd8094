/* Adds up calls between ticks, and writes them as tallies and sites. */
#include "collectors/probes/call_counts.h"

struct sum_key {
	uint32_t context, macro;
};

struct sum {
	uint64_t time, count;
};

static void add(struct map *sums, struct sum_key key, struct sum more)
{
	struct sum *sum = map_get(sums, &key, sizeof key, sizeof *sum, NULL);

	sum->time = more.time > sum->time ? more.time : sum->time;
	sum->count += more.count;
}

void call_counts_add(struct call_counts *counts, const struct tally *tally, uint32_t context, uint64_t time)
{
	for (const struct tally_slot *slot = tally->slots; slot < tally->slots + tally->used; slot++)
		if (TALLY_MACRO(slot->key) >= MACROS)
			add(&counts->sums, (struct sum_key){context, TALLY_MACRO(slot->key)},
			    (struct sum){time, slot->count});
}

static uint32_t macro_string(struct tape_writer *tape, uint32_t macro)
{
	return tape_string(tape, CALL_IS_BACK(macro) ? "back" : "enter");
}

void call_counts_write(struct call_counts *counts, struct collection *collection, struct catalog *catalog)
{
	struct tape_writer *tape = collection->tape;
	struct map totals = {0};

	map_for_each (struct sum, sum, &counts->sums) {
		const struct sum_key *key = map_key(sum);
		struct record_site site = {sum->time,  key->context, macro_string(tape, key->macro), TAPE_UNKNOWN, 0,
					   sum->count, sum->count};
		struct function_place place;

		if (catalog_function(catalog, CALL_FUNCTION(key->macro), &place))
			site.stack = stacks_in_file(collection->stacks, place.file, place.path, place.offset);
		tape_write(tape, RECORD_SITE, &site);
		add(&totals, (struct sum_key){key->context, CALL_MACRO(0, CALL_IS_BACK(key->macro))}, *sum);
	}
	map_for_each (struct sum, total, &totals) {
		const struct sum_key *key = map_key(total);

		tape_write(tape, RECORD_TALLY,
			   &(struct record_tally){.time = total->time,
						  .context = key->context,
						  .macro = macro_string(tape, key->macro),
						  .count = total->count,
						  .elapsed_ns = TAPE_UNKNOWN});
	}
	map_clear(&totals);
	call_counts_clear(counts);
}

void call_counts_clear(struct call_counts *counts)
{
	map_clear(&counts->sums);
}
