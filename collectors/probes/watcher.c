/* Answers the kernel side's notices by reading a process's mappings and covering each file that has probes. */
#include "collectors/probes/watcher.h"

#include "collectors/probes/behaviours.h"
#include "collectors/probes/launch_files.h"
#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"
#include "formats/base/thread.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

struct watcher {
	struct watcher_setup setup;
	struct coverage *coverage;
	struct ring_buffer *ring;
	VEC(struct notice) notices;
	VEC(struct probed_file *) foreseen; /* named by path, so probed before any process maps them */
	unsigned behaviours;		    /* of the programs that the run begins with */
	bool has_process;
	uint64_t running_since; /* 0 until the thread starts */
	pthread_t thread;
	atomic_bool stopping;
	int stop; /* wakes the thread to see that */
};

/* One look at a process. */
struct visit {
	const struct notice *notice;
	uint32_t thread; /* in /proc */
	struct need need;
	bool headless; /* its main thread has exited */
	bool met_file; /* that the notice is about */
};

static unsigned behaviours_of_process(uint32_t thread)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/exe", thread);
	AUTO(image) image = NULL;
	struct error ignored;

	return image_open(path, &image, &ignored) == 0 ? behaviours_of(image) : 0;
}

/* Whether a thread that proc_live_thread chose is not its process's main one. */
static bool is_headless(uint32_t thread)
{
	AUTO_FREE char *main_thread = xasprintf("\nTgid:\t%u\n", thread);
	AUTO_CLOSE int status = proc_open(thread, "status", O_RDONLY);
	char text[512] = "";

	return status >= 0 && read(status, text, sizeof text - 1) > 0 && !strstr(text, main_thread);
}

/* A failure ends the start if the user asked for probes. Otherwise the run goes on, and the report tells of it. */
static int tolerate(const struct watcher *watcher, int result, const struct error *err)
{
	if (result == 0 || result == -ESRCH)
		return 0;
	if (watcher->setup.insists && !watcher->running_since)
		return result;
	remarks_add(watcher->setup.parts.remarks, 0, "%s", err->cause);
	return 0;
}

static int cover(struct watcher *watcher, struct probed_file *file, struct visit *visit, struct error *err)
{
	struct need need = visit->need;
	int result;

	/* The kernel knows a process by its main thread, so without one only probes that are everywhere reach it. */
	if (file->placed == PLACED_NOWHERE)
		need.expects_more = visit->headless || watcher->setup.open_ended ||
				    watcher->behaviours & BEHAVIOUR_FORKS ||
				    behaviours_of_process(visit->thread) & BEHAVIOUR_FORKS;
	result = coverage_cover(watcher->coverage, file, &need, err);
	if (visit->headless && file->placed == PLACED_BY_PROCESS)
		remarks_add(watcher->setup.parts.remarks, 0,
			    "The probes of %s cannot reach a process whose main thread has exited.", file->name);
	return result;
}

/* map_files leads to deleted files and memfds too, but takes more privilege than a path under the process's root. */
static char *find_mapped(const struct mapping_report *mapping, uint32_t thread, struct stat *status)
{
	AUTO_FREE char *link =
		xasprintf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, thread, mapping->start, mapping->end);
	AUTO_FREE char *rooted = xasprintf("/proc/%u/root%s", thread, mapping->path);

	if (stat(link, status) == 0)
		return TAKE(link);
	return stat(rooted, status) == 0 && same_inode(status->st_ino, mapping->file.inode) ? TAKE(rooted) : NULL;
}

static int visit_mapping(struct watcher *watcher, struct visit *visit, struct mapping_report *mapping,
			 struct error *err)
{
	const struct notice *notice = visit->notice;
	AUTO_FREE char *root = xasprintf("/proc/%u/root", visit->thread);
	struct file_way way = {.path = mapping->path, .root = root};
	AUTO_FREE char *link = find_mapped(mapping, visit->thread, &way.status);
	struct probed_file *file;
	int result;

