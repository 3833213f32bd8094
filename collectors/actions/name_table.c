/* Admits texts while there is room, and counts the uses of those that wait. */
#include "collectors/actions/name_table.h"

/* One request may use its name several times, for its samples and waits. */
#define RECURRING_USES 8
#define IDLE_SECONDS 600
#define MOST_WAITING 8192
#define MOST_BYTES (2 << 20) /* for each of: the first room, the rest of the room, and those that wait */

static void forget(struct name_table *table, struct table_name *name)
{
	table->admitted -= name->admitted;
	*(name->admitted ? &table->admitted_bytes : &table->waiting_bytes) -= name->length;
	map_remove(&table->names, name);
}

static void bound_waiting(struct name_table *table)
{
	if (map_count(&table->names) - table->admitted < MOST_WAITING && table->waiting_bytes < MOST_BYTES)
		return;
	map_for_each (struct table_name, name, &table->names)
		if (!name->admitted)
			forget(table, name);
}

struct table_name *name_table_use(struct name_table *table, const char *text, size_t length, bool recurs)
{
	struct table_name *name = map_find(&table->names, text, length);

	if (!name) {
		bound_waiting(table);
		name = map_get(&table->names, text, length, sizeof *name, NULL);
		*name = (struct table_name){.serial = ++table->last_serial, .length = length};
		table->waiting_bytes += length;
	}
	name->seen = table->second;
	if (name->uses < RECURRING_USES) {
		name->uses = recurs ? RECURRING_USES : name->uses + 1;
		if (name->uses == RECURRING_USES && name->refused)
			name->serial = ++table->last_serial;
	}
	return name;
}

static bool has_room(const struct name_table *table, const struct table_name *name)
{
	if (name->uses == RECURRING_USES)
		return table->admitted < table->room_for_recurring && table->admitted_bytes / 2 < MOST_BYTES;
	return table->admitted < table->room && table->admitted_bytes < MOST_BYTES;
}

uint32_t name_table_define(struct name_table *table, struct table_name *name)
{
	if (!name->admitted) {
		if (!has_room(table, name)) {
			table->refused += !name->refused;
			name->refused = true;
			return tape_string(table->tape, table->other);
		}
		name->admitted = true;
		table->admitted++;
		table->admitted_bytes += name->length;
		table->waiting_bytes -= name->length;
	}
	if (!name->id || name->era != tape_writer_era(table->tape)) {
		name->era = tape_writer_era(table->tape);
		name->id = tape_string(table->tape, map_key(name));
	}
	return name->id;
}

void name_table_age(struct name_table *table, bool new_era)
{
	table->second += !new_era;
	map_for_each (struct table_name, name, &table->names) {
		if (table->second - name->seen > IDLE_SECONDS || (new_era && name->uses < RECURRING_USES))
			forget(table, name);
		else if (!name->admitted && name->refused && has_room(table, name))
			name->serial = ++table->last_serial;
	}
}

void name_table_clear(struct name_table *table)
{
	map_clear(&table->names);
}
