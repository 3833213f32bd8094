/* What power cuts, operators and limits do to volumes. */
#include "formats/base/memory.h"
#include "formats/tape/labels.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

TEST(what_a_power_cut_leaves_is_told_apart_from_a_foreign_file)
{
	static const uint8_t zeros[8192];

	scratch_enter();
	finish_tape(begin_tape("t.rta", false, 0));

	struct file_bytes tape = load_file("t.rta");
	for (size_t size = 0; size <= HEAD_SIZE + CHUNK_HEADER_SIZE; size += 9) {
		save_file("cut.rta", tape.bytes, size);
		CU_ASSERT_EQUAL(summarize_tape("cut.rta").result, -ENODATA);
	}
	save_file("zeros.rta", zeros, sizeof zeros);
	CU_ASSERT_EQUAL(summarize_tape("zeros.rta").result, -ENODATA);
	save_file("notes.txt", "some notes\n", strlen("some notes\n"));
	CU_ASSERT_EQUAL(summarize_tape("notes.txt").result, -EINVAL);
	free(tape.bytes);
	scratch_leave();
}

static void expect_failure_after(int (*mishap)(const char *path), const char *word)
{
	struct error err;

	scratch_enter();

	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	CU_ASSERT_EQUAL(tape_writer_flush(writer, &err), 0);
	CU_ASSERT_EQUAL(mishap("t.rta"), 0);
	CU_ASSERT(tape_writer_close(writer, &err) < 0);
	CU_ASSERT_PTR_NOT_NULL(strstr(err.cause, word));
	tape_writer_free(writer);
	scratch_leave();
}

static int empty_file(const char *path)
{
	return truncate(path, 0);
}

TEST(a_volume_that_is_deleted_or_truncated_while_it_is_written_fails_the_writer)
{
	expect_failure_after(unlink, "t.rta was deleted");
	expect_failure_after(empty_file, "t.rta was truncated");
}

static int count_definitions(struct tape_reader *reader)
{
	struct record record;
	struct error err;
	int result, count = 0;

	tape_reader_rewind(reader, TAPE_DEFINITIONS);
	while ((result = tape_reader_next(reader, &record, &err)) > 0)
		count++;
	return result ?: count;
}

TEST(more_volumes_than_descriptors_can_be_open_and_one_that_is_replaced_is_noticed)
{
	struct tape_reader *readers[200] = {0};
	struct rlimit usual;
	struct error err;

	scratch_enter();
	finish_tape(begin_tape("t.rta", false, 0));
	finish_tape(begin_tape("other.rta", false, 0));
	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, usual.rlim_max});
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		CU_ASSERT_EQUAL(tape_reader_open("t.rta", &readers[i], &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(readers) && readers[i]; i++)
		CU_ASSERT_EQUAL(count_definitions(readers[i]), 1);
	CU_ASSERT_EQUAL(rename("other.rta", "t.rta"), 0);
	CU_ASSERT(readers[0] && count_definitions(readers[0]) == 1);
	CU_ASSERT(readers[199] && count_definitions(readers[199]) == -ESTALE);
	setrlimit(RLIMIT_NOFILE, &usual);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		tape_reader_free(readers[i]);
	scratch_leave();
}
