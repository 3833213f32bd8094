/* Keeps and ranks tallies. */
#include "postproc/analyses/tally.h"

#include <string.h>

static struct tally *get(struct map *tallies, const void *key, size_t key_size, size_t size)
{
	bool added;
	struct tally *tally = map_get(tallies, key, key_size, size, &added);

	if (added)
		tally->order = map_count(tallies);
	return tally;
}

void *tally_get(struct map *tallies, struct tally_key key, size_t size)
{
	return get(tallies, &key, sizeof key, size);
}

void tally_add_text(struct map *tallies, const char *key, struct tally amount)
{
	tally_merge(get(tallies, key, strlen(key), sizeof amount), amount);
}

void *tally_add(struct map *tallies, struct tally_key key, size_t size, struct tally amount)
{
	struct tally *tally = tally_get(tallies, key, size);

	tally_merge(tally, amount);
	return tally;
}

void *tally_find(const struct map *tallies, struct tally_key key)
{
	return map_find(tallies, &key, sizeof key);
}

int tally_compare(const struct tally *a, const struct tally *b)
{
	return COMPARE(b->weight, a->weight) ?: COMPARE(b->count, a->count) ?: COMPARE(a->order, b->order);
}

static int by_weight(const void *a, const void *b)
{
	return tally_compare(*(void *const *)a, *(void *const *)b);
}

static int by_group(const void *a, const void *b)
{
	return tally_compare(tally_part(*(void *const *)a, 0), tally_part(*(void *const *)b, 0)) ?: by_weight(a, b);
}

static void **rank(const struct map *tallies, int (*compare)(const void *, const void *))
{
	void **values = xrealloc(map_sorted(tallies, compare), map_count(tallies) + 1, sizeof *values);

	values[map_count(tallies)] = NULL;
	return values;
}

void **tally_ranked(const struct map *tallies)
{
	return rank(tallies, by_weight);
}

void **tally_ranked_in_groups(const struct map *tallies)
{
	return rank(tallies, by_group);
}
