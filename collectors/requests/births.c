/* Follows Go's processors through their batches of ids. */
#include "collectors/requests/births.h"

#define BATCH 16 /* a processor takes this many ids at a time */
#define MOST_PROCESSORS 65536
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct processor_key {
	uint64_t process, address;
};

struct new_ids births_advance(struct births *births, uint64_t process, uint64_t processor, struct go_ids ids)
{
	const struct processor_key key = {process, processor};
	bool added;

	/* While it takes a batch, the two words do not agree. */
	if (!processor || ids.next > ids.end || ids.end - ids.next > BATCH)
		return (struct new_ids){0};
	if (map_count(&births->processors) >= MOST_PROCESSORS)
		map_clear(&births->processors);
	struct go_ids *known = map_get(&births->processors, &key, sizeof key, sizeof *known, &added), old = *known;

	if (ids.next <= old.next)
		return (struct new_ids){0};
	*known = ids;
	if (added)
		return (struct new_ids){0};
	if (ids.end == old.end)
		return (struct new_ids){{{old.next, ids.next}}};
	/* The batches between these two may be other processors'. */
	return (struct new_ids){{{old.next, old.end}, {ids.end - BATCH, ids.next}}};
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
	map_for_each (struct go_ids, ids, &births->processors)
		if (!process || ((const struct processor_key *)map_key(ids))->process == process)
			map_remove(&births->processors, ids);
	if (process)
		return;
	free(births->slots);
	free(births->unseen.items);
	*births = (struct births){0};
}
