/* Remembers prepared statements, within bounds. */
#include "collectors/actions/statements.h"

#include <endian.h>

#define STATEMENTS_IN_ALL 131072
#define SIGNIFICANT_BYTES 63 /* of a name, as in PostgreSQL */

struct statement {
	const char *verb;
	bool closed;
};

static size_t key_size(struct span name)
{
	return name.length < SIGNIFICANT_BYTES ? name.length : SIGNIFICANT_BYTES;
}

static struct statement *find(const struct statements *statements, struct span name)
{
	return map_find(&statements->by_name, name.text, key_size(name));
}

static void forget(struct statements *statements, struct statement *statement)
{
	if (statement) {
		map_remove(&statements->by_name, statement);
		--*statements->count;
	}
}

static void forget_unnumbered(struct statements *statements)
{
	*statements->count -= statements->unnumbered.count;
	statements->unnumbered.count = 0;
	statements->next_number = statements->lowest_used = statements->highest_used = 0;
}

static bool is_full(const struct statements *statements, size_t own)
{
	return own >= STATEMENTS_A_CONNECTION || *statements->count >= STATEMENTS_IN_ALL;
}

void statements_add(struct statements *statements, struct span name, const char *verb)
{
	struct statement *statement = find(statements, name);

	if (!statement) {
		if (is_full(statements, map_count(&statements->by_name))) {
			statements->all_seen = false;
			if (!map_count(&statements->by_name))
				return;
			forget(statements, map_first(&statements->by_name));
		}
		statement = map_get(&statements->by_name, name.text, key_size(name), sizeof *statement, NULL);
		++*statements->count;
	}
	*statement = (struct statement){.verb = verb};
}

void statements_add_unnumbered(struct statements *statements, const char *verb)
{
	if (is_full(statements, statements->unnumbered.count)) {
		forget_unnumbered(statements);
		statements->all_seen = false;
		return;
	}
	*vec_add(&statements->unnumbered) = verb;
	++*statements->count;
}

void statements_number(struct statements *statements, uint32_t first)
{
	size_t count = statements->unnumbered.count;

	forget_unnumbered(statements);
	for (size_t i = 0; i < count; i++) {
		uint32_t name = htole32(first + i);

		statements_add(statements, (struct span){(const char *)&name, sizeof name},
			       statements->unnumbered.items[i]);
	}
	statements->next_number = first + count;
}

const char *statements_find(const struct statements *statements, struct span name)
{
	const struct statement *statement = find(statements, name);

	return statement ? statement->verb : NULL;
}

void statements_close(struct statements *statements, struct span name)
{
	struct statement *statement = find(statements, name);

	if (statement)
		statement->closed = statements->any_closed = true;
}

void statements_next_turn(struct statements *statements, bool follows)
{
	if (statements->any_closed) {
		map_for_each (struct statement, statement, &statements->by_name)
			if (statement->closed)
				forget(statements, statement);
	}
	statements->any_closed = false;
	statements->counted = 0;
	if (!follows) {
		forget(statements, find(statements, (struct span){"", 0})); /* PostgreSQL's unnamed statement */
		forget_unnumbered(statements);
		statements->last_prepared = NULL;
		statements->all_seen = false;
	}
}

void statements_clear(struct statements *statements)
{
	*statements->count -= map_count(&statements->by_name) + statements->unnumbered.count;
	map_clear(&statements->by_name);
	free(statements->unnumbered.items);
	*statements = (struct statements){.count = statements->count};
}
