/* Anyone can write to /tmp, and maps outlive their processes, so a file is checked before it is believed. */
#include "collectors/stacks/jit.h"

#include "collectors/stacks/perf_map.h"
#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"
#include "formats/base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define MAX_FILE_BYTES (INT64_C(2) << 30)
#define CLOCK_SLACK_NS (20 * NS_PER_MS) /* files and processes are stamped by the tick */
#define ADDRESS_BITS 47

struct jit {
	struct proc_identity identity;
	char path[32];
	int directory; /* its /tmp, which this keeps within reach after it exits */

	pthread_mutex_t lock; /* of the rest */
	uint64_t looked_at;
	bool has_news;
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
	pthread_mutex_init(&jit->lock, NULL);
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

/* The file's own time is that of its last line, and is behind by up to a tick. */
static struct perf_map_period when_written(const struct stat *status, uint64_t since, bool is_one_line)
{
	const uint64_t stamp = (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
	const uint64_t now = monotonic_ns(), age = clock_ns(CLOCK_REALTIME) - stamp;
	struct timespec tick = {0};

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	const uint64_t latest = age < (uint64_t)tick.tv_nsec ? now : now - age + tick.tv_nsec;
	if (age > now || latest < since)
		return (struct perf_map_period){since, now};
	return (struct perf_map_period){is_one_line && now - age > since ? now - age : since, latest};
}

static void look(struct jit *jit)
{
	const uint64_t since = jit->looked_at;
	struct stat status;
	char bytes[65536];

	jit->looked_at = monotonic_ns();
	AUTO_CLOSE int fd = open_regular_in_root(jit->directory, basename(jit->path));
	if (fd < 0 || fstat(fd, &status) || !is_believable(jit, &status) ||
	    (status.st_size == jit->read_bytes && memcmp(&status.st_mtim, &jit->written, sizeof jit->written) == 0))
		return;
	if (was_rewritten(jit, fd, &status)) {
		jit->read_bytes = 0;
		jit->map.line_length = 0;
	}
	jit->inode = status.st_ino;
	jit->written = status.st_mtim;
	jit->has_news = true;
	while (jit->read_bytes < status.st_size && jit->read_bytes < MAX_FILE_BYTES) {
		const size_t left = status.st_size - jit->read_bytes;
		const ssize_t count = pread(fd, bytes, left < sizeof bytes ? left : sizeof bytes, jit->read_bytes);

		if (count <= 0)
			break;
		const bool is_one_line = (size_t)count == left && !memchr(bytes, '\n', count - 1);
		perf_map_feed(&jit->map, bytes, (size_t)count, when_written(&status, since, is_one_line));
		jit->read_bytes += count;
	}
}

bool jit_refresh(struct jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	look(jit);
	const bool had_news = jit->has_news;
	jit->has_news = false;
	pthread_mutex_unlock(&jit->lock);
	return had_news;
}

bool jit_has_file(struct jit *jit)
{
	pthread_mutex_lock(&jit->lock);
	const bool found = jit->inode;
	pthread_mutex_unlock(&jit->lock);
	return found;
}

uint64_t jit_position(struct jit *jit, uint64_t address, uint64_t time)
{
	if (address >> ADDRESS_BITS)
		return address;
	pthread_mutex_lock(&jit->lock);
	if (time > jit->looked_at)
		look(jit);
	const uint64_t turn = perf_map_turn(&jit->map, address, time);
	pthread_mutex_unlock(&jit->lock);
	return address | turn << ADDRESS_BITS;
}

bool jit_name(struct jit *jit, uint64_t position, struct code_name *name)
{
	const uint64_t turn = position >> ADDRESS_BITS <= PERF_MAP_TURN_IN_DOUBT ? position >> ADDRESS_BITS : 0;

	*name = (struct code_name){.displacement = position - (turn << ADDRESS_BITS)};
	pthread_mutex_lock(&jit->lock);
	const struct perf_map_entry *entry = perf_map_find(&jit->map, name->displacement, turn);
	if (entry) {
		name->function = xstrdup(entry->name);
		name->start = entry->start;
		name->has_start = true;
	}
	pthread_mutex_unlock(&jit->lock);
	return name->function;
}

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	cleanup_close(&jit->directory);
	perf_map_clear(&jit->map);
	free(jit);
}
