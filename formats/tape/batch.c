/* Sorts the fields of records into columns as they come, and lays those out when the block is full. */
#include "formats/tape/batch.h"

#include "formats/base/memory.h"
#include "formats/tape/lists.h"

#include <string.h>
#include <sys/param.h>

#define MOST_ROWS 8192 /* records of one type */
/* One more for a record that does not fit, and enough that the columns do not all compete for one set of a cache. */
#define COLUMN_ROWS (MOST_ROWS + 22)

/* To fill this last part of a block, it would have to be measured after every few records. */
#define LEAST_ROOM (BLOCK_UNPACKED_MAX / 8)

/* The most bytes that each of these needs, apart from the values that vary. */
#define COUNT_ROOM 3
#define GROUP_ROOM 3
#define COLUMN_ROOM (COLUMN_HEAD_ROOM + VARINT_MAX)

/* One field of a group's records. Its arrays have room for a record that turns out not to fit. */
struct column {
	/*
	 * All that are set in any of its numbers, or its lists' items. For numbers it is 0 until they vary, and
	 * meanwhile only `first` is kept: most columns of a busy tape are constant.
	 */
	uint64_t bits;
	uint64_t first;
	uint64_t *values; /* a number as stored, or the length of a text or a list */
	union {
		char *texts;
		uint64_t *items;
	};
	size_t used; /* of those */
};

/* The records of one type. */
struct group {
	const struct record_schema *schema;
	struct column *columns; /* NULL until the first of them */
	size_t count;
	size_t heads_size;
	size_t row_size; /* the most that a record's numbers take, in the columns that vary so far */
};

struct batch {
	bool ordered, full;
	size_t count;
	size_t size; /* no less than with each column constant or plain */
	uint64_t cuts;
	unsigned types; /* one more than the highest so far */
	struct group groups[TAPE_TYPES];
	uint8_t order[BLOCK_UNPACKED_MAX];
	uint64_t lane[BLOCK_ITEMS_MAX];
	uint8_t packed[MOST_PACKED_GROWTH * BLOCK_UNPACKED_MAX + PACKING_SLACK];
};

