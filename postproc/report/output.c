/* Opens and closes a report's file, without harm to tapes and without missing a failed write. */
#include "postproc/report/output.h"

#include "formats/base/memory.h"
#include "formats/tape/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/xattr.h>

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

/* A nameless file beside the target, with its owner and mode; NULL where a new file could not stand in for the old. */
static FILE *open_replacement(const struct output *output)
{
	const struct stat *old = &output->status;
	AUTO_FREE char *copy = output->real_path ? xstrdup(output->real_path) : NULL;

	if (!copy || old->st_nlink != 1 || getxattr(copy, "system.posix_acl_access", NULL, 0) > 0)
		return NULL;

	int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	bool alike = fd >= 0 && fchown(fd, old->st_uid, old->st_gid) == 0 && fchmod(fd, old->st_mode & 0777) == 0;
	FILE *file = alike ? fdopen(fd, "w+") : NULL;
	if (!file && fd >= 0)
		close(fd);
	return file;
}

static int open_draft(struct output *output, struct error *err)
{
	/* Whoever opened /dev/stdout for us would go on writing to a file that had been replaced. */
	bool is_descriptor = !strncmp(output->path, "/dev/std", 8) || strstr(output->path, "/fd/");

	output->target = TAKE(output->file);
	output->real_path = is_descriptor ? NULL : realpath(output->path, NULL);
	output->file = open_replacement(output);
	if (output->file)
		return 0;
	free(TAKE(output->real_path));
	output->file = tmpfile();
	return output->file ? 0 : error_system(err, errno, "cannot create a temporary file");
}

int output_open(struct output *output, const char *path, bool held_back, struct error *err)
{
	*output = (struct output){.path = path};
	if (!path) {
		output->file = held_back ? tmpfile() : stdout;
		output->target = held_back ? stdout : NULL;
		return output->file ? 0 : error_system(err, errno, "cannot create a temporary file");
	}
	if (is_tape(path))
		return error_remedy(err, error_usage(err, "%s is a tape, and the report would overwrite it", path),
				    "give -o another name");

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | O_NOCTTY, 0666);
	output->created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
	if (fd < 0)
		return error_remedy(err, error_system(err, errno, "cannot write %s", path),
				    "give -o a file in a directory that you may write to");
	output->file = fdopen(fd, "w");
	if (!output->file)
		out_of_memory();
	if (fstat(fd, &output->status) < 0)
		return error_system(err, errno, "cannot write %s", path);
	return S_ISREG(output->status.st_mode) && output->status.st_size > 0 ? open_draft(output, err) : 0;
}

bool output_is(const struct output *output, const struct stat *status)
{
	return S_ISREG(output->status.st_mode) && output->status.st_dev == status->st_dev &&
	       output->status.st_ino == status->st_ino;
}

static bool flush(FILE *file)
{
	return fflush(file) == 0 && !ferror(file);
}

static bool copy_draft(const struct output *output)
{
	char buffer[BUFSIZ];
	size_t size;

	if (fseek(output->file, 0, SEEK_SET) < 0 || (output->path && ftruncate(fileno(output->target), 0) < 0))
		return false;
	while ((size = fread(buffer, 1, sizeof buffer, output->file)) > 0)
		fwrite(buffer, 1, size, output->target);
	return !ferror(output->file) && flush(output->target);
}

static bool replace_target(const struct output *output)
{
	AUTO_FREE char *draft = xasprintf("/proc/self/fd/%d", fileno(output->file));
	AUTO_FREE char *name = xasprintf("%s.%d.new", output->real_path, getpid());

	if (linkat(AT_FDCWD, draft, AT_FDCWD, name, AT_SYMLINK_FOLLOW) < 0)
		return false;
	if (rename(name, output->real_path) == 0)
		return true;
	unlink(name);
	return false;
}

/* Returns an errno, or 0. */
static int close_file(FILE *file)
{
	return file && file != stdout && fclose(file) != 0 ? errno : 0;
}

int output_close(struct output *output, struct error *err)
{
	bool written = flush(output->file) &&
		       (!output->target || (output->real_path && replace_target(output)) || copy_draft(output));
	int code = written ? 0 : errno ?: EIO;
	int closing = close_file(TAKE(output->file)) ?: close_file(TAKE(output->target));

	output->created &= code || closing;
	output_abandon(output);
	if (!code && !closing)
		return 0;
	return error_remedy(err,
			    error_system(err, code ?: closing, "cannot write %s", output->path ?: "to standard output"),
			    "the report is incomplete; make room, or write it elsewhere with -o");
}

void output_abandon(struct output *output)
{
	close_file(TAKE(output->file));
	close_file(TAKE(output->target));
	free(TAKE(output->real_path));
	if (output->created)
		unlink(output->path);
	output->created = false;
}
