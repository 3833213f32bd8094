/* Encodes records into columns, choosing for each column the coding that makes it shortest. */
#include "formats/tape/batch.h"

#include "formats/base/memory.h"

#include <string.h>

/* What the record count, and the type and column count of a group, and the coding and length of a column may take. */
#define COUNT_ROOM 3
#define GROUP_ROOM 3
#define COLUMN_ROOM 4

/* The records of one type. */
struct group {
	const struct record_schema *schema;
	uint64_t *rows; /* a value for each field: a number as stored, or a span of the batch's `strings` */
	size_t count, room;
};

struct batch {
	bool ordered;
	size_t count;
	size_t size; /* in the plain coding, which no chosen one exceeds */
	uint64_t cuts;
	struct group groups[TAPE_TYPES];
	uint8_t order[BLOCK_UNPACKED_MAX];
	size_t strings_size;
	uint8_t strings[2 * BLOCK_UNPACKED_MAX]; /* encoded texts and lists, and those of a record that may not fit */
};

#define MOST_BYTES_TEXT (TAPE_TEXT_MAX + 1)
#define MOST_BYTES_LIST (VARINT_MAX * (TAPE_LIST_MAX + 1))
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
	for (unsigned type = 0; type < TAPE_TYPES; type++)
		batch->groups[type].schema = record_schema(type);
	return batch;
}

/* A record on its way in, which counts only if it turns out to fit. */
struct draft {
	uint64_t *value; /* the next in its row */
	uint8_t *strings;
	size_t strings_size, size;
	uint64_t cuts;
};

static inline void draft_number(struct draft *draft, enum field_kind kind, uint64_t value)
{
	*draft->value = stored_from_value(kind, value);
	draft->size += varint_size(*draft->value++);
}

static inline void draft_string(struct draft *draft, const uint8_t *end)
{
	size_t length = end - (draft->strings + draft->strings_size);

	*draft->value++ = (uint64_t)draft->strings_size << 32 | length;
	draft->strings_size += length;
	draft->size += length;
}

static inline void draft_text(struct draft *draft, const char *text)
{
	uint8_t *out = draft->strings + draft->strings_size;
	size_t length = strnlen(text, TAPE_TEXT_MAX + 1);

	if (length <= TAPE_TEXT_MAX) {
		draft_string(draft, mempcpy(out, text, length + 1));
		return;
	}
	length = TAPE_TEXT_MAX - strlen(TAPE_CUT_MARK);
	for (int back = 0; back < 3 && ((uint8_t)text[length] & 0xc0) == 0x80; back++)
		length--; /* so that no UTF-8 character is split */
	draft->cuts++;
	draft_string(draft, mempcpy(mempcpy(out, text, length), TAPE_CUT_MARK, sizeof TAPE_CUT_MARK));
}

