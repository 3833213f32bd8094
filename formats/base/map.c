/* The hash table. An item is one allocation: uthash's handle, the value, then the key. */
#include "formats/base/map.h"

#include "formats/base/memory.h"

#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define uthash_fatal(message) out_of_memory()
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

struct map_item {
	UT_hash_handle hh;
	uint64_t value[];
};

static struct map_item *item_of(const void *value)
{
	return (struct map_item *)((const char *)value - offsetof(struct map_item, value));
}

static void *value_of(struct map_item *item)
{
	return item ? item->value : NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	struct map_item *item;

	HASH_FIND(hh, map->items, key, key_size, item);
	return value_of(item);
}

void *map_get(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added)
{
	void *value = map_find(map, key, key_size);

	if (added)
		*added = !value;
	if (value)
		return value;

	size_t key_offset = (value_size + 7) & ~(size_t)7;
	struct map_item *item = xcalloc(1, sizeof *item + key_offset + key_size + 1);
	char *kept = memcpy((char *)item->value + key_offset, key, key_size);
	HASH_ADD_KEYPTR(hh, map->items, kept, key_size, item);
	/* Left alone, uthash lets chains grow to ten items, and each is a cache miss. */
	if (item->hh.tbl->num_items > item->hh.tbl->num_buckets / 2)
		HASH_EXPAND_BUCKETS(hh, item->hh.tbl, unused);
	return item->value;
}

const void *map_key(const void *value)
{
	return item_of(value)->hh.key;
}

size_t map_count(const struct map *map)
{
	return HASH_COUNT(map->items);
}

void map_remove(struct map *map, void *value)
{
	struct map_item *item = item_of(value);

	HASH_DELETE(hh, map->items, item);
	free(item);
}

void map_clear(struct map *map)
{
	struct map_item *item = map->items;

	HASH_CLEAR(hh, map->items);
	while (item) {
		struct map_item *next = item->hh.next;
		free(item);
		item = next;
	}
}

void **map_sorted(const struct map *map, int (*compare)(const void *, const void *))
{
	void **values = xcalloc(map_count(map), sizeof *values);
	size_t count = 0;

	map_for_each (void, value, map)
		values[count++] = value;
	sort_items(values, count, sizeof *values, compare);
	return values;
}

void *map_first(const struct map *map)
{
	return value_of(map->items);
}

void *map_next(const void *value)
{
	return value_of(item_of(value)->hh.next);
}
