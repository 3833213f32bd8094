/* Defines uprobe events in tracefs, opens them through perf, and sees that they go when the collector does. */
#include "collectors/probes/trace_events.h"

#include "formats/base/clock.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SWEEP_TRIES 600
#define SWEEP_PAUSE_NS (50 * NS_PER_MS)

struct trace_events {
	int root, definitions;
	int lifeline; /* the sweeper acts when this closes */
	pid_t sweeper;
	char group[48];
};

static int open_tracefs(void)
{
	AUTO_CLOSE int context = -1;

	if (access("/sys/kernel/tracing/uprobe_events", W_OK) == 0)
		return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	context = fsopen("tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

/* Runs in a fork of a threaded process, so it keeps to plain system calls. */
__attribute__((noreturn)) static void sweep(int lifeline, int definitions, const char *command)
{
	const struct timespec pause = {.tv_nsec = SWEEP_PAUSE_NS};
	sigset_t signals;
	char nothing;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	setsid();
	if (dup2(lifeline, STDIN_FILENO) < 0 || dup2(definitions, STDOUT_FILENO) < 0)
		_exit(1);
	close_range(STDERR_FILENO, ~0U, 0);
	while (read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR)
		;
	/* A collector that was killed may still be closing its events. */
	for (int i = 0; i < SWEEP_TRIES && write(STDOUT_FILENO, command, strlen(command)) < 0 && errno == EBUSY; i++)
		nanosleep(&pause, NULL);
	_exit(0);
}

/* Probes leave a process with their last descriptor, but a definition stays, and pins its file, until it is removed. */
static int start_sweeper(struct trace_events *events, struct error *err)
{
	AUTO_FREE char *command = xasprintf("-:%s/\n", events->group);
	AUTO_CLOSE int far_end = -1;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_system(err, errno, "cannot make a pipe");
	far_end = ends[0];
	events->lifeline = ends[1];
	events->sweeper = fork();
	if (events->sweeper == 0)
		sweep(far_end, events->definitions, command);
	return events->sweeper < 0 ? error_system(err, errno, "cannot start the process that removes probes") : 0;
}

int trace_events_open(struct trace_events **out, struct error *err)
{
	AUTO(trace_events) events = xcalloc(1, sizeof *events);
	int result;

	events->lifeline = -1;
	events->root = open_tracefs();
	events->definitions = events->root < 0 ? -1 : openat(events->root, "uprobe_events", O_WRONLY | O_CLOEXEC);
	if (events->definitions < 0)
		return error_remedy(err, error_system(err, errno, "cannot open uprobe_events in tracefs"),
				    "this kernel places probes through tracefs: run as root, outside a container");
	snprintf(events->group, sizeof events->group, "txprof_%d_%" PRIx64, getpid(), monotonic_ns());
	result = start_sweeper(events, err);
	if (result == 0)
		*out = TAKE(events);
	return result;
}

static int define(const struct trace_events *events, struct uprobe_places *places, struct error *err)
{
	AUTO_FREE char *id_path = xasprintf("events/%s/file_%" PRIx64 "/id", events->group, places->cookie);
	AUTO_CLOSE int id_file = -1;
	char id[32] = "";

	for (size_t i = 0; i < places->count; i++)
		if (dprintf(events->definitions,
			    "p:%s/file_%" PRIx64 " /proc/self/fd/%d:0x%" PRIx64 "(0x%" PRIx64 ")\n", events->group,
			    places->cookie, places->file, places->offsets[i], places->semaphore_offsets[i]) < 0)
			return error_system(err, errno, "tracefs refused the probe at offset 0x%" PRIx64,
					    places->offsets[i]);
	id_file = openat(events->root, id_path, O_RDONLY | O_CLOEXEC);
	if (id_file < 0 || read(id_file, id, sizeof id - 1) < 0)
		return error_system(err, errno, "cannot read %s in tracefs", id_path);
	places->event = strtoull(id, NULL, 10);
	return 0;
}

static int open_event(uint64_t id, uint32_t pid)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT, .size = sizeof attributes, .config = id};
	bool everywhere = pid == EVERY_PROCESS;

	/* The program runs on every CPU and thread, whichever the event names. Its pid only says where probes go. */
	return (int)syscall(SYS_perf_event_open, &attributes, everywhere ? -1 : (int)pid, everywhere ? 0 : -1, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

int trace_events_attach(struct trace_events *events, int program, struct uprobe_places *places, uint32_t pid,
			struct error *err)
{
	const struct bpf_link_create_opts options = {.sz = sizeof options, .perf_event.bpf_cookie = places->cookie};
	int result = places->event ? 0 : define(events, places, err);
	int event;

	if (result < 0)
		return result;
	event = open_event(places->event, pid);
	if (event < 0)
		return error_system(err, errno, "the kernel refused the probes");
	if (places->anchor)
		return event;
	/* The program belongs to the definition, so one link serves all. It keeps the first process's event open. */
	result = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	if (result < 0) {
		close(event);
		return error_system(err, -result, "cannot attach the program to the probes");
	}
	places->anchor = result;
	return event;
}

void trace_events_free(struct trace_events *events)
{
	if (!events)
		return;
	cleanup_close(&events->lifeline);
	if (events->sweeper > 0)
		waitpid(events->sweeper, NULL, 0);
	cleanup_close(&events->definitions);
	cleanup_close(&events->root);
	free(events);
}