	if (!link)
		return 0;
	mapping->path[undeleted_length(mapping->path)] = '\0';
	way.link = link;
	result = catalog_find(watcher->setup.parts.catalog, &way, notice->reach, &file, err);
	if (result == -ESRCH)
		return result;
	if (file)
		result = cover(watcher, file, visit, err);
	if (notice->kind == NOTICE_MAPPED && same_inode(notice->key.inode, mapping->file.inode)) {
		coverage_settle(watcher->coverage, file, &notice->key, notice->reach);
		visit->met_file = true;
	}
	return result;
}

static int cover_foreseen(struct watcher *watcher, struct visit *visit, struct error *err)
{
	int result = 0;

	vec_for_each (file, &watcher->foreseen)
		if (result == 0 && (*file)->reach <= visit->notice->reach)
			result = tolerate(watcher, cover(watcher, *file, visit, err), err);
	return result;
}

/* The process let go of the file, or it or the run ended, before its mappings could be read. */
static void remark_on_escape(const struct watcher *watcher, const struct notice *notice)
{
	struct remarks *remarks = watcher->setup.parts.remarks;
	struct probed_file *file;

	if (notice->kind != NOTICE_MAPPED) {
		remarks_add(remarks, 1, "Some processes were too brief, or too late, to be given probes.");
	} else if (!catalog_recall(watcher->setup.parts.catalog, notice->key.inode, &file)) {
		/* Few programs have markers, so a report on many short ones should not say that these might. */
		if (watcher->setup.insists)
			remarks_add(remarks, 1, "Some programs or libraries were gone before they could be searched.");
	} else if (file && file->placed != PLACED_EVERYWHERE && !coverage_has(watcher->coverage, notice->pid, file)) {
		remarks_add(remarks, 1, "Some processes were done with %s before they could be given its probes.",
			    file->name);
	}
}

/* To list all of a process's mappings for each library that it loads would take time by the square of their number. */
static struct mapping_reports read_mappings(const struct notice *notice, uint32_t thread)
{
	const uint64_t end = notice->start + (uint64_t)notice->pages * (uint64_t)getpagesize();
	struct mapping_reports mappings = {0};
	struct mapping_report only;

	if (!notice->start || !proc_read_mapping(thread, notice->start, end, &only))
		return proc_read_mappings(notice->pid);
	*vec_add(&mappings) = only;
	if (same_inode(only.file.inode, notice->key.inode))
		return mappings;
	mapping_reports_clear(&mappings);
	return proc_read_mappings(notice->pid);
}

static int visit_process(struct watcher *watcher, const struct notice *notice, struct error *err)
{
	struct visit visit = {notice, proc_live_thread(notice->pid), .need.pid = notice->pid};
	struct mapping_reports mappings = read_mappings(notice, visit.thread);
	int result = 0;

	visit.headless = is_headless(visit.thread);
	if (watcher->running_since) {
		visit.need.since = notice->time > watcher->running_since ? notice->time : watcher->running_since;
	} else if (mappings.count) {
		watcher->has_process = true;
		if (watcher->setup.probe_specs->functions.count)
			watcher->behaviours |= behaviours_of_process(visit.thread);
		result = cover_foreseen(watcher, &visit, err);
	}
	vec_for_each (mapping, &mappings)
		if (result == 0 && mapping->file.inode)
			result = tolerate(watcher, visit_mapping(watcher, &visit, mapping, err), err);
	if (notice->kind == NOTICE_MAPPED ? !visit.met_file : notice->kind == NOTICE_BEGAN && !mappings.count)
		remark_on_escape(watcher, notice);
	mapping_reports_clear(&mappings);
	return result;
}

static int keep_notice(void *context, void *notice, size_t size)
{
	struct watcher *watcher = context;

	if (size == sizeof(struct notice))
		*vec_add(&watcher->notices) = *(const struct notice *)notice;
	return 0;
}

static int answer_notices(struct watcher *watcher, struct error *err)
{
	int result = 0;

	watcher->notices.count = 0;
	ring_buffer__consume(watcher->ring);
	coverage_drop_changed(watcher->coverage);
	vec_for_each (notice, &watcher->notices) {
		if (notice->kind == NOTICE_STRAY)
			coverage_spare(watcher->coverage, notice->pid, notice->cookie);
		else if (watcher->stopping)
			remark_on_escape(watcher, notice);
		else if (result == 0 && notice->pid)
			result = visit_process(watcher, notice, err);
	}
	return result;
}

