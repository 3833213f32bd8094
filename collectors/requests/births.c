/* Follows Go's processors through their batches of ids. */
#include "collectors/requests/births.h"

#define BATCH 16 /* a processor takes this many ids at a time, the first batch being 1 to 16 */
#define MOST_PROCESSORS 65536
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct processor_key {
	uint64_t process, address;
};

/* The first id of the batch that `id` is in. */
static uint64_t batch_of(uint64_t id)
{
	return id - (id - 1) % BATCH;
}

struct new_ids births_advance(struct births *births, uint64_t process, uint64_t processor, uint64_t next_id)
{
	const struct processor_key key = {process, processor};
	bool added;

	if (!processor)
		return (struct new_ids){0};
	if (map_count(&births->processors) >= MOST_PROCESSORS)
		map_clear(&births->processors);
	uint64_t *known = map_get(&births->processors, &key, sizeof key, sizeof *known, &added), from = *known;

	if (next_id <= from)
		return (struct new_ids){0};
	*known = next_id;
	if (added)
		return (struct new_ids){0};
	const uint64_t last_batch = batch_of(next_id - 1), old_end = from ? batch_of(from - 1) + BATCH : 0;

	if (last_batch < old_end)
		return (struct new_ids){{{from, next_id}}};
	/* The batches between these two may be other processors'. */
	return (struct new_ids){{{from, old_end}, {last_batch, next_id}}};
}

static size_t slot_of(uint64_t process, uint64_t id)
{
	return ((process * GOLDEN_RATIO >> 32) + id) % BIRTH_SLOTS;
}

struct birth *births_add(struct births *births, uint64_t process, uint64_t id)
{
	if (!births->slots)
		births->slots = xcalloc(BIRTH_SLOTS, sizeof *births->slots);
	struct birth *birth = &births->slots[slot_of(process, id)];

	if (birth->process != process || birth->id != id)
		*birth = (struct birth){.process = process, .id = id};
	return birth;
}

const struct birth *births_find(const struct births *births, uint64_t process, uint64_t id)
{
	const struct birth *birth = births->slots ? &births->slots[slot_of(process, id)] : NULL;

	return birth && birth->process == process && birth->id == id ? birth : NULL;
}

void births_forget(struct births *births, uint64_t process)
{
	map_for_each (uint64_t, next_id, &births->processors)
		if (!process || ((const struct processor_key *)map_key(next_id))->process == process)
			map_remove(&births->processors, next_id);
	if (!process)
		free(TAKE(births->slots));
}
