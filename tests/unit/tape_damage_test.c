/* A damaged tape gives up all its good blocks, and its condition tells. */
#include "formats/base/memory.h"
#include "formats/tape/labels.h"
#include "formats/tape/schema.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define ROUNDS 3
#define EVENTS_A_ROUND 10
#define EVENTS (ROUNDS * EVENTS_A_ROUND)
#define DEFINITIONS (1 + ROUNDS)
#define FIRST_BLOCK (HEAD_SIZE + CHUNK_HEADER_SIZE)

/* A block of definitions and one of events for each round; `ends` gets the file's length after each. */
static struct file_bytes make_tape(uint64_t ends[ROUNDS])
{
	struct tape_writer *writer = begin_tape("t.rta", true, 0);
	struct error err;

	for (int round = 0; round < ROUNDS; round++) {
		uint32_t macro = tape_string(writer, (char[]){'a' + round, 0});

		for (int i = 0; i < EVENTS_A_ROUND; i++)
			tape_write(writer, RECORD_TALLY, &(struct record_tally){.time = i, .macro = macro});
		tape_writer_flush(writer, &err);
		ends[round] = tape_writer_status(writer).volume_bytes;
	}

	const uint64_t expected = ends[ROUNDS - 1] + tape_writer_status(writer).closing_bytes;
	finish_tape(writer);
	struct file_bytes tape = load_file("t.rta");
	CU_ASSERT_EQUAL(tape.size, expected);
	return tape;
}

static struct tape_summary summarize_bytes(const uint8_t *bytes, size_t size)
{
	save_file("bad.rta", bytes, size);
	return summarize_tape("bad.rta");
}

/* The block whose own bytes hold `offset`; one of kind 0 for labels and chunk headers. */
static struct block_header block_at(struct file_bytes tape, size_t offset)
{
	struct block_header header;

	for (size_t at = FIRST_BLOCK; at <= offset && block_parse(tape.bytes + at, tape.size - at, &header);
	     at += header.length + CHUNK_HEADER_SIZE)
		if (offset < at + header.length)
			return header;
	return (struct block_header){0};
}

TEST(any_changed_byte_is_noticed_and_costs_at_most_its_block)
{
	uint64_t ends[ROUNDS];

	scratch_enter();
	struct file_bytes tape = make_tape(ends);
	for (size_t at = 0; at < tape.size; at++) {
		unsigned kind = block_at(tape, at).kind;
		uint8_t change = at % 2 ? 0xff : 1 << at / 2 % 8;

		tape.bytes[at] ^= change;
		struct tape_summary summary = summarize_bytes(tape.bytes, tape.size);
		tape.bytes[at] ^= change;

		CU_ASSERT(summary.result == 0 && summary.condition.damaged_bytes > 0);
		CU_ASSERT_EQUAL(summary.condition.ending, TAPE_EOF);
		CU_ASSERT_EQUAL(summary.condition.lost_blocks, kind != 0);
		CU_ASSERT_EQUAL(summary.definitions, DEFINITIONS);
		CU_ASSERT_EQUAL(summary.events, EVENTS - (kind == BLOCK_EVENTS ? EVENTS_A_ROUND : 0));
	}
	free(tape.bytes);
	scratch_leave();
}

TEST(a_tape_cut_anywhere_is_unfinished_and_keeps_its_whole_blocks)
{
	uint64_t ends[ROUNDS];

	scratch_enter();
	struct file_bytes tape = make_tape(ends);
	size_t first_end = FIRST_BLOCK + block_at(tape, FIRST_BLOCK).length;
	for (size_t size = 0; size < tape.size; size++) {
		struct tape_summary summary = summarize_bytes(tape.bytes, size);
		uint64_t rounds = 0;

		while (rounds < ROUNDS && ends[rounds] <= size)
			rounds++;
		CU_ASSERT_EQUAL(summary.result < 0, size < first_end);
		CU_ASSERT_EQUAL(summary.condition.ending, TAPE_UNFINISHED);
		CU_ASSERT_EQUAL(summary.events, rounds * EVENTS_A_ROUND);
	}
	free(tape.bytes);
	scratch_leave();
}

TEST(a_missing_byte_anywhere_is_noticed_and_hides_no_later_block)
{
	uint64_t ends[ROUNDS];

	scratch_enter();
	struct file_bytes tape = make_tape(ends);
	AUTO_FREE uint8_t *shorter = xcalloc(tape.size, 1);
	for (size_t at = 0; at < tape.size; at++) {
		memcpy(mempcpy(shorter, tape.bytes, at), tape.bytes + at + 1, tape.size - at - 1);
		struct tape_summary summary = summarize_bytes(shorter, tape.size - 1);

		CU_ASSERT(summary.result == 0 && !tape_is_whole(&summary));
		CU_ASSERT(summary.definitions == DEFINITIONS && summary.events >= EVENTS - EVENTS_A_ROUND);
	}
	free(tape.bytes);
	scratch_leave();
}

