/* Opens a perf breakpoint for each watchpoint and thread, and accounts for the time that each byte is covered. */
#include "collectors/analyses/pr/watchpoints.h"

#include "collectors/analyses/pr/target.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>

#define HITS_PER_TURN 16 /* for each watchpoint and thread */

static void account(struct pr_watchpoints *points, struct pr_watchpoint *point, uint64_t time)
{
	if (!point->length || time <= point->since)
		return;

	struct pr_watched *watched = &points->watched.items[point->watched];

	watched->byte_ns += (double)(time - point->since) * (double)point->length * point->threads_share;
	watched->needs_writing = true;
	point->since = time;
}

static void release(struct pr_watchpoint *point)
{
	vec_for_each (event, &point->events)
		close(*event);
	free(point->events.items);
	*point = (struct pr_watchpoint){0};
}

static void end_turn(struct pr_watchpoints *points, struct pr_watchpoint *point, uint64_t time)
{
	account(points, point, time);
	if (point->length)
		points->watched.items[point->watched].unbroken = false;
	release(point);
}

void pr_watchpoints_add(struct pr_watchpoints *points, const struct pr_layout *layout, uint64_t bias)
{
	vec_for_each (symbol, &layout->symbols) {
		uint64_t address = bias + symbol->displacement;

		*vec_add(&points->watched) = (struct pr_watched){
			.layout = layout, .symbol = symbol, .address = address, .needs_writing = true};
		for (uint64_t done = 0; done < symbol->size && points->pieces <= PR_WATCHPOINTS; points->pieces++)
			done += pr_watchpoint_length(address + done, symbol->size - done);
	}
}

/* Returns the descriptor, or a negative errno. */
static int open_watchpoint(const struct pr_watchpoint *point, uint32_t tid, int program)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof attributes,
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = point->address,
		.bp_len = point->length,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
		.disabled = 1,
		.inherit = point->lasting,
		.inherit_thread = point->lasting,
		.remove_on_exec = 1,
	};
	int event = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	/* The kernel has no limit of hits for an event that is inherited. */
	if (event >= 0 && !ioctl(event, PERF_EVENT_IOC_SET_BPF, program) &&
	    !(point->lasting ? ioctl(event, PERF_EVENT_IOC_ENABLE, 0)
			     : ioctl(event, PERF_EVENT_IOC_REFRESH, HITS_PER_TURN)))
		return event;

	int failure = -errno;

	cleanup_close(&event);
	return failure;
}

static int arm(struct pr_watchpoints *points, struct pr_watchpoint *point, const pr_threads *threads, size_t most,
	       int program)
{
	size_t gone = 0;
	int failure = 0;

	for (size_t i = 0; i < MIN(threads->count, most); i++) {
		int event =
			open_watchpoint(point, threads->items[(points->turns * most + i) % threads->count], program);

		if (event >= 0)
			*vec_add(&point->events) = event;
		else if (event == -ESRCH)
			gone++;
		else
			failure = event;
	}
	point->since = monotonic_ns();
	point->threads_share = point->events.count ? (double)point->events.count / (double)(threads->count - gone) : 0;
	return failure;
}

static void take_piece(struct pr_watchpoints *points, struct pr_watchpoint *point, size_t index)
{
	struct pr_watched *watched = &points->watched.items[index];

	point->watched = index;
	point->address = watched->address + watched->next;
	point->length = pr_watchpoint_length(point->address, watched->symbol->size - watched->next);
	watched->next = (watched->next + point->length) % watched->symbol->size;
}

static bool is_covered(const struct pr_watchpoints *points, uint64_t address)
{
	for (const struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++)
		if (address - point->address < point->length)
			return true;
	return false;
}

/* Gives a free watchpoint the next piece of the next symbol, passing over those that are being watched. */
static bool choose_piece(struct pr_watchpoints *points, struct pr_watchpoint *point)
{
	for (size_t tries = 0; tries < PR_WATCHPOINTS * points->watched.count; tries++) {
		struct pr_watchpoint candidate = {0};

		take_piece(points, &candidate, points->next++ % points->watched.count);
		if (!is_covered(points, candidate.address)) {
			*point = candidate;
			return true;
		}
	}
	return false;
}

/* Marks the symbols that lasting watchpoints cover on every thread. One born during the arming may have none. */
static void mark_unbroken(struct pr_watchpoints *points, const pr_threads *before)
{
	pr_threads after = {0};

	pr_target_threads(points->pid, &after);

	bool same = after.count && after.count == before->count &&
		    !memcmp(after.items, before->items, after.count * sizeof *after.items);

	free(after.items);
	vec_for_each (watched, &points->watched) {
		uint64_t covered = 0;

		for (const struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS;
		     point++)
			if (point->lasting && point->threads_share >= 1 &&
			    points->watched.items + point->watched == watched)
				covered += point->length;
		watched->unbroken = same && covered == watched->symbol->size;
	}
}

int pr_watchpoints_turn(struct pr_watchpoints *points, int program, size_t most_threads, bool first)
{
	bool enough = points->pieces <= PR_WATCHPOINTS;
	pr_threads threads = {0};
	int failure = 0;

	if (!points->watched.count)
		return 0;
	pr_target_threads(points->pid, &threads);
	for (struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++)
		if (!point->lasting || !enough)
			end_turn(points, point, monotonic_ns());
	for (struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++) {
		if (point->length || !choose_piece(points, point))
			continue;
		point->lasting = enough && !points->watched.items[point->watched].hits && threads.count <= most_threads;

		int refused = arm(points, point, &threads, most_threads, program);

		failure = refused ? refused : failure;
	}
	if (first)
		mark_unbroken(points, &threads);
	free(threads.items);
	points->turns++;
	return failure;
}

const struct pr_watched *pr_watchpoints_hit(struct pr_watchpoints *points, uint64_t address, uint64_t time)
{
	struct pr_watched *hit = NULL;

	for (struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++)
		if (point->length && point->address == address && time >= point->since &&
		    (point->lasting || ++point->hits == HITS_PER_TURN * point->events.count))
			end_turn(points, point, time);
	vec_for_each (watched, &points->watched) {
		if (address - watched->address < watched->symbol->size) {
			watched->hits++;
			watched->unbroken = false;
			watched->needs_writing = true;
			hit = watched;
		}
	}
	return hit;
}

void pr_watchpoints_account(struct pr_watchpoints *points, uint64_t time)
{
	for (struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++)
		account(points, point, time);
}

void pr_watchpoints_clear(struct pr_watchpoints *points)
{
	for (struct pr_watchpoint *point = points->points; point < points->points + PR_WATCHPOINTS; point++)
		release(point);
	free(TAKE(points->watched.items));
	points->watched.count = points->watched.room = 0;
}
