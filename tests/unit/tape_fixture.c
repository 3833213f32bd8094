/* Makes and reads back scratch tapes. */
#include "tests/unit/tape_fixture.h"

#include "formats/base/memory.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

static char *scratch;
static int former_folder = -1;

void scratch_enter(void)
{
	scratch = xasprintf("%s/txprof-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	former_folder = open(".", O_PATH | O_CLOEXEC);
	CU_ASSERT_FATAL(mkdtemp(scratch) && chdir(scratch) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void scratch_leave(void)
{
	CU_ASSERT_EQUAL(fchdir(former_folder), 0);
	CU_ASSERT_EQUAL(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	close(former_folder);
	free(scratch);
}

struct file_bytes load_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	struct stat status = {0};

	CU_ASSERT_EQUAL(fstat(fd, &status), 0);
	struct file_bytes file = {xcalloc(status.st_size + 1, 1), status.st_size};
	CU_ASSERT_EQUAL(read(fd, file.bytes, file.size), (ssize_t)file.size);
	return file;
}

void save_file(const char *path, const void *bytes, size_t size)
{
	unlink(path); /* a file system may write a truncated file out at once, which is slow */
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);

	CU_ASSERT_EQUAL(write(fd, bytes, size), (ssize_t)size);
}

struct tape_writer *begin_tape(const char *path, bool force, unsigned keep)
{
	static uint64_t runs;
	struct tape_writer_options options = {path, force, keep, geteuid(), getegid()};
	struct tape_writer *writer = NULL;
	struct error err;

	CU_ASSERT_EQUAL_FATAL(tape_writer_open(&options, &writer, &err), 0);
	tape_writer_begin(writer, &(struct record_run){.run = ++runs, .host = "host", .analyses = "ei"});
	CU_ASSERT_EQUAL(tape_writer_flush(writer, &err), 0);
	return writer;
}

void finish_tape(struct tape_writer *writer)
{
	struct error err;

	CU_ASSERT_EQUAL(tape_writer_close(writer, &err), 0);
	tape_writer_free(writer);
}

struct tape_summary summarize_tape(const char *path)
{
	struct tape_summary summary = {0};
	struct tape_reader *reader;
	struct record record;

	if ((summary.result = tape_reader_open(path, &reader, &summary.err)) < 0)
		return summary;
	tape_reader_rewind(reader, TAPE_DEFINITIONS);
	while ((summary.result = tape_reader_next(reader, &record, &summary.err)) > 0)
		summary.definitions++;
	tape_reader_rewind(reader, TAPE_EVENTS);
	while (!summary.result && (summary.result = tape_reader_next(reader, &record, &summary.err)) > 0) {
		summary.events++;
		summary.result = 0;
	}
	summary.condition = tape_reader_condition(reader);
	tape_reader_free(reader);
	return summary;
}

bool tape_is_whole(const struct tape_summary *summary)
{
	return !summary->result && summary->condition.ending != TAPE_UNFINISHED && !summary->condition.lost_blocks &&
	       !summary->condition.damaged_bytes;
}
