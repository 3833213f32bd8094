/* Checks a block, trusting none of its bytes, and then decodes it in slices that are small enough to stay in cache. */
#include "formats/tape/unpack.h"

#include "formats/base/memory.h"
#include "formats/tape/lists.h"

#include <string.h>
#include <sys/param.h>

#define SLICE RUN_LENGTH

struct column {
	const struct field_schema *field;
	struct coded_column coded;
	const struct tape_list *lists; /* the next, for a field that is a list */
};

/* The records of one type. */
struct group {
	size_t undecoded;
	bool seen;
	struct record *slice;	    /* NULL for a type that this build does not know */
	size_t given, decoded;	    /* of the slice */
	VEC(struct column) varying; /* the other fields are set in the slice once for the whole block */
};

struct unpacker {
	const uint8_t *order, *order_end;
	struct group groups[TAPE_TYPES];
	struct list_store lists;
};

struct unpacker *unpacker_new(void)
{
	return xcalloc(1, sizeof(struct unpacker));
}

static void *body_of(struct record *record)
{
	return (void *)record_body(record);
}

/* Inlined with a constant `kind`, which gives each a loop of its own. */
static inline void set_numbers(struct record *records, size_t count, size_t offset, enum field_kind kind,
			       const uint64_t *stored)
{
	const struct field_schema field = {.kind = kind, .offset = offset};

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		field_set_number(&field, body_of(&records[i]), value_from_stored(kind, stored[i]));
}

static void decode_numbers(struct column *column, struct record *records, size_t count)
{
	const struct field_schema *field = column->field;
	uint64_t stored[SLICE];

	/* Most fields are as they are stored, and can go straight to their places. */
	if ((field->kind == KIND_NUMBER || field->kind == KIND_TIME) && column->coded.coding != CODING_RELATIVE) {
		uint64_t *first = (uint64_t *)((char *)body_of(records) + field->offset);

		numbers_get(&column->coded, (struct strided){first, count, sizeof *records / sizeof *first});
		return;
	}
	numbers_get(&column->coded, (struct strided){stored, count, 1});
	if (column->coded.coding == CODING_RELATIVE) {
		const struct field_schema *first = record_schema(records->type)->fields;

		for (size_t i = 0; i < count; i++)
			stored[i] += stored_from_value(first->kind, field_number(first, body_of(&records[i])));
	}
	if (field->kind == KIND_ID)
		set_numbers(records, count, field->offset, KIND_ID, stored);
	else if (field->kind == KIND_OPTIONAL)
		set_numbers(records, count, field->offset, KIND_OPTIONAL, stored);
	else if (field->kind == KIND_SIGNED)
		set_numbers(records, count, field->offset, KIND_SIGNED, stored);
	else
		set_numbers(records, count, field->offset, KIND_NUMBER, stored);
}

static void decode_texts(struct column *column, struct record *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *text = (const char *)column->coded.bytes.at;

		field_set_text(column->field, body_of(&records[i]), text);
		column->coded.bytes.at += strlen(text) + 1;
	}
}

static void decode_lists(struct column *column, struct record *records, size_t count)
{
	const struct field_schema field = *column->field;
	const struct tape_list *lists = column->lists;

	for (size_t i = 0; i < count; i++)
		field_set_list(&field, body_of(&records[i]), lists[i]);
	column->lists += count;
}

static void decode_slice(struct group *group)
{
	group->given = 0;
	group->decoded = MIN(group->undecoded, SLICE);
	group->undecoded -= group->decoded;
	vec_for_each (column, &group->varying) {
		if (column->field->kind == KIND_TEXT)
			decode_texts(column, group->slice, group->decoded);
		else if (column->field->kind == KIND_LIST)
			decode_lists(column, group->slice, group->decoded);
		else
			decode_numbers(column, group->slice, group->decoded);
	}
}

static bool holds_texts(struct cursor bytes, size_t count)
{
	while (count--) {
		const uint8_t *nul = memchr(bytes.at, 0, bytes.end - bytes.at);

		if (!nul || nul - bytes.at > TAPE_TEXT_MAX)
			return false;
		bytes.at = nul + 1;
	}
	return cursor_is_spent(bytes);
}

static bool load_column(struct unpacker *unpacker, struct group *group, struct column column, bool is_first)
{
	size_t count = group->undecoded;
	uint64_t coding = column.coded.coding;
	bool sound;

	if (column.field->kind == KIND_TEXT)
		sound = coding == CODING_TEXT && holds_texts(column.coded.bytes, count);
	else if (column.field->kind == KIND_LIST)
		sound = (column.lists = lists_get(&unpacker->lists, column.coded, count));
	else
		sound = numbers_are_sound(column.coded, count, !is_first);
	if (sound && coding == CODING_CONSTANT)
		decode_numbers(&column, group->slice, MIN(count, SLICE));
	else if (sound)
		*vec_add(&group->varying) = column;
	return sound;
}

