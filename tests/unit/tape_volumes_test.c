/* Volumes are named, created and removed safely. */
#include "formats/base/memory.h"
#include "formats/tape/volume_names.h"
#include "tests/unit/tape_fixture.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

static bool files_are(const char *expected)
{
	char names[256] = "";
	glob_t found = {0};

	glob("*", GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (found.gl_pathv[i][strspn(found.gl_pathv[i], ".")])
			snprintf(names + strlen(names), sizeof names - strlen(names), " %s", found.gl_pathv[i]);
	globfree(&found);
	return strcmp(names + !!names[0], expected) == 0;
}

/* Opens a writer and gives up, as a run does that fails to begin. */
static int try_open(const char *path, bool force, struct error *err)
{
	struct tape_writer *writer = NULL;
	int result =
		tape_writer_open(&(struct tape_writer_options){path, force, 0, geteuid(), getegid()}, &writer, err);

	if (result == 0)
		tape_writer_begin(writer, &(struct record_run){0});
	tape_writer_free(writer);
	return result;
}

/* Volume N holds N events. */
static void write_volumes(const char *path, bool force, unsigned keep, unsigned count)
{
	struct tape_writer *writer = begin_tape(path, force, keep);
	struct error err;

	for (unsigned number = 1; number <= count; number++) {
		CU_ASSERT_EQUAL(tape_string(writer, "each volume defines it anew"), 1);
		for (unsigned i = 0; i < number; i++)
			tape_write(writer, RECORD_TICK, &(struct record_tick){0});
		if (number < count)
			CU_ASSERT_EQUAL(tape_writer_switch(writer, &err), 0);
	}
	finish_tape(writer);
}

TEST(the_number_goes_before_the_extension)
{
	static const char *const names[][2] = {{"x.rta", "x.002.rta"},
					       {"x", "x.002"},
					       {"a.b/x", "a.b/x.002"},
					       {"a/.x", "a/.x.002"},
					       {"x.y.rta", "x.y.002.rta"}};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *path = volume_path(names[i][0], 2);
		CU_ASSERT_STRING_EQUAL(path, names[i][1]);
	}
}

TEST(volumes_are_given_as_words_for_a_shell)
{
	static const struct {
		const char *first;
		unsigned oldest, newest;
		const char *words;
	} cases[] = {
		{"x.rta", 1, 2, "x.rta x.002.rta"},
		{"-it's.rta", 3, 3, "'./-it'\\''s.003.rta'"},
		{"x.rta", 1, 9, "x.rta x.[0-9][0-9][0-9]*.rta"},
		{"a b", 2, 1200, "'a b'.[0-9][0-9][0-9]*"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *words = volume_words(cases[i].first, cases[i].oldest, cases[i].newest);
		CU_ASSERT_STRING_EQUAL(words, cases[i].words);
	}
}

TEST(a_later_volume_repeats_the_settings_and_the_opening_notes)
{
	struct tape_reader *reader = NULL;
	struct record record;
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	tape_write(writer, RECORD_SETTING, &(struct record_setting){1, "rate", 100});
	tape_write(writer, RECORD_NOTE, &(struct record_note){1, "ea", "a choice", 0});
	tape_write(writer, RECORD_NOTE, &(struct record_note){1, "ea", "counted", 1});
	tape_write(writer, RECORD_TICK, &(struct record_tick){0});
	tape_write(writer, RECORD_NOTE, &(struct record_note){2, "ea", "an incident", 0});
	tape_write(writer, RECORD_SETTING, &(struct record_setting){2, "rate", 50});
	CU_ASSERT_EQUAL(tape_writer_switch(writer, &err), 0);
	finish_tape(writer);

	CU_ASSERT_EQUAL_FATAL(tape_reader_open("t.002.rta", &reader, &err), 0);
	tape_reader_rewind(reader, TAPE_EVENTS);
	CU_ASSERT(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_SETTING &&
		  record.setting.value == 50);
	CU_ASSERT(tape_reader_next(reader, &record, &err) == 1 && record.type == RECORD_NOTE &&
		  !strcmp(record.note.text, "a choice"));
	CU_ASSERT_EQUAL(tape_reader_next(reader, &record, &err), 0);
	tape_reader_free(reader);
	scratch_leave();
}

TEST(each_volume_is_private_and_stands_alone)
{
	mode_t mask = umask(0);

	scratch_enter();
	write_volumes("t.rta", false, 0, 3);
	umask(mask);
	for (unsigned number = 1; number <= 3; number++) {
		AUTO_FREE char *path = volume_path("t.rta", number);
		struct tape_summary summary = summarize_tape(path);
		struct stat status;

		CU_ASSERT(tape_is_whole(&summary) && summary.definitions == 2 && summary.events == number);
		CU_ASSERT_EQUAL(summary.condition.volume, number);
		CU_ASSERT_EQUAL(summary.condition.ending, number < 3 ? TAPE_EOV : TAPE_EOF);
		CU_ASSERT(stat(path, &status) == 0 && (status.st_mode & 07777) == 0600);
	}
	scratch_leave();
}

TEST(keep_leaves_the_newest_volumes)
{
	scratch_enter();
	write_volumes("t.rta", false, 2, 5);
	CU_ASSERT(files_are("t.004.rta t.005.rta"));
	scratch_leave();
}

TEST(keep_spares_a_file_that_took_a_volumes_name)
{
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 1);
	write_volumes("other.rta", false, 0, 1);
	CU_ASSERT_EQUAL(rename("t.rta", "moved.rta"), 0);
	CU_ASSERT_EQUAL(rename("other.rta", "t.rta"), 0);
	CU_ASSERT_EQUAL(tape_writer_switch(writer, &err), 0);
	finish_tape(writer);
	CU_ASSERT(files_are("moved.rta t.002.rta t.rta"));
	scratch_leave();
}

