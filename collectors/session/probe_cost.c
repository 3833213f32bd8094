/* Samples the kernel's run-time statistics of BPF programs. */
#include "collectors/session/probe_cost.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#define WINDOW_NS (15 * NS_PER_MS)

/* Windows begin at random within this part of each span, so that none keeps step with the target. */
#define LATEST_START_NS (900 * NS_PER_MS)

struct totals {
	uint64_t run_ns, macros;
};

struct probe_meter {
	VEC(struct metered {
		int fd;
		bool on_macros;
	})
	programs;
	int timing; /* the kernel times programs while this is open */
	uint64_t due, opened, windows;
	struct totals at_opening;
	struct probe_reading reading;
};

static struct bpf_prog_info info_of(int fd)
{
	struct bpf_prog_info info = {0};
	uint32_t size = sizeof info;

	bpf_obj_get_info_by_fd(fd, &info, &size);
	return info;
}

/* From the descriptors, so that no analysis can forget to declare a program. */
static void find_programs(struct probe_meter *meter, const struct hooks *hooks)
{
	DIR *folder = opendir("/proc/self/fd");

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char target[32] = "";
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
		    strcmp(target, "anon_inode:bpf-prog") == 0)
			*vec_add(&meter->programs) = (struct metered){fcntl(fd, F_DUPFD_CLOEXEC, 0),
								      hooks_is_on_macros(hooks, info_of(fd).id)};
	}
	closedir(folder);
}

static struct totals read_totals(const struct probe_meter *meter)
{
	struct totals totals = {0};

	/* Each hook on macros runs once in each of them. */
	vec_for_each (program, &meter->programs) {
		const struct bpf_prog_info info = info_of(program->fd);

		if (!program->on_macros)
			totals.run_ns += info.run_time_ns;
		else if (info.run_cnt > totals.macros)
			totals.macros = info.run_cnt;
	}
	return totals;
}

static void open_window(struct probe_meter *meter)
{
	meter->timing = bpf_enable_stats(BPF_STATS_RUN_TIME);
	meter->at_opening = read_totals(meter);
	meter->opened = monotonic_ns();
	meter->due = meter->timing < 0 ? UINT64_MAX : meter->opened + WINDOW_NS;
}

static void plan_window(struct probe_meter *meter)
{
	meter->due = monotonic_ns() + arc4random_uniform(LATEST_START_NS);
}

static void stop_timing(struct probe_meter *meter)
{
	cleanup_close(&meter->timing);
	meter->timing = -1;
}

static void close_window(struct probe_meter *meter)
{
	const double length = (double)(monotonic_ns() - meter->opened);
	const struct totals totals = read_totals(meter);

	meter->reading = (struct probe_reading){(double)(totals.run_ns - meter->at_opening.run_ns) / length,
						(double)(totals.macros - meter->at_opening.macros) / length};
	stop_timing(meter);
	meter->due = UINT64_MAX;
	/* The first window opens at once, for the sake of the shortest runs. A command's exec makes it untypical. */
	if (meter->windows++ == 0)
		plan_window(meter);
}

struct probe_meter *probe_meter_new(const struct hooks *hooks)
{
	struct probe_meter *meter = xcalloc(1, sizeof *meter);

	find_programs(meter, hooks);
	open_window(meter);
	if (meter->timing >= 0)
		return meter;
	probe_meter_free(meter);
	return NULL;
}

bool probe_meter_poll(struct probe_meter *meter, uint64_t now, bool resting)
{
	if (!meter)
		return false;
	if (meter->timing >= 0 && resting) {
		/* It has missed some macros, so the next shift has another. */
		stop_timing(meter);
	} else if (now >= meter->due && !resting) {
		(meter->timing >= 0 ? close_window : open_window)(meter);
	}
	return meter->timing >= 0;
}

struct probe_reading probe_meter_read(struct probe_meter *meter)
{
	if (!meter)
		return (struct probe_reading){0};
	if (!meter->windows && meter->timing >= 0)
		close_window(meter);
	if (meter->due == UINT64_MAX)
		plan_window(meter);
	return meter->reading;
}

void probe_meter_free(struct probe_meter *meter)
{
	if (!meter)
		return;
	vec_for_each (program, &meter->programs)
		cleanup_close(&program->fd);
	free(meter->programs.items);
	cleanup_close(&meter->timing);
	free(meter);
}
