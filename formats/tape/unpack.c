/* Decodes a block a column at a time into arrays of record structs, trusting none of its bytes. */
#include "formats/tape/unpack.h"

#include "formats/base/memory.h"

#include <string.h>

/* The records of one type. */
struct group {
	const struct record_schema *schema;
	size_t count;
	bool seen;
	char *bodies; /* in the unpacker's `arena` */
	const char *next;
};

struct unpacker {
	const uint8_t *order, *order_end;
	struct group groups[TAPE_TYPES];
	char *arena;
	size_t arena_size;
	size_t item_count;
	uint64_t items[BLOCK_UNPACKED_MAX]; /* of all lists: each takes a byte or more of the block */
};

struct unpacker *unpacker_new(void)
{
	return xcalloc(1, sizeof(struct unpacker));
}

/* Splits the next `length` bytes off. */
static struct cursor take_bytes(struct cursor *cursor, uint64_t length)
{
	if (length > (uint64_t)(cursor->end - cursor->at)) {
		cursor->failed = true;
		length = 0;
	}
	cursor->at += length;
	return (struct cursor){cursor->at - length, cursor->at, cursor->failed};
}

/* Inlined with a constant `coding`, which gives each a loop of its own. */
__attribute__((always_inline)) static inline bool get_numbers(const struct group *group, struct field_schema field,
							      enum coding coding, struct cursor column)
{
	size_t size = group->schema->size;
	char *end = group->bodies + group->count * size;
	struct field_schema first = group->schema->fields[0];
	uint64_t stored = coding == CODING_CONSTANT ? varint_get(&column) : 0, all = 0;

	for (char *body = group->bodies; body < end; body += size) {
		if (coding == CODING_PLAIN)
			stored = varint_get(&column);
		else if (coding == CODING_DELTA)
			stored += unzigzag(varint_get(&column));
		else if (coding == CODING_RELATIVE)
			stored = stored_from_value(first.kind, field_number(&first, body)) +
				 unzigzag(varint_get(&column));
		all |= stored;
		field_set_number(&field, body, value_from_stored(field.kind, stored));
	}
	return !column.failed && column.at == column.end && (field.kind != KIND_ID || all <= UINT32_MAX);
}

static bool get_texts(const struct group *group, const struct field_schema *field, struct cursor column)
{
	for (size_t i = 0; i < group->count; i++) {
		const uint8_t *nul = memchr(column.at, 0, column.end - column.at);

		if (!nul || nul - column.at > TAPE_TEXT_MAX)
			return false;
		field_set_text(field, group->bodies + i * group->schema->size, (const char *)column.at);
		column.at = nul + 1;
	}
	return column.at == column.end;
}

static bool get_lists(struct unpacker *unpacker, const struct group *group, const struct field_schema *field,
		      struct cursor column)
{
	for (size_t i = 0; i < group->count; i++) {
		struct tape_list list = {unpacker->items + unpacker->item_count, varint_get(&column)};

		if (list.count > TAPE_LIST_MAX || list.count > (size_t)(column.end - column.at) || column.failed)
			return false;
		for (size_t item = 0; item < list.count; item++)
			unpacker->items[unpacker->item_count++] = varint_get(&column);
		field_set_list(field, group->bodies + i * group->schema->size, list);
	}
	return !column.failed && column.at == column.end;
}

static bool get_column(struct unpacker *unpacker, const struct group *group, size_t index, uint64_t coding,
		       struct cursor column)
{
	const struct field_schema *field = &group->schema->fields[index];

	if (field->kind == KIND_TEXT)
		return coding == CODING_TEXT && get_texts(group, field, column);
	if (field->kind == KIND_LIST)
		return coding == CODING_LIST && get_lists(unpacker, group, field, column);
	switch (coding) {
	case CODING_PLAIN:
		return get_numbers(group, *field, CODING_PLAIN, column);
	case CODING_CONSTANT:
		return get_numbers(group, *field, CODING_CONSTANT, column);
	case CODING_DELTA:
		return get_numbers(group, *field, CODING_DELTA, column);
	case CODING_RELATIVE:
		return index && get_numbers(group, *field, CODING_RELATIVE, column);
	default:
		return false;
	}
}