#define MOST_BYTES_TEXT (TAPE_TEXT_MAX + 1)
#define MOST_BYTES_LIST (LANE_HEADS_ROOM + VARINT_MAX * (TAPE_LIST_MAX + 1))
#define MOST_BYTES_NUMBER VARINT_MAX
#define MOST_BYTES_SIGNED VARINT_MAX
#define MOST_BYTES_OPTIONAL VARINT_MAX
#define MOST_BYTES_TIME VARINT_MAX
#define MOST_BYTES_ID VARINT_MAX
#define FIELD_ROOM(kind, name) COLUMN_ROOM + MOST_BYTES_##kind + /* NOLINT(bugprone-macro-parentheses): a term */
#define ASSERT_FITS(number, NAME, name)                                                                                \
	_Static_assert(RECORD_FIELDS_##name(FIELD_ROOM) COUNT_ROOM + 1 + GROUP_ROOM <= BLOCK_UNPACKED_MAX,             \
		       "the largest " #name " record must fit a block");
RECORD_TYPES(ASSERT_FITS)

struct batch *batch_new(bool ordered)
{
	struct batch *batch = xcalloc(1, sizeof *batch);

	batch->ordered = ordered;
	batch->size = COUNT_ROOM;
	return batch;
}

static void group_init(struct group *group, enum record_type type)
{
	const struct record_schema *schema = group->schema = record_schema(type);

	group->columns = xcalloc(schema->field_count, sizeof *group->columns);
	group->heads_size = GROUP_ROOM;
	for (size_t i = 0; i < schema->field_count; i++) {
		struct column *column = &group->columns[i];

		column->values = xrealloc(NULL, COLUMN_ROWS, sizeof *column->values);
		group->heads_size += COLUMN_ROOM;
		if (schema->fields[i].kind == KIND_TEXT) {
			column->texts = xrealloc(NULL, BLOCK_UNPACKED_MAX + MOST_BYTES_TEXT, 1);
		} else if (schema->fields[i].kind == KIND_LIST) {
			column->items = xrealloc(NULL, BLOCK_ITEMS_MAX + TAPE_LIST_MAX, sizeof *column->items);
			group->heads_size += LANE_HEADS_ROOM;
		}
	}
}

SELDOM static void group_begin(struct batch *batch, enum record_type type)
{
	struct group *group = &batch->groups[type];

	if (!group->columns)
		group_init(group, type);
	batch->types = MAX(batch->types, type + 1);
	batch->size += group->heads_size;
}

/* A record on its way in, which counts only if it turns out to fit. */
struct draft {
	struct group *group;
	struct column *column; /* of the next field */
	size_t row;
	size_t bytes; /* the most that it adds to the block, beyond its group's `row_size` */
	uint64_t cuts;
};

/* The column has been constant until this row. Returns the most that the earlier rows now add to the block. */
SELDOM static size_t column_change(struct group *group, struct column *column, size_t row, uint64_t stored)
{
	if (row == 0) {
		column->first = stored;
		return 0;
	}
	for (size_t earlier = 0; earlier < row; earlier++)
		column->values[earlier] = column->first;
	column->values[row] = stored;
	column->bits = column->first | stored;
	group->row_size += VARINT_MAX;
	return row * VARINT_MAX;
}

static inline void draft_number(struct draft *draft, enum field_kind kind, uint64_t value)
{
	struct column *column = draft->column++;
	const uint64_t stored = stored_from_value(kind, value);

	if (RARELY(column->bits)) {
		column->values[draft->row] = stored;
		column->bits |= stored;
	} else if (stored != column->first) {
		draft->bytes += column_change(draft->group, column, draft->row, stored);
	}
}

static inline void draft_text(struct draft *draft, const char *text)
{
	struct column *column = draft->column++;
	char *out = column->texts + column->used, *end;
	size_t length = strnlen(text, TAPE_TEXT_MAX + 1);

	if (length <= TAPE_TEXT_MAX) {
		end = mempcpy(out, text, length + 1);
	} else {
		length = TAPE_TEXT_MAX - strlen(TAPE_CUT_MARK);
		for (int back = 0; back < 3 && ((uint8_t)text[length] & 0xc0) == 0x80; back++)
			length--; /* so that no UTF-8 character is split */
		end = mempcpy(mempcpy(out, text, length), TAPE_CUT_MARK, sizeof TAPE_CUT_MARK);
		draft->cuts++;
	}
	column->values[draft->row] = end - out;
	column->used += end - out;
	draft->bytes += end - out;
}

static inline void draft_list(struct draft *draft, struct tape_list list)
{
	struct column *column = draft->column++;
	size_t count = list.count < TAPE_LIST_MAX ? list.count : TAPE_LIST_MAX;
	uint64_t *out = column->items + column->used;
	uint64_t bits = column->bits;

	for (size_t i = 0; i < count; i++)
		bits |= out[i] = list.items[i];
	column->bits = bits;
	column->values[draft->row] = count;
	column->used += count;
	draft->bytes += (1 + count) * VARINT_MAX;
	draft->cuts += count < list.count;
}

/* Straight-line code for each type: this is the collector's hot path, and a walk over the schema costs far more. */
#define DRAFT_NUMBER(value) draft_number(draft, KIND_NUMBER, value)
#define DRAFT_SIGNED(value) draft_number(draft, KIND_SIGNED, (uint64_t)(value))
#define DRAFT_OPTIONAL(value) draft_number(draft, KIND_OPTIONAL, value)
#define DRAFT_TIME DRAFT_NUMBER
#define DRAFT_ID DRAFT_NUMBER
#define DRAFT_TEXT(text) draft_text(draft, (text) ?: "")
#define DRAFT_LIST(list) draft_list(draft, list)
#define DRAFT_FIELD(kind, name) DRAFT_##kind(record->name);
#define DRAFT_CASE(number, NAME, name)                                                                                 \
	case RECORD_##NAME: {                                                                                          \
		const struct record_##name *record = body;                                                             \
		RECORD_FIELDS_##name(DRAFT_FIELD) break;                                                               \
	}

static void draft_record(struct draft *draft, enum record_type type, const void *body)
{
	switch (type) {
		RECORD_TYPES(DRAFT_CASE)
	}
}

/* A close bound for the batch's `size`: each number is taken to be as long as its column's longest. */
static size_t bound_size(const struct batch *batch)
{
	size_t size = COUNT_ROOM;

	for (const struct group *group = batch->groups; group < batch->groups + batch->types; group++) {
		size += group->count ? group->count + group->heads_size : 0;
		for (size_t i = 0; group->count && i < group->schema->field_count; i++) {
			const struct column *column = &group->columns[i];

			if (group->schema->fields[i].kind == KIND_TEXT)
				size += column->used;
			else if (group->schema->fields[i].kind == KIND_LIST)
				size += column->used * varint_size(column->bits) +
					group->count * varint_size(TAPE_LIST_MAX);
			else if (column->bits)
				size += group->count * varint_size(column->bits);
		}
	}
	return size;
}

