/* Each text counts the statements that have it, and goes with the last of them. */
#include "collectors/protocols/prepared.h"

#include <sys/param.h>

/* What the hash tables and malloc add, at most: for an item, and for a table that has any. */
#define ITEM_BYTES 176
#define TABLE_BYTES 640

struct entry {
	struct statement statement;
	unsigned *holders; /* of its text */
	size_t bytes;
};

static struct entry *find(const struct prepared *prepared, struct span name)
{
	return map_find(&prepared->by_name, name.text, MIN(name.length, PREPARED_NAME_BYTES));
}

const struct statement *prepared_find(const struct prepared *prepared, struct span name)
{
	const struct entry *entry = find(prepared, name);

	return entry ? &entry->statement : NULL;
}

static unsigned *hold_text(struct prepared_store *store, const char *text)
{
	if (!text)
		return NULL;
	size_t length = strlen(text);
	unsigned *holders = map_get(&store->texts, text, length, sizeof *holders, NULL);

	if (!(*holders)++)
		store->bytes += ITEM_BYTES + length;
	return holders;
}

static void release_text(struct prepared_store *store, unsigned *holders)
{
	if (!holders || --*holders)
		return;
	store->bytes -= ITEM_BYTES + strlen(map_key(holders));
	map_remove(&store->texts, holders);
}

static void forget(struct prepared_store *store, struct prepared *prepared, struct entry *entry)
{
	release_text(store, entry->holders);
	store->bytes -= entry->bytes;
	map_remove(&prepared->by_name, entry);
	if (!map_count(&prepared->by_name))
		store->bytes -= TABLE_BYTES;
}

void prepared_add(struct prepared_store *store, struct prepared *prepared, struct span name, struct statement statement)
{
	size_t length = MIN(name.length, PREPARED_NAME_BYTES);
	unsigned *holders = hold_text(store, statement.text);
	bool added;
	struct entry *entry = map_get(&prepared->by_name, name.text, length, sizeof *entry, &added);

	if (added)
		store->bytes += ITEM_BYTES + length + (map_count(&prepared->by_name) == 1 ? TABLE_BYTES : 0);
	release_text(store, entry->holders);
	statement.text = holders ? map_key(holders) : NULL;
	*entry = (struct entry){statement, holders, ITEM_BYTES + length};
	while (map_count(&prepared->by_name) > (store->bytes > PREPARED_BYTES_IN_ALL ? 0 : PREPARED_A_CONNECTION))
		forget(store, prepared, map_first(&prepared->by_name));
}

void prepared_remove(struct prepared_store *store, struct prepared *prepared, struct span name)
{
	struct entry *entry = find(prepared, name);

	if (entry)
		forget(store, prepared, entry);
}

void prepared_clear(struct prepared_store *store, struct prepared *prepared)
{
	map_for_each (struct entry, entry, &prepared->by_name)
		forget(store, prepared, entry);
}