/* For a field that is newer than the tape. */
static void fill_column(const struct group *group, const struct field_schema *field)
{
	for (size_t i = 0; i < group->count; i++) {
		void *body = group->bodies + i * group->schema->size;

		if (field->kind == KIND_TEXT)
			field_set_text(field, body, "");
		else if (field->kind == KIND_LIST)
			field_set_list(field, body, (struct tape_list){0});
		else
			field_set_number(field, body, value_from_stored(field->kind, 0));
	}
}

static bool get_group(struct unpacker *unpacker, struct cursor *cursor)
{
	uint64_t type = varint_get(cursor), columns = varint_get(cursor);

	if (type >= TAPE_TYPES || !unpacker->groups[type].count || unpacker->groups[type].seen)
		return false;

	struct group *group = &unpacker->groups[type];
	size_t known = group->schema ? group->schema->field_count : 0;

	group->seen = true;
	for (uint64_t i = 0; i < columns; i++) {
		uint64_t coding = varint_get(cursor);
		struct cursor column = take_bytes(cursor, varint_get(cursor));

		if (cursor->failed || (i < known && !get_column(unpacker, group, i, coding, column)))
			return false;
	}
	for (uint64_t i = columns; i < known; i++)
		fill_column(group, &group->schema->fields[i]);
	return !cursor->failed;
}

/* Counts the records of each type, and finds them room. */
static void plan_groups(struct unpacker *unpacker, struct cursor order)
{
	size_t size = 0;

	memset(unpacker->groups, 0, sizeof unpacker->groups);
	while (order.at < order.end) {
		const uint8_t *start = order.at;

		while (order.at < order.end && *order.at == *start)
			order.at++;
		unpacker->groups[*start].count += order.at - start;
	}
	for (unsigned type = 0; type < TAPE_TYPES; type++) {
		struct group *group = &unpacker->groups[type];

		group->schema = group->count ? record_schema(type) : NULL;
		size += group->schema ? group->count * group->schema->size + sizeof(uint64_t) : 0;
	}
	if (size > unpacker->arena_size) {
		unpacker->arena = xrealloc(unpacker->arena, size, 1);
		unpacker->arena_size = size;
	}
	size = 0;
	for (struct group *group = unpacker->groups; group < unpacker->groups + TAPE_TYPES; group++) {
		if (!group->schema)
			continue;
		group->next = group->bodies = unpacker->arena + size;
		size += (group->count * group->schema->size + 7) & ~(size_t)7;
	}
}

long unpacker_load(struct unpacker *unpacker, const uint8_t *bytes, size_t size)
{
	struct cursor cursor = {.at = bytes, .end = bytes + size};
	struct cursor order = take_bytes(&cursor, varint_get(&cursor));
	long unknown = 0;

	unpacker_clear(unpacker);
	if (cursor.failed || size > BLOCK_UNPACKED_MAX)
		return -1;
	plan_groups(unpacker, order);
	while (cursor.at < cursor.end)
		if (!get_group(unpacker, &cursor))
			return -1;
	for (const struct group *group = unpacker->groups; group < unpacker->groups + TAPE_TYPES; group++) {
		if (group->count && !group->seen)
			return -1;
		unknown += group->schema ? 0 : (long)group->count;
	}
	unpacker->order = order.at;
	unpacker->order_end = order.end;
	return unknown;
}

#define COPY_CASE(number, NAME, name)                                                                                  \
	case RECORD_##NAME:                                                                                            \
		record->type = RECORD_##NAME;                                                                          \
		memcpy(&record->name, group->next, sizeof record->name);                                               \
		group->next += sizeof record->name;                                                                    \
		return true;

bool unpacker_next(struct unpacker *unpacker, struct record *record)
{
	while (unpacker->order != unpacker->order_end) {
		uint8_t type = *unpacker->order++;
		struct group *group = &unpacker->groups[type];

		/* A copy of a constant size is a few moves, where one of the schema's size is a call. */
		switch (type) {
			RECORD_TYPES(COPY_CASE)
		default:
			break;
		}
	}
	return false;
}

void unpacker_clear(struct unpacker *unpacker)
{
	unpacker->order = unpacker->order_end = NULL;
	unpacker->item_count = 0;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (unpacker)
		free(unpacker->arena);
	free(unpacker);
}