TEST(a_second_tape_joined_on_is_damage_and_not_data)
{
	uint64_t ends[ROUNDS];

	scratch_enter();
	struct file_bytes first = make_tape(ends), second = make_tape(ends);
	AUTO_FREE uint8_t *both = xcalloc(first.size + second.size, 1);
	memcpy(mempcpy(both, first.bytes, first.size), second.bytes, second.size);
	struct tape_summary summary = summarize_bytes(both, first.size + second.size);

	CU_ASSERT(summary.events == EVENTS && summary.condition.damaged_bytes == second.size);
	free(first.bytes);
	free(second.bytes);
	scratch_leave();
}

TEST(a_long_volume_repeats_its_definitions_before_it_is_closed)
{
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	for (uint64_t noise = 1; tape_writer_status(writer).volume_bytes < 600000;
	     noise = noise * UINT64_C(6364136223846793005) + 1)
		tape_write(writer, RECORD_SETTING, &(struct record_setting){.value = noise});
	tape_writer_flush(writer, &err);
	uint64_t events = tape_writer_status(writer).events;
	tape_writer_free(writer);

	struct file_bytes tape = load_file("t.rta");
	memset(tape.bytes, 0, FIRST_BLOCK + BLOCK_HEADER_SIZE);
	struct tape_summary summary = summarize_bytes(tape.bytes, tape.size);
	CU_ASSERT(summary.definitions == 1 && summary.events == events && summary.condition.lost_blocks == 1);
	free(tape.bytes);
	scratch_leave();
}

TEST(a_newer_format_is_named_and_refused)
{
	uint64_t ends[ROUNDS];

	scratch_enter();
	struct file_bytes tape = make_tape(ends);
	struct block_header header = block_at(tape, FIRST_BLOCK);
	header.version = 77;
	block_seal(tape.bytes + FIRST_BLOCK, &header);
	struct tape_summary summary = summarize_bytes(tape.bytes, tape.size);
	CU_ASSERT(summary.result == -ENOTSUP && strstr(summary.err.cause, "format 77"));

	/* Even one whose blocks no longer look like blocks. */
	memset(tape.bytes, 0, tape.size);
	labels_head(tape.bytes, &(struct labels){.version = 78});
	summary = summarize_bytes(tape.bytes, tape.size);
	CU_ASSERT(summary.result == -ENOTSUP && strstr(summary.err.cause, "format 78"));
	free(tape.bytes);
	scratch_leave();
}

TEST(what_is_no_tape_is_refused_at_once)
{
	static const uint8_t false_header[16] = "TXPB\0\0\0\0\1\0\xff\xff";
	size_t size = 4 << 20;
	AUTO_FREE uint8_t *bytes = xcalloc(size, 1);

	scratch_enter();
	CU_ASSERT_PTR_NOT_NULL(strstr(summarize_bytes(bytes, 0).err.cause, "is empty"));
	for (size_t at = 0; at < size; at += sizeof false_header)
		memcpy(bytes + at, false_header, sizeof false_header);
	CU_ASSERT_PTR_NOT_NULL(strstr(summarize_bytes(bytes, size).err.cause, "not a txprof tape"));
	CU_ASSERT_EQUAL(mkfifo("pipe", 0600), 0);
	CU_ASSERT_EQUAL(summarize_tape("pipe").result, -EINVAL);
	CU_ASSERT_EQUAL(summarize_tape("missing").result, -ENOENT);
	scratch_leave();
}

TEST(a_tape_being_written_reads_up_to_its_length_at_opening)
{
	struct tape_reader *reader = NULL;
	struct record record;
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	tape_write(writer, RECORD_TICK, &(struct record_tick){.time = 1});
	tape_writer_flush(writer, &err);
	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.rta", &reader, &err), 0);
	tape_write(writer, RECORD_TICK, &(struct record_tick){.time = 2});
	finish_tape(writer);

	tape_reader_rewind(reader, TAPE_EVENTS);
	CU_ASSERT(tape_reader_next(reader, &record, &err) == 1 && record.tick.time == 1);
	CU_ASSERT_EQUAL(tape_reader_next(reader, &record, &err), 0);
	CU_ASSERT(tape_reader_condition(reader).ending == TAPE_UNFINISHED &&
		  !tape_reader_condition(reader).damaged_bytes);
	tape_reader_free(reader);
	scratch_leave();
}
