/* Tries each way to a mapped file, and checks what it finds by inode, generation and time of change. */
#include "collectors/stacks/mapped_file.h"

#include "formats/base/clock.h"
#include "formats/base/file.h"
#include "formats/elf/image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define MAX_ANCESTORS 4

/* A time in the future comes from another machine's clock, and says nothing. */
static bool is_since(struct timespec stamp, uint64_t time)
{
	uint64_t age = monotonic_ns() - time, now = clock_ns(CLOCK_REALTIME);
	uint64_t then = (uint64_t)stamp.tv_sec * NS_PER_SECOND + (uint64_t)stamp.tv_nsec;

	return then <= now && now - then < age;
}

/* These give stat the device of a layer or a subvolume, and not the one that a mapping reports. */
static bool has_many_devices(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* A JIT compiler may write its code through a second mapping of a memfd, which keeps changing. */
static bool is_scratch_memory(int fd, const struct stat *status)
{
	char magic[SELFMAG];

	return !status->st_nlink && pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

/* Unless the inode is `pinned` by a mapping or a descriptor, its number may have passed to a new file. */
static bool matches(int fd, const struct mapped *what, bool pinned)
{
	struct stat status;
	long generation = 0;

	if (fstat(fd, &status) || !same_inode(status.st_ino, what->file.inode) ||
	    (status.st_dev != what->file.device && !has_many_devices(fd)))
		return false;
	if (is_since(status.st_mtim, what->time))
		return is_scratch_memory(fd, &status);
	if (!is_since(status.st_ctim, what->time))
		return true;
	/* Linking, renaming or deleting it would do that too. */
	if (what->file.generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		return (uint32_t)generation == (uint32_t)what->file.generation && (pinned || status.st_nlink > 1);
	return pinned;
}

bool mapped_file_matches(int fd, const struct mapped *what)
{
	return matches(fd, what, true);
}

/* Takes over `fd`. */
static int checked(int fd, const struct mapped *what, bool pinned)
{
	if (fd >= 0 && matches(fd, what, pinned))
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

/* These links lead to deleted files and memfds too. map_files takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. */
static int open_through_links(uint32_t thread, const struct mapping *mapping)
{
	AUTO_FREE char *mapped =
		xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, thread, mapping->start, mapping->end);
	AUTO_FREE char *executable = xasprintf("/proc/%u/exe", thread);
	int fd = checked(open_regular(AT_FDCWD, mapped), mapping->what, true);

	return fd >= 0 ? fd : checked(open_regular(AT_FDCWD, executable), mapping->what, true);
}

static int open_in_root_of(uint32_t thread, const struct mapped *what)
{
	AUTO_CLOSE int root = thread ? proc_open(thread, "root", O_PATH | O_DIRECTORY) : -1;

	return root < 0 ? -1 : checked(open_regular_in_root(root, what->path), what, false);
}

/* A mapping starts on a page, and so perhaps before its segment does. */
bool mapping_bias(const struct image *image, const struct mapping *mapping, uint64_t *bias)
{
	size_t count;
	const struct image_segment *segment = image_segments(image, &count);

	for (; count--; segment++) {
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    mapping->offset < segment->offset + segment->file_size &&
		    segment->offset < mapping->offset + (mapping->end - mapping->start)) {
			*bias = mapping->start - mapping->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

int mapped_file_open(const struct spaces *spaces, const struct space *space, const struct mapping *mapping)
{
	uint32_t thread = proc_live_thread(space->pid);
	int fd = thread ? open_through_links(thread, mapping) : -1;

	if (fd < 0)
		fd = open_in_root_of(thread, mapping->what);
	if (fd < 0)
		fd = checked(open_regular(AT_FDCWD, mapping->what->path), mapping->what, false);
	/* A short process in a container is gone by now, but what started it is likely in the same container. */
	for (int i = 0; fd < 0 && space && space->parent && i < MAX_ANCESTORS; i++) {
		fd = open_in_root_of(proc_live_thread(space->parent), mapping->what);
		space = spaces_latest(spaces, space->parent);
	}
	return fd;
}
