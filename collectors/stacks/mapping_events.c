/* Reads the side-band records of a dummy perf event on each CPU. */
#include "collectors/stacks/mapping_events.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#define ALL_BUFFERS_BYTES (16 << 20)
#define MAX_BUFFER_BYTES (1 << 20)
#define MIN_BUFFER_BYTES (32 << 10)
#define HOTPLUG_CHECK_NS NS_PER_SECOND

struct cpu_buffer {
	int fd;
	struct perf_event_mmap_page *page; /* NULL while the CPU is offline */
	size_t size;			   /* of the whole mapping */
	uint64_t complete_until;	   /* no event before this time is missing */
};

struct mapping_events {
	struct cpu_buffer *cpus;
	unsigned cpu_count;
	size_t buffer_bytes;
	uint64_t checked_at;
	VEC(struct mapping_event) batch;
};

/* Each record also ends in its time. */
union record_bytes {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PATH_MAX + 2 * sizeof(uint64_t)];
	} map;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent, tid;
	} task;
	struct {
		struct perf_event_header header;
		uint64_t id, count;
	} lost;
};

static int open_cpu(struct mapping_events *events, unsigned cpu)
{
	/*
	 * Asking for build-ids in place of inodes would spoil other tools' recordings: the kernel then flags their
	 * records as holding one too. For the same reason that flag is ignored here.
	 */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attributes,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	/* Without CAP_IPC_LOCK there is an allowance of locked memory. */
	for (size_t bytes = events->buffer_bytes; bytes >= MIN_BUFFER_BYTES; bytes /= 2) {
		size_t size = bytes + (size_t)getpagesize();
		void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page != MAP_FAILED) {
			events->cpus[cpu] = (struct cpu_buffer){fd, page, size, .complete_until = monotonic_ns()};
			return 0;
		}
	}
	close(fd);
	return -ENOMEM;
}

static void close_cpu(struct cpu_buffer *buffer)
{
	if (!buffer->page)
		return;
	munmap(TAKE(buffer->page), buffer->size);
	close(buffer->fd);
}

/* The highest possible CPU number ends the list. sysconf counts CPUs, which is too few if their numbers have gaps. */
static unsigned count_cpus(void)
{
	AUTO_FCLOSE FILE *file = fopen("/sys/devices/system/cpu/possible", "re");
	unsigned last = (unsigned)sysconf(_SC_NPROCESSORS_CONF) - 1;

	while (file && fscanf(file, "%u%*[,-]", &last) == 1)
		continue;
	return last + 1;
}

int mapping_events_open(struct mapping_events **out, struct error *err)
{
	struct mapping_events *events = xcalloc(1, sizeof *events);
	size_t online = (size_t)sysconf(_SC_NPROCESSORS_ONLN);

	events->cpu_count = count_cpus();
	events->cpus = xcalloc(events->cpu_count, sizeof *events->cpus);
	events->checked_at = monotonic_ns();
	events->buffer_bytes = MAX_BUFFER_BYTES;
	while (events->buffer_bytes > MIN_BUFFER_BYTES && events->buffer_bytes * online > ALL_BUFFERS_BYTES)
		events->buffer_bytes /= 2;

	for (unsigned cpu = 0; cpu < events->cpu_count; cpu++) {
		int result = open_cpu(events, cpu);
		if (result == 0 || result == -ENODEV)
			continue;
		mapping_events_free(events);
		error_system(err, -result, "cannot follow memory mappings on CPU %u", cpu);
		return error_remedy(err, result, "%s",
				    result == -ENOMEM ? "run it with sudo, or raise 'ulimit -l'"
						      : "run it with sudo; 'txprof doctor' checks everything else");
	}
	*out = events;
	return 0;
}

static void copy_out(const struct perf_event_mmap_page *page, uint64_t position, void *bytes, size_t size)
{
	const char *data = (const char *)page + page->data_offset;
	size_t at = position & (page->data_size - 1), first = size < page->data_size - at ? size : page->data_size - at;

	memcpy(bytes, data + at, first);
	memcpy((char *)bytes + first, data, size - first);
}

