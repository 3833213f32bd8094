/* Blocks that this build's writer would never make: older, newer and malformed. */
#include "formats/base/memory.h"
#include "formats/tape/coding.h"
#include "formats/tape/volume.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <string.h>

#define FUTURE_TYPE 200

static void save_block(const uint8_t *unpacked, size_t size)
{
	struct volume *volume = volume_new(open("t.rta", O_WRONLY | O_CREAT | O_TRUNC, 0600), AT_FDCWD);

	CU_ASSERT_EQUAL(volume_begin(volume, &(struct labels){.volume.number = 1, .version = TAPE_VERSION}), 0);
	CU_ASSERT_EQUAL(volume_append(volume, BLOCK_EVENTS, unpacked, size), 0);
	CU_ASSERT_EQUAL(volume_end(volume, TAPE_EOF), 0);
	volume_free(volume);
}

TEST(unknown_types_and_fields_are_skipped_and_missing_fields_are_empty)
{
	/* clang-format off */
	static const uint8_t block[] = {
		4, FUTURE_TYPE, RECORD_SETTING, RECORD_TICK, RECORD_LOSS,
		RECORD_TICK, 1, CODING_PLAIN, 1, 5,
		RECORD_LOSS, 0,
		RECORD_SETTING, 4, CODING_PLAIN, 1, 6, CODING_TEXT, 2, 'x', 0, CODING_CONSTANT, 1, 7, 99, 3, 1, 2, 3,
		FUTURE_TYPE, 1, 1, 98, 2, 0xff, 0xff,
	};
	/* clang-format on */
	struct tape_reader *reader = NULL;
	struct record record;
	struct error err;

	scratch_enter();
	save_block(block, sizeof block);
	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.rta", &reader, &err), 0);
	for (int pass = 0; pass < 2; pass++) {
		tape_reader_rewind(reader, TAPE_EVENTS);
		CU_ASSERT_FATAL(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_SETTING);
		CU_ASSERT(record.setting.time == 6 && record.setting.name[0] == 'x' && record.setting.value == 7);
		CU_ASSERT_FATAL(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_TICK);
		CU_ASSERT(record.tick.time == 5 && !record.tick.span_ns && record.tick.probes_cpu_ns == TAPE_UNKNOWN);
		CU_ASSERT_FATAL(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_LOSS);
		CU_ASSERT_STRING_EQUAL(record.loss.cause, "");
		CU_ASSERT_EQUAL(tape_reader_next(reader, &record, &err), 0);
	}
	CU_ASSERT(tape_reader_condition(reader).unknown_records == 1 && !tape_reader_condition(reader).damaged_bytes);
	tape_reader_free(reader);
	scratch_leave();
}

#define BLOCK(...)                                                                                                     \
	{                                                                                                              \
		{__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})                                                        \
	}

/* One record, whose four numbers are followed by a list in lanes. */
#define LANES(...)                                                                                                     \
	BLOCK(1, RECORD_PR_PAGES, RECORD_PR_PAGES, 5, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, CODING_LANES, __VA_ARGS__)

TEST(runs_and_lanes_are_laid_out_as_documented)
{
	/* clang-format off */
	static const uint8_t block[] = {
		2, RECORD_PR_PAGES, RECORD_PR_PAGES, RECORD_PR_PAGES, 5,
		CODING_PACKED, 3, 3, 2 * 10, 5 | 2 << 3,
		CODING_PACKED, 3, 128 + 4, 1, 9 | 0 << 4,
		CODING_PACKED, 2, 0, 2 * 7,
		CODING_CONSTANT, 1, 0,
		CODING_LANES, 13, CODING_PLAIN, 2, 4, 2, 2, CODING_CONSTANT, 1, 9, CODING_PLAIN, 3, 1, 2, 3,
	};
	/* clang-format on */
	struct tape_reader *reader = NULL;
	const struct record *records;
	struct error err;

	scratch_enter();
	save_block(block, sizeof block);
	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.rta", &reader, &err), 0);
	tape_reader_rewind(reader, TAPE_EVENTS);
	CU_ASSERT_EQUAL_FATAL(tape_reader_next_alike(reader, &records, &err), 2);

	const struct record_pr_pages *a = &records[0].pr_pages, *b = &records[1].pr_pages;
	CU_ASSERT(a->time == 15 && b->time == 12 && a->space == 8 && b->space == 7 && a->address == 7 &&
		  b->address == 7);
	CU_ASSERT(a->runs.count == 4 && !memcmp(a->runs.items, (uint64_t[]){9, 1, 9, 2}, 4 * sizeof(uint64_t)));
	CU_ASSERT(b->runs.count == 2 && b->runs.items[0] == 9 && b->runs.items[1] == 3);
	tape_reader_free(reader);
	scratch_leave();
}

TEST(a_malformed_block_is_lost_as_a_whole)
{
	static const struct {
		uint8_t bytes[32];
		size_t size;
	} blocks[] = {
		BLOCK(9, RECORD_TICK),						     /* more records than bytes */
		BLOCK(1, RECORD_TICK),						     /* no group */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 0, RECORD_TICK, 0),		     /* two groups */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PLAIN, 9, 1),	     /* a column past the end */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PLAIN, 1, 0x80),	     /* half a number */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PLAIN, 2, 1, 1),	     /* a number too many */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_TEXT, 1, 0),	     /* text for a number */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_RELATIVE, 1, 0),	     /* relative to itself */
		BLOCK(1, RECORD_LOSS, RECORD_LOSS, 2, 0, 1, 0, CODING_TEXT, 1, 'x'), /* text with no end */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PACKED, 0),	     /* no run */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PACKED, 3, 9, 0, 1),    /* too few bits */
		BLOCK(1, RECORD_TICK, RECORD_TICK, 1, CODING_PACKED, 10, 57, 0, 1, 1, 1, 1, 1, 1, 1, 1), /* no width */
		LANES(4, CODING_CONSTANT, 1, 3, 0),		       /* items, but no lane */
		LANES(4, CODING_CONSTANT, 1, 3, 1),		       /* a lane missing */
		LANES(10, CODING_CONSTANT, 1, 3, 2, 1, 1, 7, 1, 1, 7), /* unequal lanes */
		LANES(8, CODING_CONSTANT, 2, 0xff, 0x7f, 1, 1, 1, 7),  /* too long a list */
	};

	scratch_enter();
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		save_block(blocks[i].bytes, blocks[i].size);
		struct tape_summary summary = summarize_tape("t.rta");

		CU_ASSERT(!summary.result && !summary.events);
		CU_ASSERT(summary.condition.lost_blocks == 1 && !summary.condition.good_blocks);
	}
	scratch_leave();
}
