/* EI: runs a timer on each CPU, and writes the stacks that they catch. */
#include "collectors/analyses/ei_schedule.h"
#include "collectors/collection/analysis.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* A stretch at one period lasts this many samples, and no less than this long: each change interrupts every CPU. */
#define STRETCH_SAMPLES 100
#define SHORTEST_STRETCH_NS (200 * NS_PER_MS)
/* The timers are moved this long after they should have fired. */
#define REARM_DELAY_NS (300 * NS_PER_US)

/* Moving a timer stops it for a moment, so only more than this part of its time is put down to throttling. */
#define LEAST_THROTTLED_PART 20

/* What reading a timer gives. It stops counting while the kernel throttles it. */
struct timer_reading {
	uint64_t counted_ns, running_ns;
};

struct ei {
	struct collection *collection;
	int *timers;			/* by CPU; -1 while it is offline */
	struct timer_reading *readings; /* at the last tick */
	int cpus;
	bool enabled;
	uint64_t nominal_ns, period_ns;
	uint64_t turn; /* the window or the stretch */
	uint32_t skew;
	uint64_t rearm_at;
};

static int configure(struct collection *collection, void **state, struct error *err)
{
	struct ei *ei = *state = xcalloc(1, sizeof *ei);

	ei->collection = collection;
	ei->cpus = count_possible_cpus(err);
	if (ei->cpus < 0)
		return ei->cpus;
	ei->timers = xcalloc(ei->cpus, sizeof *ei->timers);
	ei->readings = xcalloc(ei->cpus, sizeof *ei->readings);
	for (int cpu = 0; cpu < ei->cpus; cpu++)
		ei->timers[cpu] = -1;
	ei->period_ns = NS_PER_SECOND / collection->options->rate;
	collection->needs_stacks = true;
	hooks_settings(collection->hooks)->ei = true;
	return 0;
}

static int open_timer(struct ei *ei, int cpu)
{
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = ei->period_ns,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = !ei->enabled,
	};
	int fd = syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	ei->timers[cpu] = fd;
	ei->readings[cpu] = (struct timer_reading){0};
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(hooks_program(ei->collection->hooks, "on_timer")))
		       ? -errno
		       : 0;
}

static int attach(void *state, struct error *err)
{
	struct ei *ei = state;

	for (int cpu = 0; cpu < ei->cpus; cpu++) {
		int result = open_timer(ei, cpu);

		if (result && result != -ENODEV)
			return explain_bpf_failure(err, result == -EACCES ? -EPERM : result,
						   "start a timer on each CPU");
	}
	return 0;
}

static void command_timers(const struct ei *ei, unsigned long request, void *argument)
{
	for (int cpu = 0; cpu < ei->cpus; cpu++)
		if (ei->timers[cpu] >= 0)
			ioctl(ei->timers[cpu], request, argument);
}

/* Aims each timer at the sample of the first window that is still to come. */
static void walk(struct ei *ei, uint64_t now)
{
	const struct controls *controls = hooks_controls(ei->collection->hooks);
	uint64_t window = (now - controls->window_origin) / ei->nominal_ns, due;

	do {
		uint64_t offset_us = walk_offset_us(ei->nominal_ns / NS_PER_US, ei->turn + window);

		due = controls->window_origin + window++ * ei->nominal_ns + offset_us * NS_PER_US;
	} while (due <= now);

	for (int cpu = 0; cpu < ei->cpus; cpu++) {
		uint64_t moment = monotonic_ns(), period = due > moment ? due - moment : 1;

		if (ei->timers[cpu] >= 0)
			ioctl(ei->timers[cpu], PERF_EVENT_IOC_PERIOD, &period);
	}
	ei->rearm_at = due + REARM_DELAY_NS;
}

static void stretch(struct ei *ei, uint64_t now)
{
	uint64_t length = STRETCH_SAMPLES * ei->nominal_ns;

	/* A pair of stretches shares its skew, so that their mean rate is the nominal one. */
	if (ei->turn % 2 == 0)
		ei->skew = arc4random();
	ei->period_ns = drawn_period_ns(ei->nominal_ns, ei->turn++, ei->skew);
	hooks_controls(ei->collection->hooks)->period_ns = ei->period_ns;
	command_timers(ei, PERF_EVENT_IOC_PERIOD, &ei->period_ns);
	ei->rearm_at = now + (length > SHORTEST_STRETCH_NS ? length : SHORTEST_STRETCH_NS);
}