/* For a field that is newer than the tape. */
static void fill_column(struct group *group, const struct field_schema *field)
{
	for (struct record *record = group->slice; record < group->slice + SLICE; record++) {
		if (field->kind == KIND_TEXT)
			field_set_text(field, body_of(record), "");
		else if (field->kind == KIND_LIST)
			field_set_list(field, body_of(record), (struct tape_list){0});
		else
			field_set_number(field, body_of(record), value_from_stored(field->kind, 0));
	}
}

static bool load_group(struct unpacker *unpacker, struct cursor *cursor)
{
	uint64_t type = varint_get(cursor), columns = varint_get(cursor);

	if (type >= TAPE_TYPES || !unpacker->groups[type].undecoded || unpacker->groups[type].seen)
		return false;

	struct group *group = &unpacker->groups[type];
	const struct record_schema *schema = record_schema(type);
	size_t known = schema ? schema->field_count : 0;

	group->seen = true;
	if (schema && !group->slice) {
		group->slice = xcalloc(SLICE, sizeof *group->slice);
		for (size_t i = 0; i < SLICE; i++)
			group->slice[i].type = type;
	}
	for (uint64_t i = 0; i < columns && !cursor->failed; i++) {
		struct coded_column coded = column_take(cursor);

		if (i < known &&
		    !load_column(unpacker, group, (struct column){&schema->fields[i], coded, NULL}, i == 0))
			return false;
	}
	for (uint64_t i = columns; i < known; i++)
		fill_column(group, &schema->fields[i]);
	return !cursor->failed;
}

/* How many of the first `most` types are the same as the first. A busy tape has long stretches of one. */
static size_t count_alike(const uint8_t *types, size_t most)
{
	size_t count = 1;

	while (count + sizeof(uint64_t) <= most && memcmp(types + count - 1, types + count, sizeof(uint64_t)) == 0)
		count += sizeof(uint64_t);
	while (count < most && types[count] == *types)
		count++;
	return count;
}

static void count_records(struct unpacker *unpacker, struct cursor order)
{
	for (struct group *group = unpacker->groups; group < unpacker->groups + TAPE_TYPES; group++) {
		group->undecoded = group->given = group->decoded = group->varying.count = 0;
		group->seen = false;
	}
	for (size_t count; order.at < order.end; order.at += count) {
		count = count_alike(order.at, order.end - order.at);
		unpacker->groups[*order.at].undecoded += count;
	}
}

long unpacker_load(struct unpacker *unpacker, const uint8_t *bytes, size_t size)
{
	struct cursor cursor = {.at = bytes, .end = bytes + size};
	struct cursor order = cursor_take(&cursor, varint_get(&cursor));
	long unknown = 0;

	unpacker->order = unpacker->order_end = NULL;
	unpacker->lists.count = unpacker->lists.item_count = 0;
	if (cursor.failed)
		return -1;
	count_records(unpacker, order);
	while (cursor.at < cursor.end)
		if (!load_group(unpacker, &cursor))
			return -1;
	for (const struct group *group = unpacker->groups; group < unpacker->groups + TAPE_TYPES; group++) {
		if (group->undecoded && !group->seen)
			return -1;
		unknown += group->slice ? 0 : (long)group->undecoded;
	}
	unpacker->order = order.at;
	unpacker->order_end = order.end;
	return unknown;
}

size_t unpacker_next(struct unpacker *unpacker, size_t most, const struct record **records)
{
	while (unpacker->order != unpacker->order_end && !unpacker->groups[*unpacker->order].slice)
		unpacker->order++;
	if (unpacker->order == unpacker->order_end)
		return 0;

	struct group *group = &unpacker->groups[*unpacker->order];
	if (group->given == group->decoded)
		decode_slice(group);

	size_t count = count_alike(unpacker->order, MIN(most, group->decoded - group->given));
	*records = group->slice + group->given;
	group->given += count;
	unpacker->order += count;
	return count;
}

void unpacker_free(struct unpacker *unpacker)
{
	for (unsigned type = 0; unpacker && type < TAPE_TYPES; type++) {
		free(unpacker->groups[type].slice);
		free(unpacker->groups[type].varying.items);
	}
	free(unpacker);
}
