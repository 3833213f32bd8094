/*
 * A hash table from byte strings to values that it owns, over uthash. It is empty when zeroed, keeps the order of
 * insertion, and never moves a value. A struct used as a key must have no padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct map {
	struct map_item *items;
};

/* The value under `key`, or NULL. */
void *map_find(const struct map *map, const void *key, size_t key_size);

/* The value under `key`, added as `value_size` zero bytes if there was none. `added` may be NULL. */
__attribute__((returns_nonnull)) void *map_get(struct map *map, const void *key, size_t key_size, size_t value_size,
					       bool *added);

/* The map's copy of a value's key. A NUL follows it, so a text key reads as a string. */
const void *map_key(const void *value);

size_t map_count(const struct map *map);
void map_remove(struct map *map, void *value);
void map_clear(struct map *map);

/* Every value, sorted by a function that is given two pointers to value pointers. The caller frees the array. */
void **map_sorted(const struct map *map, int (*compare)(const void *, const void *));

void *map_first(const struct map *map);
void *map_next(const void *value);

/* Visits each value, oldest first. The body may remove the one that it is given. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarations */
#define map_for_each(type, value, map)                                                                                 \
	for (type *value = map_first(map), *value##_next; value && (value##_next = map_next(value), true);             \
	     value = value##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