TEST(an_earlier_runs_volumes_go_only_by_force)
{
	struct error err;

	scratch_enter();
	write_volumes("t.rta", false, 2, 5);
	write_volumes("t.2024.rta", false, 0, 1);
	CU_ASSERT(try_open("t.rta", false, &err) == -EEXIST && strstr(err.remedy, "--force"));
	write_volumes("t.rta", true, 0, 2);
	CU_ASSERT(files_are("t.002.rta t.2024.rta t.rta"));
	scratch_leave();
}

TEST(a_switch_may_come_before_the_first_flush)
{
	struct tape_writer *writer = NULL;
	struct error err;

	scratch_enter();
	write_volumes("t.rta", false, 0, 3);
	CU_ASSERT_EQUAL_FATAL(
		tape_writer_open(&(struct tape_writer_options){"t.rta", true, 0, geteuid(), getegid()}, &writer, &err),
		0);
	tape_writer_begin(writer, &(struct record_run){0});
	CU_ASSERT_EQUAL(tape_writer_switch(writer, &err), 0);
	finish_tape(writer);
	CU_ASSERT(files_are("t.002.rta t.rta") && summarize_tape("t.rta").events == 0);
	scratch_leave();
}

TEST(a_run_that_never_begins_leaves_everything_as_it_was)
{
	struct error err;

	scratch_enter();
	write_volumes("t.rta", false, 0, 2);
	CU_ASSERT_EQUAL(try_open("new.rta", false, &err), 0);
	CU_ASSERT_EQUAL(try_open("t.rta", true, &err), 0);
	CU_ASSERT(files_are("t.002.rta t.rta") && summarize_tape("t.rta").events == 1);
	scratch_leave();
}

TEST(force_does_not_replace_links_special_files_or_a_live_tape)
{
	struct error err;

	scratch_enter();
	CU_ASSERT(symlink("target", "link") == 0 && mkfifo("pipe", 0600) == 0 && mkdir("folder", 0700) == 0);
	CU_ASSERT(try_open("link", true, &err) < 0 && strstr(err.cause, "symbolic link"));
	CU_ASSERT(try_open("pipe", true, &err) < 0 && strstr(err.cause, "not a regular file"));
	CU_ASSERT(try_open("folder", true, &err) < 0 && try_open("folder/", true, &err) < 0);
	CU_ASSERT_EQUAL(try_open("nowhere/t.rta", true, &err), -ENOENT);

	struct tape_writer *writer = begin_tape("live", false, 0);
	CU_ASSERT_EQUAL(try_open("live", true, &err), -EBUSY);
	finish_tape(writer);
	CU_ASSERT(files_are("folder link live pipe"));
	scratch_leave();
}

TEST(force_leaves_another_name_of_the_old_file_alone)
{
	scratch_enter();
	save_file("precious", "kept", 4);
	CU_ASSERT_EQUAL(link("precious", "t.rta"), 0);
	write_volumes("t.rta", true, 0, 1);
	struct file_bytes file = load_file("precious");
	CU_ASSERT_STRING_EQUAL(file.bytes, "kept");
	free(file.bytes);
	scratch_leave();
}

TEST(the_old_volume_goes_on_when_the_next_cannot_be_created)
{
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", true, 0);
	uint64_t era = tape_writer_era(writer);
	CU_ASSERT_EQUAL(symlink("target", "t.002.rta"), 0);
	CU_ASSERT(tape_writer_switch(writer, &err) < 0 && strstr(err.cause, "t.002.rta is a symbolic link"));
	CU_ASSERT_EQUAL(tape_writer_era(writer), era);
	tape_write(writer, RECORD_TICK, &(struct record_tick){0});
	finish_tape(writer);

	struct tape_summary summary = summarize_tape("t.rta");
	CU_ASSERT(tape_is_whole(&summary) && summary.events == 1 && files_are("t.002.rta t.rta"));
	scratch_leave();
}

TEST(a_failed_write_is_kept_and_leaves_no_partial_block)
{
	struct rlimit former;
	struct error err;

	scratch_enter();
	struct tape_writer *writer = begin_tape("t.rta", false, 0);
	tape_write(writer, RECORD_TICK, &(struct record_tick){0});
	tape_writer_flush(writer, &err);

	sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &former);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){tape_writer_status(writer).volume_bytes + 10, former.rlim_max});
	tape_write(writer, RECORD_TICK, &(struct record_tick){0});
	int result = tape_writer_flush(writer, &err);
	setrlimit(RLIMIT_FSIZE, &former);
	signal(SIGXFSZ, handler);

	CU_ASSERT(result == -EFBIG && strstr(err.cause, "t.rta"));
	CU_ASSERT(tape_writer_switch(writer, &err) == -EFBIG && tape_writer_close(writer, &err) == -EFBIG);
	tape_writer_free(writer);
	struct tape_summary summary = summarize_tape("t.rta");
	CU_ASSERT(summary.events == 1 && summary.condition.ending == TAPE_UNFINISHED);
	CU_ASSERT(!summary.condition.damaged_bytes && files_are("t.rta"));
	scratch_leave();
}
