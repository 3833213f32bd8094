/* The table of prepared statements has no symbol, but its memory context has a name, and the table is inside that. */
#include "collectors/databases/postgresql_memory.h"

#include "collectors/protocols/sql.h"

#include <sys/param.h>

#define TABLE_NAME "Prepared Queries"
#define PLAN_MAGIC 195726186 /* cleared when the statement is dropped */
#define MOST_CONTEXTS 1024
#define MOST_SEARCHES 32
#define SEGMENT_BUCKETS 256
#define MOST_SEGMENTS 256

/* MemoryContextData. */
struct memory_context {
	uint64_t kind, allocated, methods, parent, first_child, previous, next, name, identity;
};

/* HTAB, which its name follows. */
struct hash_table {
	uint64_t header, directory, functions[4], context, name, flags, key_bytes, segment_buckets, shift;
};

/* HASHHDR. */
struct hash_header {
	uint64_t free_lists[32][3], directory_room, segments;
};

/* HASHELEMENT, and the PreparedStatement after it. */
struct element {
	uint64_t next, hash;
	char name[PREPARED_NAME_BYTES + 1];
	uint64_t plan;
	uint8_t from_sql, padding[7];
	int64_t prepared_at;
};

/* CachedPlanSource. Version 18 put a tree, which these statements never have, where the text was. */
struct plan {
	uint32_t magic, padding;
	uint64_t tree, text, text_from_18;
};

static bool search_contexts(struct target *target, uint64_t top_context, struct hash_table *table)
{
	struct memory_context context;
	char identity[sizeof TABLE_NAME + 1];

	target_read(target, target_word(target, top_context), &context, sizeof context);
	for (uint64_t at = context.first_child, count = 0; at && count < MOST_CONTEXTS; at = context.next, count++) {
		target_read(target, at, &context, sizeof context);
		if (target_text(target, context.identity, identity, sizeof identity) && !strcmp(identity, TABLE_NAME))
			return target_read(target, context.identity - sizeof *table, table, sizeof *table) &&
			       table->context == at && table->name == context.identity &&
			       table->key_bytes == PREPARED_NAME_BYTES + 1 && table->segment_buckets == SEGMENT_BUCKETS;
	}
	return false;
}

/* A transaction's context heads the list, and the way on is lost if the transaction ends just as it is read. */
static bool find_table(struct target *target, uint64_t top_context, struct hash_table *table)
{
	for (int search = 0; search < MOST_SEARCHES; search++)
		if (search_contexts(target, top_context, table))
			return true;
	return false;
}

static bool is_unchanged(struct target *target, uint64_t address, const struct element *element)
{
	struct element again;

	return (uint32_t)target_word(target, element->plan) == PLAN_MAGIC &&
	       target_read(target, address, &again, sizeof again) && again.plan == element->plan &&
	       again.prepared_at == element->prepared_at;
}

static void visit_element(struct target *target, uint64_t address, const struct element *element,
			  const struct statement_visitor *visitor)
{
	char text[SQL_BYTES_READ + 1];
	struct plan plan;

	/* The text of one that came from a PREPARE is the whole query string, with any other statements in it. */
	if (element->from_sql || !memchr(element->name, '\0', sizeof element->name) ||
	    !target_read(target, element->plan, &plan, sizeof plan) || plan.magic != PLAN_MAGIC)
		return;
	if (target_text(target, plan.text ?: plan.text_from_18, text, sizeof text) &&
	    is_unchanged(target, address, element))
		visitor->visit(visitor->context, element->name, text, strlen(text) == SQL_BYTES_READ);
}

void postgresql_memory_list(struct target *target, uint64_t top_context, const struct statement_visitor *visitor)
{
	uint64_t buckets[SEGMENT_BUCKETS];
	unsigned left = PREPARED_A_CONNECTION;
	struct hash_header header;
	struct hash_table table;
	struct element element;

	if (!find_table(target, top_context, &table) || !target_read(target, table.header, &header, sizeof header))
		return;
	for (uint64_t segment = 0; left && segment < MIN(header.segments, MOST_SEGMENTS); segment++) {
		target_read(target, target_word(target, table.directory + segment * sizeof(uint64_t)), buckets,
			    sizeof buckets);
		for (size_t i = 0; i < SEGMENT_BUCKETS; i++)
			for (uint64_t at = buckets[i]; left && target_read(target, at, &element, sizeof element);
			     at = element.next, left--)
				visit_element(target, at, &element, visitor);
	}
}
