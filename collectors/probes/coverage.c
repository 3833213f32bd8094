/* Keeps the links that hold each file's probes in place. */
#include "collectors/probes/coverage.h"

#include "collectors/probes/mappers.h"
#include "formats/base/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/pidfd.h>

#define CHANGES_TAG 0 /* in the epoll set, where the other tags are pids */
#define FRESH_NS (100 * NS_PER_MS)

struct link {
	struct probed_file *file;
	int descriptor;
};

/* A process that has links of its own. */
struct covered {
	int pidfd;
	VEC(struct link) links;
};

struct coverage {
	struct coverage_parts parts;
	int epoll, changes;
	struct map covered; /* by pid */
	struct mappers mappers;
	uint64_t mappers_read;
};

int coverage_open(const struct coverage_parts *parts, struct coverage **out, struct error *err)
{
	AUTO(coverage) coverage = xcalloc(1, sizeof *coverage);

	coverage->parts = *parts;
	coverage->changes = -1;
	coverage->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (coverage->epoll < 0)
		return error_system(err, errno, "cannot make an epoll set");
	*out = TAKE(coverage);
	return 0;
}

static void watch(const struct coverage *coverage, int descriptor, uint32_t tag)
{
	epoll_ctl(coverage->epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN, {.u32 = tag}});
}

/* Probes belong to an inode and an offset, so new contents under them would be corrupted. */
static int watch_for_changes(struct coverage *coverage, struct probed_file *file, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file->own.file);

	if (coverage->changes < 0) {
		coverage->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
		watch(coverage, coverage->changes, CHANGES_TAG);
	}
	file->change_watch = coverage->changes < 0 ? -1 : inotify_add_watch(coverage->changes, path, IN_MODIFY);
	if (file->change_watch >= 0)
		return 0;
	return error_remedy(err, error_system(err, errno, "cannot watch it for changes"),
			    "raise the limits in /proc/sys/fs/inotify");
}

/* Drops the process's link for `file`, or all of them if that is NULL. */
static void uncover(struct coverage *coverage, struct covered *process, const struct probed_file *file)
{
	size_t kept = 0;

	vec_for_each (link, &process->links) {
		if (file && link->file != file)
			process->links.items[kept++] = *link;
		else
			uprobes_detach(coverage->parts.uprobes, link->descriptor);
	}
	process->links.count = kept;
	if (kept)
		return;
	epoll_ctl(coverage->epoll, EPOLL_CTL_DEL, process->pidfd, NULL);
	close(process->pidfd);
	free(process->links.items);
	map_remove(&coverage->covered, process);
}

/* Never an earlier process that had the same pid. */
static struct covered *find_covered(struct coverage *coverage, uint32_t pid)
{
	struct covered *process = map_find(&coverage->covered, &pid, sizeof pid);

	if (!process || poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, 0) <= 0)
		return process;
	uncover(coverage, process, NULL);
	return NULL;
}

bool coverage_has(const struct coverage *coverage, uint32_t pid, const struct probed_file *file)
{
	const struct covered *process = map_find(&coverage->covered, &pid, sizeof pid);

	for (size_t i = 0; process && i < process->links.count; i++)
		if (process->links.items[i].file == file)
			return true;
	return false;
}

/* Returns 1 if it placed the probes, and 0 if they were there. */
static int cover_process(struct coverage *coverage, struct probed_file *file, uint32_t pid, struct error *err)
{
	struct covered *process = find_covered(coverage, pid);
	int link, pidfd = process ? process->pidfd : pidfd_open((pid_t)pid, 0);

	if (pidfd < 0)
		return error_system(err, errno == EINVAL ? ESRCH : errno, "cannot follow process %u", pid);
	if (coverage_has(coverage, pid, file))
		return 0;
	link = uprobes_attach(coverage->parts.uprobes, coverage->parts.program, &file->own, pid, err);
	if (link < 0) {
		if (!process)
			close(pidfd);
		return link;
	}
	if (!process) {
		process = map_get(&coverage->covered, &pid, sizeof pid, sizeof *process, NULL);
		process->pidfd = pidfd;
		watch(coverage, pidfd, pid);
	}
	*vec_add(&process->links) = (struct link){file, link};
	return 1;
}

/* Reading every process's mappings takes a while, so one reading serves the files that are met together. */
static bool only_selected_map(struct coverage *coverage, const struct probed_file *file, uint32_t selected)
{
	if (monotonic_ns() - coverage->mappers_read > FRESH_NS) {
		mappers_clear(&coverage->mappers);
		coverage->mappers = mappers_read(coverage->parts.reaches);
		coverage->mappers_read = monotonic_ns();
	}
	vec_for_each (mapper, &coverage->mappers)
		if (mapper_has(mapper, file->status.st_ino) && mapper->reach < file->reach && mapper->pid != selected &&
		    mapper->pid != coverage->parts.command_pid)
			return false;
	return true;
}

static int place_first(struct coverage *coverage, struct probed_file *file, const struct need *need, struct error *err)
{
	int result = watch_for_changes(coverage, file, err);

	if (result < 0)
		return result;
	if (!need->expects_more || !only_selected_map(coverage, file, need->pid)) {
		file->placed = PLACED_BY_PROCESS;
		*coverage->parts.forks_need_probes = true;
		return 0;
	}
	result =
		uprobes_attach(coverage->parts.uprobes, coverage->parts.program, &file->everywhere, EVERY_PROCESS, err);
	if (result < 0)
		return result;
	file->everywhere_link = result;
	file->placed = PLACED_EVERYWHERE;
	return 1;
}

