/* Reads /proc. */
#include "collectors/stacks/proc.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define START_TIME_FIELD 22

int proc_open(uint32_t thread, const char *name, int flags)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/%s", thread, name);

	return open(path, flags | O_CLOEXEC);
}

FILE *proc_open_text(uint32_t thread, const char *name)
{
	int fd = proc_open(thread, name, O_RDONLY);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

/* The last number on the line that begins with `label`. */
static bool read_field(FILE *file, const char *label, long *value)
{
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		if (strncmp(line, label, strlen(label)) == 0 && strchr(line, '\t')) {
			*value = strtol(strrchr(line, '\t'), NULL, 10);
			return true;
		}
	}
	return false;
}

/* A pid descriptor shows its process's number in the namespace that /proc belongs to. */
static uint32_t number_in_proc(uint32_t pid)
{
	char text[64] = "";
	long number;

	if (readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid())
		return pid;

	AUTO_CLOSE int fd = pidfd_open((pid_t)pid, 0);
	snprintf(text, sizeof text, "/proc/self/fdinfo/%d", fd);
	AUTO_FCLOSE FILE *file = fopen(text, "re");
	return read_field(file, "Pid:", &number) && number > 0 ? (uint32_t)number : 0;
}

static bool has_memory(uint32_t thread)
{
	AUTO_CLOSE int executable = proc_open(thread, "exe", O_PATH);

	return executable >= 0 || errno == EACCES; /* its maps may be readable all the same */
}

uint32_t proc_live_thread(uint32_t pid)
{
	uint32_t number = number_in_proc(pid), found = 0;

	if (!number || has_memory(number))
		return number;

	AUTO_FREE char *path = xasprintf("/proc/%u/task", number);
	DIR *threads = opendir(path);
	if (!threads)
		return 0;
	for (const struct dirent *entry; !found && (entry = readdir(threads));) {
		uint32_t thread = (uint32_t)strtoul(entry->d_name, NULL, 10);
		if (thread && thread != number && has_memory(thread))
			found = thread;
	}
	closedir(threads);
	return found;
}

/* The kernel writes a newline in a path as \012. */
static char *read_path(const char *text)
{
	char *path = xstrndup(text, strcspn(text, "\n"));

	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
	return path;
}

struct mapping_reports proc_read_mappings(uint32_t pid)
{
	struct mapping_reports reports = {0};
	AUTO_FCLOSE FILE *file = proc_open_text(proc_live_thread(pid), "maps");
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		struct mapping_report report = {0};
		unsigned major, minor;
		char rights[5];
		int length = 0;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %x:%x %" SCNu64 " %n", &report.start,
			   &report.end, rights, &report.offset, &major, &minor, &report.file.inode, &length) != 7 ||
		    rights[2] != 'x' || (int64_t)report.start < 0)
			continue;
		report.file.device = makedev(major, minor);
		report.path = read_path(line + length);
		*vec_add(&reports) = report;
	}
	return reports;
}

bool proc_read_mapping(uint32_t thread, uint64_t start, uint64_t end, struct mapping_report *report)
{
	AUTO_FREE char *link = xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, thread, start, end);
	char path[PATH_MAX];
	ssize_t length = readlink(link, path, sizeof path);
	struct stat status;

	if (length <= 0 || stat(link, &status))
		return false;
	*report = (struct mapping_report){
		.start = start,
		.end = end,
		.file = {.device = status.st_dev, .inode = status.st_ino},
		.path = xstrndup(path, (size_t)length),
	};
	return true;
}

void mapping_reports_clear(struct mapping_reports *reports)
{
	vec_for_each (report, reports)
		free(report->path);
	free(reports->items);
	*reports = (struct mapping_reports){0};
}

static bool read_start(uint32_t thread, uint64_t *wall_ns)
{
	AUTO_CLOSE int fd = proc_open(thread, "stat", O_RDONLY);
	char text[2048] = "";

	/* The second field is the program's name, which can hold anything. */
	const char *at = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return false;
	uint64_t since_boot = strtoull(at, NULL, 10) * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	*wall_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + since_boot;
	return true;
}

bool proc_read_identity(uint32_t thread, struct proc_identity *identity)
{
	AUTO_FCLOSE FILE *status = proc_open_text(thread, "status");
	long uid, pid;

	if (!read_field(status, "Uid:", &uid) || !read_field(status, "NStgid:", &pid) ||
	    !read_start(thread, &identity->started_wall_ns))
		return false;
	identity->uid = (uid_t)uid;
	identity->own_pid = (uint32_t)pid;
	return true;
}
