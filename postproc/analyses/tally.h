/* Adding up by key and ranking the sums, which most tables come down to. */
#pragma once

#include "formats/base/map.h"
#include "formats/base/memory.h"

#include <stdint.h>

/* Up to five interned objects or small numbers. */
struct tally_key {
	const void *part[5];
};

#define KEY(...) ((struct tally_key){{__VA_ARGS__}})
#define KEY_NUMBER(number) ((const void *)(uintptr_t)(number))

/* A value in a map of tallies, or the first member of one. */
struct tally {
	size_t order; /* of its first use, which breaks ties */
	uint64_t count;
	double weight;
};

/* The value under `key`, added as `size` zero bytes if it is new. */
__attribute__((returns_nonnull)) void *tally_get(struct map *tallies, struct tally_key key, size_t size);

/* The same, with `amount`'s count and weight added to it. */
__attribute__((returns_nonnull)) void *tally_add(struct map *tallies, struct tally_key key, size_t size,
						 struct tally amount);

/* For a map of plain tallies whose keys are text, as map_key gives it back. */
void tally_add_text(struct map *tallies, const char *key, struct tally amount);

/* The value under `key`, or NULL. */
void *tally_find(const struct map *tallies, struct tally_key key);

static inline void tally_merge(struct tally *sum, struct tally amount)
{
	sum->count += amount.count;
	sum->weight += amount.weight;
}

static inline const void *tally_part(const void *value, size_t index)
{
	return ((const struct tally_key *)map_key(value))->part[index];
}

/* Orders two tallies, heaviest first. */
int tally_compare(const struct tally *a, const struct tally *b);

/* The values, heaviest first, and then NULL. The caller frees the array. */
void **tally_ranked(const struct map *tallies);

/* The same, with those together whose first part is the same tally, and those tallies heaviest first. */
void **tally_ranked_in_groups(const struct map *tallies);

/* Visits each value of what tally_ranked or tally_ranked_in_groups returned. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define ranked_for_each(type, value, ranked)                                                                           \
	for (type * value, **value##_at = (type **)(ranked); (value = *value##_at); value##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define AUTO_MAP __attribute__((cleanup(map_clear))) struct map

/* The item of a VEC at an object's `index`, which is zeroed until it is first set. */
#define vec_at(vec, index)                                                                                             \
	({                                                                                                             \
		while ((vec)->count <= (index))                                                                        \
			vec_add(vec);                                                                                  \
		&(vec)->items[index];                                                                                  \
	})