static inline void draft_list(struct draft *draft, struct tape_list list)
{
	size_t count = list.count < TAPE_LIST_MAX ? list.count : TAPE_LIST_MAX;
	uint8_t *out = varint_put(draft->strings + draft->strings_size, count);

	for (size_t i = 0; i < count; i++)
		out = varint_put(out, list.items[i]);
	draft->cuts += count < list.count;
	draft_string(draft, out);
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

__attribute__((flatten)) bool batch_add(struct batch *batch, enum record_type type, const void *body)
{
	struct group *group = &batch->groups[type];
	size_t width = group->schema->field_count;

	if (group->count == group->room) {
		group->room = group->room ? 2 * group->room : 16;
		group->rows = xrealloc(group->rows, group->room, width * sizeof *group->rows);
	}

	struct draft draft = {.value = group->rows + group->count * width,
			      .strings = batch->strings,
			      .strings_size = batch->strings_size,
			      .size = batch->size + 1 + (group->count ? 0 : GROUP_ROOM + width * COLUMN_ROOM)};
	draft_record(&draft, type, body);
	if (draft.size > BLOCK_UNPACKED_MAX)
		return false;

	batch->size = draft.size;
	batch->strings_size = draft.strings_size;
	batch->cuts += draft.cuts;
	batch->order[batch->count++] = (uint8_t)type;
	group->count++;
	return true;
}

bool batch_is_empty(const struct batch *batch)
{
	return !batch->count;
}

static uint8_t *put_column_head(uint8_t *out, enum coding coding, size_t length)
{
	return varint_put(varint_put(out, coding), length);
}

static uint8_t *put_strings(const struct batch *batch, const struct group *group, size_t column, uint8_t *out)
{
	size_t width = group->schema->field_count, length = 0;
	const uint64_t *end = group->rows + group->count * width;

	for (const uint64_t *row = group->rows; row < end; row += width)
		length += (uint32_t)row[column];
	out = put_column_head(out, group->schema->fields[column].kind == KIND_TEXT ? CODING_TEXT : CODING_LIST, length);
	for (const uint64_t *row = group->rows; row < end; row += width)
		out = mempcpy(out, batch->strings + (row[column] >> 32), (uint32_t)row[column]);
	return out;
}

static inline uint64_t coded(enum coding coding, const uint64_t *row, size_t column, uint64_t previous)
{
	if (coding == CODING_PLAIN)
		return row[column];
	return zigzag(row[column] - (coding == CODING_DELTA ? previous : row[0]));
}

static inline size_t coded_length(const struct group *group, size_t column, enum coding coding)
{
	size_t width = group->schema->field_count, length = 0;
	const uint64_t *end = group->rows + group->count * width;
	uint64_t previous = 0;

	for (const uint64_t *row = group->rows; row < end; previous = row[column], row += width)
		length += varint_size(coded(coding, row, column, previous));
	return length;
}

static bool is_constant(const struct group *group, size_t column)
{
	for (size_t i = 1; i < group->count; i++)
		if (group->rows[i * group->schema->field_count + column] != group->rows[column])
			return false;
	return true;
}

static enum coding choose_coding(const struct group *group, size_t column, size_t *length)
{
	const struct field_schema *fields = group->schema->fields;
	bool ids = column && fields[0].kind == KIND_ID && fields[column].kind == KIND_ID;
	size_t plain = coded_length(group, column, CODING_PLAIN);
	size_t delta = plain > group->count ? coded_length(group, column, CODING_DELTA) : plain;
	size_t relative = ids ? coded_length(group, column, CODING_RELATIVE) : SIZE_MAX;

	/* Plain values recur where their differences do not, which zstd turns to account: a small gain is none. */
	*length = relative < delta ? relative : delta;
	if (4 * *length <= 3 * plain)
		return relative < delta ? CODING_RELATIVE : CODING_DELTA;
	*length = plain;
	return CODING_PLAIN;
}

static uint8_t *put_numbers(const struct group *group, size_t column, uint8_t *out)
{
	size_t width = group->schema->field_count, length;
	const uint64_t *end = group->rows + group->count * width;
	uint64_t first = group->rows[column], previous = 0;

	if (is_constant(group, column))
		return varint_put(put_column_head(out, CODING_CONSTANT, varint_size(first)), first);

	enum coding coding = choose_coding(group, column, &length);
	out = put_column_head(out, coding, length);
	for (const uint64_t *row = group->rows; row < end; previous = row[column], row += width)
		out = varint_put(out, coded(coding, row, column, previous));
	return out;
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

size_t batch_encode(struct batch *batch, uint8_t out[BLOCK_UNPACKED_MAX])
{
	uint8_t *at = put_order(batch, out);

	for (unsigned type = 0; type < TAPE_TYPES; type++) {
		struct group *group = &batch->groups[type];

		if (!group->count)
			continue;
		at = varint_put(varint_put(at, type), group->schema->field_count);
		for (size_t i = 0; i < group->schema->field_count; i++)
			at = group->schema->fields[i].kind < KIND_TEXT ? put_numbers(group, i, at)
								       : put_strings(batch, group, i, at);
		group->count = 0;
	}
	batch->count = batch->strings_size = 0;
	batch->size = COUNT_ROOM;
	return at - out;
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
	for (unsigned type = 0; type < TAPE_TYPES; type++)
		free(batch->groups[type].rows);
	free(batch);
}