/* Plans a file that no process need have mapped yet, and covers COMMAND if there is one. */
static int foresee(struct watcher *watcher, const char *path, struct probed_file **file, struct error *err)
{
	struct file_way way = {.link = path, .path = path};
	struct need need = {
		.pid = watcher->setup.parts.command_pid,
		.expects_more = watcher->setup.open_ended || watcher->behaviours & BEHAVIOUR_FORKS,
	};
	int result = stat(path, &way.status) < 0 ? -ESRCH : 0;

	*file = NULL;
	if (result == 0)
		result = catalog_find(watcher->setup.parts.catalog, &way, REACH_ALL, file, err);
	if (*file && (need.pid || need.expects_more))
		result = coverage_cover(watcher->coverage, *file, &need, err);
	return tolerate(watcher, result, err);
}

static int foresee_all(struct watcher *watcher, struct error *err)
{
	struct launch_files launch = {0};
	struct probed_file *file;
	int result = 0;

	if (watcher->setup.command) {
		launch = launch_files_find(watcher->setup.command);
		watcher->behaviours = launch.behaviours;
		watcher->has_process = true;
	}
	vec_for_each (path, &launch.paths)
		if (result == 0)
			result = foresee(watcher, *path, &file, err);
	launch_files_clear(&launch);
	vec_for_each (probe_spec, &watcher->setup.probe_specs->functions) {
		if (result < 0 || !probe_spec_names_path(probe_spec))
			continue;
		result = foresee(watcher, probe_spec->file, &file, err);
		if (file)
			*vec_add(&watcher->foreseen) = file;
	}
	return result;
}

int watcher_open(const struct watcher_setup *setup, struct watcher **out, struct error *err)
{
	AUTO(watcher) watcher = xcalloc(1, sizeof *watcher);
	int result;

	watcher->setup = *setup;
	watcher->stop = eventfd(0, EFD_CLOEXEC);
	watcher->ring = watcher->stop < 0 ? NULL : ring_buffer__new(setup->notices, keep_notice, watcher, NULL);
	if (!watcher->ring)
		return error_system(err, errno, "cannot open the ring that tells of new processes");
	result = coverage_open(&setup->parts, &watcher->coverage, err);
	if (result == 0)
		result = foresee_all(watcher, err);
	if (result == 0)
		result = answer_notices(watcher, err);
	if (result == 0)
		*out = TAKE(watcher);
	return result;
}

bool watcher_expects_files(const struct watcher *watcher)
{
	return !watcher->has_process || watcher->behaviours & BEHAVIOUR_LOADS;
}

static void *watch(void *context)
{
	struct watcher *watcher = context;
	struct pollfd waits[] = {
		{.fd = watcher->stop, .events = POLLIN},
		{.fd = coverage_descriptor(watcher->coverage), .events = POLLIN},
		{.fd = watcher->setup.notices, .events = POLLIN},
	};
	struct error err;

	/* The last pass takes the notices of processes that have just ended, so that they are remarked on. */
	while (!waits[0].revents) {
		poll(waits, ARRAY_SIZE(waits), -1);
		answer_notices(watcher, &err);
		coverage_drop_ended(watcher->coverage);
	}
	return NULL;
}

int watcher_run(struct watcher *watcher, struct error *err)
{
	watcher->running_since = monotonic_ns();
	int result = thread_start(&watcher->thread, watch, watcher);

	if (result == 0)
		return 0;
	watcher->running_since = 0;
	return error_system(err, result, "cannot start the thread that attaches probes");
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->running_since) {
		watcher->stopping = true;
		eventfd_write(watcher->stop, 1);
		pthread_join(watcher->thread, NULL);
	}
	coverage_free(watcher->coverage);
	ring_buffer__free(watcher->ring);
	cleanup_close(&watcher->stop);
	free(watcher->notices.items);
	free(watcher->foreseen.items);
	free(watcher);
}
