/* Anyone can write to /tmp, and maps outlive their processes, so a file is checked before it is believed. */
#include "collectors/stacks/jit.h"

#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"
#include "formats/base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MAX_FILE_BYTES (INT64_C(2) << 30)
#define CLOCK_SLACK_NS (20 * NS_PER_MS) /* files and processes are stamped by the tick */

struct jit {
	struct proc_identity identity;
	char path[32];
	int directory; /* its /tmp, which this keeps within reach after it exits */
	ino_t inode;
	off_t read_bytes;
	struct timespec written;
	struct perf_map map;
};

struct jit *jit_new(uint32_t pid)
{
	uint32_t thread = proc_live_thread(pid);
	struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	AUTO_CLOSE int root = proc_open(thread, "root", O_PATH | O_DIRECTORY);
	struct proc_identity identity;

	if (root < 0 || !proc_read_identity(thread, &identity))
		return NULL;
	struct jit *jit = xcalloc(1, sizeof *jit);
	jit->identity = identity;
	jit->directory = (int)syscall(SYS_openat2, root, "/tmp", &how, sizeof how);
	snprintf(jit->path, sizeof jit->path, "/tmp/perf-%u.map", identity.own_pid);
	return jit;
}

const char *jit_path(const struct jit *jit)
{
	return jit->path;
}

static bool is_believable(const struct jit *jit, const struct stat *status)
{
	uint64_t written = (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;

	return (status->st_uid == jit->identity.uid || status->st_uid == 0) && status->st_nlink == 1 &&
	       written + CLOCK_SLACK_NS >= jit->identity.started_wall_ns;
}

/* node appends, but the JVM writes the whole file anew, which shows in a line end that is no longer there. */
static bool was_rewritten(const struct jit *jit, int fd, const struct stat *status)
{
	char last = '\n';

	if (status->st_ino != jit->inode || status->st_size <= jit->read_bytes)
		return true;
	return jit->read_bytes && !jit->map.line_length &&
	       (pread(fd, &last, 1, jit->read_bytes - 1) != 1 || last != '\n');
}

bool jit_refresh(struct jit *jit)
{
	AUTO_CLOSE int fd = open_regular_in_root(jit->directory, basename(jit->path));
	struct stat status;
	char bytes[65536];

	if (fd < 0 || fstat(fd, &status) || !is_believable(jit, &status) ||
	    (status.st_size == jit->read_bytes && memcmp(&status.st_mtim, &jit->written, sizeof jit->written) == 0))
		return false;
	if (was_rewritten(jit, fd, &status)) {
		jit->read_bytes = 0;
		jit->map.line_length = 0;
	}
	jit->inode = status.st_ino;
	jit->written = status.st_mtim;
	while (jit->read_bytes < status.st_size && jit->read_bytes < MAX_FILE_BYTES) {
		ssize_t count = pread(fd, bytes, sizeof bytes, jit->read_bytes);
		if (count <= 0)
			break;
		perf_map_feed(&jit->map, bytes, (size_t)count);
		jit->read_bytes += count;
	}
	return true;
}

struct perf_map *jit_map(struct jit *jit)
{
	return &jit->map;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	cleanup_close(&jit->directory);
	perf_map_clear(&jit->map);
	free(jit);
}
