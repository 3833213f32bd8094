/* Creates and removes volume files. No call here follows a symbolic link in a volume's own name. */
#include "formats/tape/volume_files.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"
#include "formats/tape/labels.h"
#include "formats/tape/rights.h"
#include "formats/tape/volume_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define OTHER_NAME "choose another name with -o"

struct volume_files {
	char *path;
	bool force;
	unsigned keep;
	struct rights rights;
	int folder;
	char *created; /* the name in `folder` of the file that is not yet committed */
};

typedef VEC(unsigned) number_list;

DEFINE_AUTO(volume_files)

static int open_existing(const struct volume_files *volume_files, const char *name)
{
	return openat(volume_files->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Whether the file with the name of volume `number` is that volume of some run, whose tag it then gives. */
static bool holds_volume(const struct volume_files *volume_files, unsigned number, uint32_t *tag)
{
	AUTO_FREE char *name = volume_path(basename(volume_files->path), number);
	uint8_t bytes[BLOCK_HEADER_SIZE];
	struct block_header header;
	struct stat status;

	if (fstatat(volume_files->folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open_existing(volume_files, name);
	if (fd < 0 || pread(fd, bytes, sizeof bytes, HEAD_SIZE + CHUNK_HEADER_SIZE) != sizeof bytes ||
	    !block_parse(bytes, sizeof bytes, &header))
		return false;
	*tag = header.volume.tag;
	return header.volume.number == number;
}

/* Later volumes may have gaps, as --keep removes the oldest. x.2024.rta does not count if it is a first volume. */
static number_list find_later_volumes(const struct volume_files *volume_files)
{
	const char *name = basename(volume_files->path);
	size_t stem = volume_stem_length(name);
	int fd = openat(volume_files->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	number_list numbers = {0};
	uint32_t tag;

	if (!folder) {
		cleanup_close(&fd);
		return numbers;
	}
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (strncmp(entry->d_name, name, stem) != 0 || entry->d_name[stem] != '.')
			continue;
		unsigned number = (unsigned)strtoul(entry->d_name + stem + 1, NULL, 10);
		AUTO_FREE char *expected = volume_path(name, number);
		if (number > 1 && strcmp(entry->d_name, expected) == 0 && holds_volume(volume_files, number, &tag))
			*vec_add(&numbers) = number;
	}
	closedir(folder);
	return numbers;
}

/* Returns 0 if nothing has the name, 1 if a file that may be replaced has it, or an error. */
static int check_place(const struct volume_files *volume_files, const char *path, struct error *err)
{
	const char *objection = NULL;
	struct stat status;

	if (fstatat(volume_files->folder, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT
			       ? 0
			       : error_remedy(err, error_system(err, errno, "cannot create %s", path), OTHER_NAME);
	if (S_ISLNK(status.st_mode))
		objection = "is a symbolic link, and no tape is written through one";
	else if (!S_ISREG(status.st_mode))
		objection = "is not a regular file";
	else if (status.st_uid != volume_files->rights.uid)
		objection = "belongs to another user";
	if (objection)
		return error_remedy(err, error_set(err, EEXIST, "%s %s", path, objection), OTHER_NAME);

	AUTO_CLOSE int fd = open_existing(volume_files, basename(path));
	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_remedy(err, error_set(err, EBUSY, "%s is being written by another run", path),
				    "stop that run (see 'txprof status'), or " OTHER_NAME);
	if (!volume_files->force)
		return error_remedy(err, error_set(err, EEXIST, "%s already exists", path),
				    "replace it with --force, or " OTHER_NAME);
	return 1;
}

static int check_volumes(const struct volume_files *volume_files, struct error *err)
{
	number_list numbers = find_later_volumes(volume_files);
	int result = check_place(volume_files, volume_files->path, err);

	for (size_t i = 0; i < numbers.count && result >= 0; i++) {
		AUTO_FREE char *path = volume_path(volume_files->path, numbers.items[i]);

		result = check_place(volume_files, path, err);
	}
	free(numbers.items);
	return result;
}

static int act_as_owner(const struct volume_files *volume_files, struct rights *saved, struct error *err)
{
	int result = rights_assume(&volume_files->rights, saved);

	if (result < 0)
		return error_system(err, -result, "cannot write %s as user %u", volume_files->path,
				    volume_files->rights.uid);
	return 0;
}

int volume_files_open(const struct tape_writer_options *options, struct volume_files **out, struct error *err)
{
	AUTO(volume_files) volume_files = xcalloc(1, sizeof *volume_files);
	const char *path = options->path, *name = basename(path);
	AUTO_FREE char *folder = name == path ? xstrdup(".") : xstrndup(path, name - path);

	*volume_files = (struct volume_files){.path = xstrdup(path),
					      .force = options->force,
					      .keep = options->keep,
					      .rights = rights_of(options->uid, options->gid),
					      .folder = -1};
	if (!*name)
		return error_remedy(err, error_set(err, EISDIR, "'%s' names no file", path), OTHER_NAME);

	AUTO_RESTORE struct rights saved;
	int result = act_as_owner(volume_files, &saved, err);
	if (result < 0)
		return result;
	volume_files->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (volume_files->folder < 0)
		return error_remedy(err, error_system(err, errno, "cannot create %s", path),
				    "name a file in a folder that exists and that you may write to, with -o");
	if ((result = check_volumes(volume_files, err)) < 0)
		return result;
	*out = TAKE(volume_files);
	return 0;
}

int volume_files_folder(const struct volume_files *volume_files)
{
	return volume_files->folder;
}

int volume_files_create(struct volume_files *volume_files, unsigned number, struct error *err)
{
	AUTO_FREE char *path = volume_path(volume_files->path, number);
	AUTO_RESTORE struct rights saved;
	int result = act_as_owner(volume_files, &saved, err);

	if (result < 0 || (result = check_place(volume_files, path, err)) < 0)
		return result;

	AUTO_FREE char *name =
		result ? xasprintf(".txprof-%d-%" PRIx64, getpid(), monotonic_ns()) : xstrdup(basename(path));
	int fd = openat(volume_files->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_remedy(err, error_system(err, errno, "cannot create %s", path),
				    "name a file in a folder that has room and that you may write to, with -o");
	/* Some file systems have neither modes nor locks, and a tape is still of use there. */
	fchmod(fd, 0600);
	flock(fd, LOCK_EX | LOCK_NB);
	volume_files->created = TAKE(name);
	return fd;
}

static int remove_volume(const struct volume_files *volume_files, unsigned number, struct error *err)
{
	AUTO_FREE char *path = volume_path(volume_files->path, number);

	if (unlinkat(volume_files->folder, basename(path), 0) < 0 && errno != ENOENT)
		return error_system(err, errno, "cannot remove %s", path);
	return 0;
}

static int remove_earlier_run(const struct volume_files *volume_files, struct error *err)
{
	number_list numbers = find_later_volumes(volume_files);
	int result = 0;

	for (size_t i = 0; i < numbers.count && result >= 0; i++) {
		AUTO_FREE char *path = volume_path(volume_files->path, numbers.items[i]);

		if ((result = check_place(volume_files, path, err)) > 0)
			result = remove_volume(volume_files, numbers.items[i], err);
	}
	free(numbers.items);
	return result;
}

int volume_files_commit(struct volume_files *volume_files, struct volume_id volume, struct error *err)
{
	AUTO_FREE char *path = volume_path(volume_files->path, volume.number);
	AUTO_RESTORE struct rights saved;
	int result = act_as_owner(volume_files, &saved, err);
	uint32_t tag;

	if (result < 0)
		return result;
	if (strcmp(volume_files->created, basename(path)) != 0) {
		if ((result = check_place(volume_files, path, err)) < 0)
			return result;
		if (renameat(volume_files->folder, volume_files->created, volume_files->folder, basename(path)) < 0)
			return error_system(err, errno, "cannot replace %s", path);
	}
	free(TAKE(volume_files->created));

	if (volume.number == 1)
		return remove_earlier_run(volume_files, err);
	/* The operator may have moved the oldest away, and put something else under its name. */
	if (volume_files->keep && volume.number > volume_files->keep &&
	    holds_volume(volume_files, volume.number - volume_files->keep, &tag) && tag == volume.tag)
		return remove_volume(volume_files, volume.number - volume_files->keep, err);
	return 0;
}

void volume_files_abandon(struct volume_files *volume_files)
{
	AUTO_FREE char *name = TAKE(volume_files->created);
	AUTO_RESTORE struct rights saved = {0};

	if (name && rights_assume(&volume_files->rights, &saved) == 0)
		unlinkat(volume_files->folder, name, 0);
}

void volume_files_free(struct volume_files *volume_files)
{
	if (!volume_files)
		return;
	volume_files_abandon(volume_files);
	cleanup_close(&volume_files->folder);
	free(volume_files->rights.groups);
	free(volume_files->path);
	free(volume_files);
}
