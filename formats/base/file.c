/* Opens only regular files. */
#include "formats/base/file.h"

#include "formats/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* Opening a device can act on it, so the kind of file is checked on a handle that opens nothing. */
static int reopen_regular(int handle)
{
	struct stat status;
	char path[64];

	if (handle < 0 || fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOEXEC;
	snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
	int fd = open(path, READ_FLAGS);
	return fd < 0 ? -errno : fd;
}

int open_regular(int directory, const char *path)
{
	AUTO_CLOSE int handle = openat(directory, path, O_PATH | O_CLOEXEC);
	int fd = reopen_regular(handle);

	if (handle < 0 || fd != -ENOENT)
		return fd;
	/* /proc is not mounted. */
	fd = openat(directory, path, READ_FLAGS);
	return fd < 0 ? -errno : fd;
}

int open_regular_in_root(int root, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	AUTO_CLOSE int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);

	return reopen_regular(handle);
}

bool file_changed(int fd, const struct stat *then)
{
	struct stat now;

	return fstat(fd, &now) || now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}