static void take_record(struct mapping_events *events, const union record_bytes *record, uint64_t time)
{
	struct mapping_event event = {.pid = record->task.pid, .time = time};
	uint32_t type = record->header.type;

	/* A process outside our pid namespace is 0. */
	if ((int32_t)event.pid <= 0)
		return;
	if (type == PERF_RECORD_MMAP2) {
		event.kind = EVENT_MAP;
		event.mapping = (struct mapping_report){
			.start = record->map.start,
			.end = record->map.start + record->map.size,
			.offset = record->map.offset,
			.file = {makedev(record->map.major, record->map.minor), record->map.inode,
				 record->map.generation},
			.path = xstrndup(record->map.path, PATH_MAX),
		};
	} else if (type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		event.kind = EVENT_EXEC;
	} else if ((type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) && record->task.pid == record->task.tid) {
		event.kind = type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
		event.parent = record->task.parent;
	} else {
		return;
	}
	*vec_add(&events->batch) = event;
}

static void note_gap(struct mapping_batch *batch, uint64_t from)
{
	if (from < batch->gap_from)
		batch->gap_from = from;
}

/*
 * Events after `now` stay in the buffer. One of them may follow from an event on a CPU that was read a moment too early
 * to show it, as a child's exec follows its fork.
 */
static void read_cpu(struct mapping_events *events, struct cpu_buffer *buffer, uint64_t now,
		     struct mapping_batch *batch)
{
	struct perf_event_mmap_page *page = buffer->page;
	uint64_t first = page->data_tail, tail = first, head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	union record_bytes record;

	for (uint64_t time; tail < head; tail += record.header.size) {
		copy_out(page, tail, &record.header, sizeof record.header);
		copy_out(page, tail + record.header.size - sizeof time, &time, sizeof time);
		if (time > now)
			break;
		copy_out(page, tail, &record, record.header.size < sizeof record ? record.header.size : sizeof record);
		if (record.header.type == PERF_RECORD_LOST)
			batch->lost += record.lost.count;
		else
			take_record(events, &record, time);
		if (tail - first + 2 * sizeof record <= page->data_size)
			buffer->complete_until = time;
	}
	if (tail != first)
		__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
	/* A buffer that came within a record of full may have refused one, and would not say so until later. */
	if (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) - first + 2 * sizeof record > page->data_size)
		note_gap(batch, buffer->complete_until);
	buffer->complete_until = now;
}

/* An event stops for good when its CPU goes offline, even if the CPU is back by now. Its clock stops with it. */
static void follow_hotplug(struct mapping_events *events, uint64_t now, struct mapping_batch *batch)
{
	for (unsigned cpu = 0; cpu < events->cpu_count; cpu++) {
		struct cpu_buffer *buffer = &events->cpus[cpu];
		struct {
			uint64_t count, enabled_ns;
		} first, second;

		if (buffer->page && read(buffer->fd, &first, sizeof first) > 0 &&
		    read(buffer->fd, &second, sizeof second) > 0 && first.enabled_ns != second.enabled_ns)
			continue;
		close_cpu(buffer);
		if (open_cpu(events, cpu) == 0)
			note_gap(batch, events->checked_at);
	}
	events->checked_at = now;
}

static int compare_times(const void *left, const void *right)
{
	return COMPARE(((const struct mapping_event *)left)->time, ((const struct mapping_event *)right)->time);
}

static void clear_batch(struct mapping_events *events)
{
	vec_for_each (event, &events->batch)
		free(event->mapping.path);
	events->batch.count = 0;
}

struct mapping_batch mapping_events_read(struct mapping_events *events, uint64_t now)
{
	struct mapping_batch batch = {.gap_from = UINT64_MAX};

	clear_batch(events);
	for (unsigned cpu = 0; cpu < events->cpu_count; cpu++)
		if (events->cpus[cpu].page)
			read_cpu(events, &events->cpus[cpu], now, &batch);
	if (now >= events->checked_at + HOTPLUG_CHECK_NS)
		follow_hotplug(events, now, &batch);
	sort_items(events->batch.items, events->batch.count, sizeof *events->batch.items, compare_times);
	batch.events = events->batch.items;
	batch.count = events->batch.count;
	return batch;
}

void mapping_events_free(struct mapping_events *events)
{
	if (!events)
		return;
	for (unsigned cpu = 0; cpu < events->cpu_count; cpu++)
		close_cpu(&events->cpus[cpu]);
	clear_batch(events);
	free(events->batch.items);
	free(events->cpus);
	free(events);
}