static uint64_t poll_timers(void *state, uint64_t now)
{
	struct ei *ei = state;

	if (ei->enabled && now >= ei->rearm_at)
		(hooks_controls(ei->collection->hooks)->window_ns ? walk : stretch)(ei, monotonic_ns());
	return ei->rearm_at;
}

static void thin(void *state, unsigned factor)
{
	struct ei *ei = state;
	struct controls *controls = hooks_controls(ei->collection->hooks);
	uint64_t rate = ei->collection->options->rate / factor ?: 1;
	uint64_t nominal_ns = NS_PER_SECOND / NS_PER_US / rate * NS_PER_US;

	if (nominal_ns == ei->nominal_ns)
		return;
	ei->nominal_ns = nominal_ns;
	ei->turn = rate <= WALKING_RATE ? arc4random() : 0;
	ei->rearm_at = controls->window_origin = monotonic_ns();
	controls->window_ns = rate <= WALKING_RATE ? nominal_ns : 0;
	poll_timers(ei, ei->rearm_at);
	collection_set(ei->collection, "ei.rate", rate);
}

static int enable(void *state, struct error *err)
{
	struct ei *ei = state;

	(void)err;
	ei->enabled = true;
	thin(ei, 1);
	command_timers(ei, PERF_EVENT_IOC_ENABLE, NULL);
	return 0;
}

static void take_event(void *state, const struct event *event, const struct origin *origin)
{
	struct collection *collection = ((struct ei *)state)->collection;
	const struct sample_event *sample = (const struct sample_event *)event;

	if (event->type != EVENT_SAMPLE || !origin->selected)
		return;
	const struct record_sample record = {
		.time = event->time,
		.context = origin->context,
		.entry = origin->claim->entry,
		.tid = event->who.tid,
		.cpu = sample->cpu,
		.stack = collection_unwind(collection, event, UNWIND_WHOLE),
		.weight_us = (sample->weight_ns + NS_PER_US / 2) / NS_PER_US,
	};
	tape_write(collection->tape, RECORD_SAMPLE, &record);
}

/* Counts what a throttled timer missed, and returns whether it is alive. */
static bool read_timer(struct ei *ei, int cpu)
{
	const struct timer_reading before = ei->readings[cpu];
	struct timer_reading *now = &ei->readings[cpu];

	if (read(ei->timers[cpu], now, sizeof *now) != sizeof *now || now->counted_ns == before.counted_ns)
		return false;

	const uint64_t running_ns = now->running_ns - before.running_ns,
		       counted_ns = now->counted_ns - before.counted_ns;
	if (running_ns > counted_ns + running_ns / LEAST_THROTTLED_PART)
		collection_lose(ei->collection, "ei",
				"samples, at most: the kernel throttled the timer (lower --rate, or raise "
				"kernel.perf_event_max_sample_rate)",
				(running_ns - counted_ns) / ei->nominal_ns);
	return true;
}

/* A timer dies with its CPU, and does not come back with it: one whose count has stopped is replaced. */
static void replace_dead_timers(void *state, uint64_t now)
{
	struct ei *ei = state;

	(void)now;
	for (int cpu = 0; cpu < ei->cpus && ei->enabled; cpu++) {
		if (ei->timers[cpu] >= 0) {
			if (read_timer(ei, cpu))
				continue;
			close(ei->timers[cpu]);
			ei->timers[cpu] = -1;
		}
		if (open_timer(ei, cpu) == 0)
			collection_note(ei->collection, "ei",
					"A CPU came online during the run, and went unsampled for up to two seconds.",
					1);
	}
}

static void disable(void *state)
{
	struct ei *ei = state;

	for (int cpu = 0; cpu < ei->cpus && ei->enabled; cpu++)
		if (ei->timers[cpu] >= 0)
			read_timer(ei, cpu);
	ei->enabled = false;
	command_timers(ei, PERF_EVENT_IOC_DISABLE, NULL);
}

static void free_ei(void *state)
{
	struct ei *ei = state;

	for (int cpu = 0; cpu < ei->cpus; cpu++)
		cleanup_close(&ei->timers[cpu]);
	free(ei->timers);
	free(ei->readings);
	free(ei);
}

const struct analysis ei_analysis = {
	.configure = configure,
	.attach = attach,
	.enable = enable,
	.event = take_event,
	.poll = poll_timers,
	.tick = replace_dead_timers,
	.thin = thin,
	.disable = disable,
	.free = free_ei,
};
