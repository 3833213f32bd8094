/* Whatever is written to a tape is read back the same. */
#include "formats/base/memory.h"
#include "formats/tape/batch.h"
#include "formats/tape/unpack.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <string.h>
#include <sys/param.h>

#define RECORDS 6000

/* Makes the same records from the same seed, in patterns that call for each coding. */
struct generator {
	uint64_t state, count;
	size_t used;
	uint64_t room[8192]; /* for the last record's texts and lists */
};

static uint64_t draw(struct generator *generator)
{
	uint64_t value = generator->state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static uint64_t draw_number(struct generator *generator, uint64_t pattern)
{
	static const uint64_t edges[] = {0, 1, 127, 128, UINT32_MAX, INT64_MAX, INT64_MIN, UINT64_MAX - 1, UINT64_MAX};
	uint64_t bits = draw(generator);

	switch (pattern % 5) {
	case 0:
		return pattern;
	case 1:
		return 1000000000 + 1000 * generator->count + bits % 3;
	case 2:
		return edges[bits % ARRAY_SIZE(edges)];
	case 3:
		return bits % 100;
	default:
		return draw(generator) >> bits % 64;
	}
}

static void draw_field(struct generator *generator, const struct field_schema *field, uint64_t pattern, void *body)
{
	uint64_t *items = generator->room + generator->used;
	size_t length = draw(generator) % (draw(generator) % 50 ? 8 : 1000);

	if (field->kind == KIND_TEXT) {
		for (size_t i = 0; i <= length; i++)
			((uint8_t *)items)[i] = i < length ? 1 + draw(generator) % 255 : 0;
		field_set_text(field, body, (char *)items);
		generator->used += length + 1;
	} else if (field->kind == KIND_LIST) {
		for (size_t i = 0; i < length; i++)
			items[i] = draw_number(generator, pattern);
		field_set_list(field, body, (struct tape_list){items, length});
		generator->used += length;
	} else {
		field_set_number(field, body, draw_number(generator, pattern));
	}
}

static struct record draw_record(struct generator *generator, uint64_t seed, unsigned least_type, unsigned most_type)
{
	struct record record = {0};
	const struct record_schema *schema;

	do
		record.type = least_type + draw(generator) % (most_type - least_type + 1);
	while (!(schema = record_schema(record.type)));
	generator->used = 0;
	generator->count++;
	for (size_t i = 0; i < schema->field_count; i++)
		draw_field(generator, &schema->fields[i], seed + i * seed / 5, (void *)record_body(&record));
	return record;
}

static bool same_field(const struct field_schema *field, const void *a, const void *b)
{
	if (field->kind == KIND_TEXT)
		return strcmp(field_text(field, a), field_text(field, b)) == 0;
	if (field->kind != KIND_LIST)
		return field_number(field, a) == field_number(field, b);

	struct tape_list left = field_list(field, a), right = field_list(field, b);
	return left.count == right.count && memcmp(left.items, right.items, left.count * sizeof *left.items) == 0;
}

static bool same_record(const struct record *a, const struct record *b)
{
	const struct record_schema *schema = record_schema(a->type);
	bool same = a->type == b->type;

	for (size_t i = 0; same && i < schema->field_count; i++)
		same = same_field(&schema->fields[i], record_body(a), record_body(b));
	return same;
}

static void round_trip(uint64_t seed, unsigned least_type, unsigned most_type)
{
	struct tape_writer *writer = begin_tape("t.rta", true, 0);
	struct generator generator = {.state = seed};
	struct tape_reader *reader = NULL;
	struct record record, read;
	struct error err;
	int same = 0;

	for (int i = 0; i < RECORDS; i++) {
		record = draw_record(&generator, seed, least_type, most_type);
		tape_write(writer, record.type, record_body(&record));
		if (i == 1 || i == 100)
			CU_ASSERT_EQUAL(tape_writer_flush(writer, &err), 0);
	}
	finish_tape(writer);

	generator = (struct generator){.state = seed};
	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.rta", &reader, &err), 0);
	tape_reader_rewind(reader, record_is_event(least_type) ? TAPE_EVENTS : TAPE_DEFINITIONS);
	if (!record_is_event(least_type))
		CU_ASSERT(tape_reader_next(reader, &read, &err) == 1 && read.type == RECORD_RUN);
	for (int i = 0; i < RECORDS && tape_reader_next(reader, &read, &err) == 1; i++) {
		record = draw_record(&generator, seed, least_type, most_type);
		same += same_record(&record, &read);
	}
	CU_ASSERT_EQUAL(same, RECORDS);
	CU_ASSERT_EQUAL(tape_reader_next(reader, &read, &err), 0);
	tape_reader_free(reader);

	struct tape_summary summary = summarize_tape("t.rta");
	CU_ASSERT(tape_is_whole(&summary));
}

TEST(random_events_come_back_equal_and_in_order)
{
	scratch_enter();
	for (uint64_t seed = 1; seed <= 25; seed++)
		round_trip(seed, RECORD_FIRST_EVENT, TAPE_TYPES - 1);
	scratch_leave();
}

TEST(events_of_one_type_that_fill_blocks_come_back_equal)
{
	static const enum record_type types[] = {RECORD_SAMPLE, RECORD_ENTRY, RECORD_STEP};

	scratch_enter();
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		for (uint64_t seed = 1; seed <= 10; seed++)
			round_trip(seed, types[i], types[i]);
	scratch_leave();
}

TEST(numbers_of_every_width_come_back_from_their_runs)
{
	static const uint64_t floors[] = {0, 5, UINT64_C(3) << 40, -(UINT64_C(1) << 20)};
	uint64_t numbers[3 * RUN_LENGTH + 5], read[ARRAY_SIZE(numbers)];
	uint8_t bytes[4 * RUN_MOST_BYTES + PACKING_SLACK] = {0};
	struct generator generator = {0};

	for (unsigned width = 0; width <= 64; width++) {
		for (size_t shape = 0; shape <= ARRAY_SIZE(floors); shape++) {
			const bool rising = shape == ARRAY_SIZE(floors);

			for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
				numbers[i] = (width ? draw(&generator) >> (64 - width) : 0) +
					     (rising && i ? numbers[i - 1] : floors[shape % ARRAY_SIZE(floors)]);

			struct cursor runs = {bytes, pack_numbers(bytes, numbers, ARRAY_SIZE(numbers)), false};
			CU_ASSERT_FATAL(packed_is_sound(runs, ARRAY_SIZE(numbers)));
			for (size_t i = 0; i < ARRAY_SIZE(numbers); i += RUN_LENGTH)
				unpack_run(&runs, i ? read[i - 1] : 0,
					   (struct strided){read + i, MIN(ARRAY_SIZE(read) - i, RUN_LENGTH), 1});
			CU_ASSERT(memcmp(read, numbers, sizeof read) == 0);
		}
	}
}

TEST(more_equal_records_than_a_block_has_bytes_all_come_back)
{
	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	for (int i = 0; i < 2 * BLOCK_UNPACKED_MAX; i++)
		tape_write(writer, RECORD_TICK, &(struct record_tick){.time = 1});
	finish_tape(writer);
	CU_ASSERT_EQUAL(summarize_tape("t.rta").events, 2 * BLOCK_UNPACKED_MAX);
	scratch_leave();
}

/* Numbers of 35 bits take 5 bytes either way, and each run of them also has a head. */
static struct tape_list wide_list(void)
{
	static uint64_t items[3 * RUN_LENGTH];
	struct generator generator = {0};

	for (size_t i = 0; i < ARRAY_SIZE(items); i++)
		items[i] = draw(&generator) >> 30 | UINT64_C(1) << 34;
	return (struct tape_list){items, ARRAY_SIZE(items)};
}

TEST(a_full_block_that_packing_would_make_too_long_comes_back)
{
	static uint8_t bytes[BLOCK_UNPACKED_MAX + PACKING_SLACK];
	static char text[TAPE_TEXT_MAX];
	struct batch *batch = batch_new(true);
	struct unpacker *unpacker = unpacker_new();
	const struct tape_list list = wide_list();
	const struct record *record;

	memset(text, 'x', sizeof text - 1);
	for (size_t lists = 100; lists < 120; lists++) {
		size_t added = 0, read = 0;

		for (size_t i = 0; i < lists; i++)
			added += batch_add(batch, RECORD_ENTRY, &(struct record_entry){.turns = list});
		added += batch_add(batch, RECORD_NOTE, &(struct record_note){.text = text});

		const size_t size = batch_encode(batch, bytes);

		CU_ASSERT_FATAL(size <= BLOCK_UNPACKED_MAX && unpacker_load(unpacker, bytes, size) == 0);
		for (; unpacker_next(unpacker, 1, &record) == 1; read++) {
			CU_ASSERT(record->type == RECORD_NOTE ||
				  !memcmp(record->entry.turns.items, list.items, list.count * sizeof *list.items));
		}
		CU_ASSERT(added >= 100 && read == added);
	}
	unpacker_free(unpacker);
	batch_free(batch);
}

TEST(a_record_that_did_not_fit_leaves_nothing_behind)
{
	static char text[TAPE_TEXT_MAX];
	static uint8_t bytes[BLOCK_UNPACKED_MAX + PACKING_SLACK];
	struct batch *batch = batch_new(true);
	struct unpacker *unpacker = unpacker_new();
	const struct record *record;

	memset(text, 'x', sizeof text - 1);
	for (int i = 0; i < BLOCK_UNPACKED_MAX / TAPE_TEXT_MAX; i++)
		CU_ASSERT(batch_add(batch, RECORD_NOTE, &(struct record_note){.text = text}));
	CU_ASSERT_FALSE(batch_add(batch, RECORD_SETTING, &(struct record_setting){.name = text}));
	batch_encode(batch, bytes);
	CU_ASSERT(batch_add(batch, RECORD_SETTING, &(struct record_setting){.name = "rate"}));
	CU_ASSERT_EQUAL(unpacker_load(unpacker, bytes, batch_encode(batch, bytes)), 0);
	CU_ASSERT(unpacker_next(unpacker, 1, &record) == 1 && !strcmp(record->setting.name, "rate"));
	unpacker_free(unpacker);
	batch_free(batch);
}

TEST(random_definitions_come_back_equal_and_once)
{
	scratch_enter();
	for (unsigned type = 1; type < RECORD_FIRST_EVENT; type++)
		for (uint64_t seed = 1; seed <= 6 && record_schema(type); seed++)
			round_trip(seed, type, type);
	scratch_leave();
}

TEST(equal_definitions_share_an_id_until_they_are_forgotten)
{
	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	uint64_t era = tape_writer_era(writer);
	bool added;

	CU_ASSERT_EQUAL(tape_string(writer, NULL), 0);
	CU_ASSERT_EQUAL(tape_string(writer, "a"), 1);
	CU_ASSERT_EQUAL(tape_string(writer, ""), 2);
	CU_ASSERT_EQUAL(tape_string(writer, "a"), 1);
	CU_ASSERT(tape_define(writer, RECORD_FRAME, &(struct record_frame){7, 1, 2, 0}, &added) == 3 && added);
	CU_ASSERT(tape_define(writer, RECORD_FRAME, &(struct record_frame){8, 1, 2, 0}, &added) == 3 && !added);
	CU_ASSERT_EQUAL(tape_define(writer, RECORD_STACK, &(struct record_stack){0, 1, 2, 0}, NULL), 4);
	CU_ASSERT(tape_writer_status(writer).definition_memory > 0);

	tape_writer_forget(writer);
	CU_ASSERT(tape_writer_era(writer) != era && !tape_writer_status(writer).definition_memory);
	CU_ASSERT_EQUAL(tape_string(writer, "a"), 5);
	finish_tape(writer);
	CU_ASSERT_EQUAL(summarize_tape("t.rta").definitions, 1 + 5);
	scratch_leave();
}

TEST(oversize_texts_and_lists_are_cut_and_counted)
{
	static uint64_t items[TAPE_LIST_MAX + 1];
	AUTO_FREE char *text = xcalloc(1, 100001);
	struct tape_reader *reader = NULL;
	struct record record;
	struct error err;

	for (size_t i = 0; i < 99999; i += 3)
		strcpy(text + i, "€"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	tape_write(writer, RECORD_STEP, &(struct record_step){.parameters = text + 3});
	tape_write(writer, RECORD_ENTRY, &(struct record_entry){.turns = {items, ARRAY_SIZE(items)}});
	tape_write(writer, RECORD_ENTRY, &(struct record_entry){.turns = {items, TAPE_LIST_MAX}});
	tape_string(writer, text);
	finish_tape(writer);

	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.rta", &reader, &err), 0);
	tape_reader_rewind(reader, TAPE_EVENTS);
	CU_ASSERT_EQUAL_FATAL(tape_reader_next(reader, &record, &err), 1);
	size_t length = strlen(record.step.parameters);
	CU_ASSERT(length <= TAPE_TEXT_MAX && length > TAPE_TEXT_MAX - 4);
	CU_ASSERT_STRING_EQUAL(record.step.parameters + length - strlen("€" TAPE_CUT_MARK), "€" TAPE_CUT_MARK);
	for (int i = 0; i < 2; i++)
		CU_ASSERT(tape_reader_next(reader, &record, &err) == 1 && record.entry.turns.count == TAPE_LIST_MAX);
	CU_ASSERT(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_NOTE && record.note.count == 3);
	tape_reader_free(reader);
	scratch_leave();
}