static void remark_on_delay(const struct coverage *coverage, const struct probed_file *file, uint64_t since)
{
	remarks_add(
		coverage->parts.remarks, 1,
		"Some processes ran before txprof could probe %s in them, so their first calls of it may be missing.",
		file->name);
	remarks_add(coverage->parts.remarks, 1 + (monotonic_ns() - since) / NS_PER_US,
		    "Those processes went without the probes of %s for this many microseconds in all.", file->name);
}

int coverage_cover(struct coverage *coverage, struct probed_file *file, const struct need *need, struct error *err)
{
	int result = file->placed == PLACED_NOWHERE ? place_first(coverage, file, need, err) : 0;

	if (file->placed == PLACED_BY_PROCESS && need->pid)
		result = cover_process(coverage, file, need->pid, err);
	if (need->since && (result > 0 || result == -ESRCH))
		remark_on_delay(coverage, file, need->since);
	if (result < 0 && result != -ESRCH) {
		AUTO_FREE char *cause = xstrdup(err->cause);

		snprintf(err->cause, sizeof err->cause, "cannot probe %s: %s", file->name, cause);
	}
	return result < 0 ? result : 0;
}

void coverage_settle(struct coverage *coverage, struct probed_file *file, const struct file_key *key,
		     enum probe_reach reach)
{
	uint32_t value = reach;

	if (file && file->placed != PLACED_EVERYWHERE)
		return;
	if (bpf_map_update_elem(coverage->parts.settled_files, key, &value, file ? BPF_NOEXIST : BPF_ANY) == 0 && file)
		*vec_add(&file->settled_keys) = *key;
}

static void unsettle(const struct coverage *coverage, struct probed_file *file)
{
	vec_for_each (key, &file->settled_keys)
		bpf_map_delete_elem(coverage->parts.settled_files, key);
	file->settled_keys.count = 0;
}

static void stop_everywhere(const struct coverage *coverage, struct probed_file *file)
{
	uprobes_detach(coverage->parts.uprobes, file->everywhere_link);
	uprobes_retire(coverage->parts.uprobes, &file->everywhere);
}

/* Each selected process gets probes of its own before the shared ones go, so none of its calls is missed. */
static void narrow(struct coverage *coverage, struct probed_file *file)
{
	struct mappers mappers;
	struct error err;

	file->placed = PLACED_BY_PROCESS;
	*coverage->parts.forks_need_probes = true;
	unsettle(coverage, file);
	mappers = mappers_read(coverage->parts.reaches);
	vec_for_each (mapper, &mappers) {
		bool needs = mapper->reach >= file->reach && mapper_has(mapper, file->status.st_ino);
		int result = needs ? coverage_cover(coverage, file, &(struct need){.pid = mapper->pid}, &err) : 0;

		if (result < 0 && result != -ESRCH)
			remarks_add(coverage->parts.remarks, 1, "%s", err.cause);
	}
	mappers_clear(&mappers);
	stop_everywhere(coverage, file);
}

void coverage_spare(struct coverage *coverage, uint32_t pid, uint64_t cookie)
{
	uint32_t number = (uint32_t)((cookie & ~COOKIE_EVERYWHERE) >> COOKIE_OFFSET_BITS);
	struct probed_file *file = catalog_file(coverage->parts.catalog, number);
	struct covered *process = find_covered(coverage, pid);

	/* COMMAND has its probes before the exec that selects it, and any process may have been selected since. */
	if (!file || (pid && pid == coverage->parts.command_pid) ||
	    reach_of_process(coverage->parts.reaches, pid) >= file->reach)
		return;
	if (file->placed == PLACED_EVERYWHERE)
		narrow(coverage, file);
	else if (process)
		uncover(coverage, process, file);
}

static void withdraw(struct coverage *coverage, struct probed_file *file)
{
	if (file->placed == PLACED_EVERYWHERE)
		stop_everywhere(coverage, file);
	map_for_each (struct covered, process, &coverage->covered)
		uncover(coverage, process, file);
	uprobes_retire(coverage->parts.uprobes, &file->own);
	file->placed = PLACED_NO_MORE;
}

void coverage_drop_changed(struct coverage *coverage)
{
	struct inotify_event change;
	struct probed_file *file;

	while (coverage->changes >= 0 && read(coverage->changes, &change, sizeof change) == sizeof change) {
		for (uint32_t number = 0; (file = catalog_file(coverage->parts.catalog, number)); number++) {
			if (file->change_watch != change.wd || file->placed == PLACED_NO_MORE)
				continue;
			withdraw(coverage, file);
			remarks_add(coverage->parts.remarks, 0, "%s was overwritten, so its probes were removed.",
				    file->name);
		}
	}
}

int coverage_descriptor(const struct coverage *coverage)
{
	return coverage->epoll;
}

void coverage_drop_ended(struct coverage *coverage)
{
	struct epoll_event events[64];
	int count = epoll_wait(coverage->epoll, events, ARRAY_SIZE(events), 0);

	for (int i = 0; i < count; i++)
		find_covered(coverage, events[i].data.u32);
}

void coverage_free(struct coverage *coverage)
{
	struct probed_file *file;

	if (!coverage)
		return;
	for (uint32_t number = 0; (file = catalog_file(coverage->parts.catalog, number)); number++)
		withdraw(coverage, file);
	if (coverage->changes >= 0)
		uprobes_detach(coverage->parts.uprobes, coverage->changes);
	cleanup_close(&coverage->epoll);
	mappers_clear(&coverage->mappers);
	free(coverage);
}