/* Returns whether the group's last record fits, and takes it out if not. */
SELDOM static bool measure(struct batch *batch, struct group *group)
{
	batch->size = bound_size(batch);

	const bool fits = batch->size <= BLOCK_UNPACKED_MAX && group->count <= MOST_ROWS;

	batch->full = !fits || batch->size > BLOCK_UNPACKED_MAX - LEAST_ROOM;
	group->count -= !fits;
	return fits;
}

__attribute__((flatten)) bool batch_add(struct batch *batch, enum record_type type, const void *body)
{
	struct group *group = &batch->groups[type];

	if (batch->full)
		return false;
	if (!group->count)
		group_begin(batch, type);

	struct draft draft = {group, group->columns, .row = group->count++};

	draft_record(&draft, type, body);
	/* Most records are far smaller than this, so the block is measured only when it may be full. */
	batch->size += 1 + group->row_size + draft.bytes;
	if ((batch->size > BLOCK_UNPACKED_MAX || draft.row == MOST_ROWS) && !measure(batch, group))
		return false;
	batch->cuts += draft.cuts;
	batch->order[batch->count++] = (uint8_t)type;
	return true;
}

bool batch_is_empty(const struct batch *batch)
{
	return !batch->count;
}

static uint8_t *put_texts(const struct column *column, size_t count, uint8_t *out)
{
	size_t length = 0;

	for (size_t row = 0; row < count; row++)
		length += column->values[row];
	return mempcpy(column_head_put(out, CODING_TEXT, length), column->texts, length);
}

static uint8_t *put_column(struct batch *batch, const struct group *group, size_t index, bool packs, uint8_t *out)
{
	const struct field_schema *fields = group->schema->fields;
	const struct column *column = &group->columns[index], *first = group->columns;

	if (fields[index].kind == KIND_TEXT)
		return put_texts(column, group->count, out);
	if (fields[index].kind == KIND_LIST)
		return lists_put(out, (struct lists){column->values, group->count, column->items},
				 packs ? batch->lane : NULL);
	if (!column->bits)
		return numbers_put(out, (struct numbers){&column->first, 1, NULL}, false);

	bool ids = index && fields[0].kind == KIND_ID && fields[index].kind == KIND_ID && first->bits;
	return numbers_put(out, (struct numbers){column->values, group->count, ids ? first->values : NULL}, packs);
}

static uint8_t *put_order(const struct batch *batch, uint8_t *out)
{
	out = varint_put(out, batch->count);
	if (batch->ordered)
		return mempcpy(out, batch->order, batch->count);
	for (unsigned type = 0; type < TAPE_TYPES; type++) {
		memset(out, (int)type, batch->groups[type].count);
		out += batch->groups[type].count;
	}
	return out;
}

/* This also forgets a record that did not fit, even if it was the group's only one. */
static void group_empty(struct group *group)
{
	for (size_t i = 0; group->columns && i < group->schema->field_count; i++) {
		group->columns[i].bits = group->columns[i].used = 0;
	}
	group->count = group->row_size = 0;
}

static size_t put_block(struct batch *batch, bool packs, uint8_t *out)
{
	uint8_t *at = put_order(batch, out);

	for (unsigned type = 0; type < batch->types; type++) {
		const struct group *group = &batch->groups[type];

		if (group->count)
			at = varint_put(varint_put(at, type), group->schema->field_count);
		for (size_t i = 0; group->count && i < group->schema->field_count; i++)
			at = put_column(batch, group, i, packs, at);
	}
	return at - out;
}

/*
 * Events that fill blocks come from a busy server, whose CPU the collector shares, and make a long tape: they are coded
 * for speed, unless that makes them too long. Elsewhere size counts for more, and zstd does better with varints.
 */
size_t batch_encode(struct batch *batch, uint8_t out[BLOCK_UNPACKED_MAX])
{
	size_t size = batch->ordered && batch->full ? put_block(batch, true, batch->packed) : SIZE_MAX;

	if (size <= BLOCK_UNPACKED_MAX)
		memcpy(out, batch->packed, size);
	else
		size = put_block(batch, false, out);
	for (unsigned type = 0; type < batch->types; type++)
		group_empty(&batch->groups[type]);
	batch->count = 0;
	batch->size = COUNT_ROOM;
	batch->full = false;
	return size;
}

uint64_t batch_take_cuts(struct batch *batch)
{
	uint64_t cuts = batch->cuts;

	batch->cuts = 0;
	return cuts;
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	for (struct group *group = batch->groups; group < batch->groups + TAPE_TYPES; group++) {
		for (size_t i = 0; group->columns && i < group->schema->field_count; i++) {
			free(group->columns[i].values);
			free(group->columns[i].items);
		}
		free(group->columns);
	}
	free(batch);
}
