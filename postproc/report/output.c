/* Opens and closes a report's file, without harm to tapes and without missing a failed write. */
#include "postproc/report/output.h"

#include "formats/base/memory.h"
#include "formats/tape/reader.h"

#include <errno.h>
#include <fcntl.h>

static bool is_tape(const char *path)
{
	struct tape_reader *reader = NULL;
	struct error ignored;
	struct stat status;
	bool tape =
		stat(path, &status) == 0 && S_ISREG(status.st_mode) && tape_reader_open(path, &reader, &ignored) == 0;

	tape_reader_free(reader);
	return tape;
}

int output_open(struct output *output, const char *path, bool held_back, struct error *err)
{
	*output = (struct output){.path = path};
	if (!path) {
		output->file = held_back ? tmpfile() : stdout;
		return output->file ? 0 : error_system(err, errno, "cannot create a temporary file");
	}
	if (is_tape(path))
		return error_remedy(err, error_usage(err, "%s is a tape, and the report would overwrite it", path),
				    "give -o another name");

	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
	if (fd < 0)
		return error_remedy(err, error_system(err, errno, "cannot write %s", path),
				    "give -o a file in a directory that you may write to");
	output->file = fdopen(fd, "w");
	if (!output->file)
		out_of_memory();
	return fstat(fd, &output->status) < 0 ? error_system(err, errno, "cannot write %s", path) : 0;
}

bool output_is(const struct output *output, const struct stat *status)
{
	return S_ISREG(output->status.st_mode) && output->status.st_dev == status->st_dev &&
	       output->status.st_ino == status->st_ino;
}

int output_empty(struct output *output, struct error *err)
{
	if (S_ISREG(output->status.st_mode) && ftruncate(fileno(output->file), 0) < 0)
		return error_system(err, errno, "cannot write %s", output->path);
	return 0;
}

static bool flush(FILE *file)
{
	return fflush(file) == 0 && !ferror(file);
}

static bool copy_to_standard_output(FILE *file)
{
	char buffer[BUFSIZ];
	size_t size;

	if (fseek(file, 0, SEEK_SET) < 0)
		return false;
	while ((size = fread(buffer, 1, sizeof buffer, file)) > 0)
		fwrite(buffer, 1, size, stdout);
	return !ferror(file) && flush(stdout);
}

int output_close(struct output *output, struct error *err)
{
	FILE *file = TAKE(output->file);
	bool written = flush(file) && (output->path || file == stdout || copy_to_standard_output(file));
	int code = errno;

	if (file != stdout && fclose(file) != 0 && written) {
		written = false;
		code = errno;
	}
	if (written)
		return 0;
	return error_remedy(err, error_system(err, code, "cannot write %s", output->path ?: "to standard output"),
			    "the report is incomplete; make room, or write it elsewhere with -o");
}

void output_abandon(struct output *output)
{
	if (output->file && output->file != stdout)
		fclose(output->file);
	output->file = NULL;
}
