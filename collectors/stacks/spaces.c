/* Keeps the address spaces of all processes, since any may come to be selected. */
#include "collectors/stacks/spaces.h"

#include "collectors/stacks/attachments.h"
#include "formats/base/clock.h"

#include <string.h>

#define SWEEP_NS (250 * NS_PER_MS)
#define FULL_SWEEP_NS (10 * NS_PER_SECOND) /* also finds the processes whose exit was lost */

struct process {
	struct space *latest;
	bool leaving;	  /* its main thread has exited */
	uint64_t gone_at; /* when it was found gone; 0 until then */
};

static void mapped_release(struct mapped *what)
{
	if (--what->references)
		return;
	module_release(what->module);
	free(what);
}

static void keep(struct mappings *mappings, struct mapping mapping)
{
	mapping.what->references++;
	*vec_add(mappings) = mapping;
}

static void mappings_clear(struct mappings *mappings)
{
	vec_for_each (mapping, mappings)
		mapped_release(mapping->what);
	free(mappings->items);
	*mappings = (struct mappings){0};
}

/* Frees the earlier ones too. */
static void space_free(struct space *space)
{
	while (space) {
		struct space *earlier = space->earlier;
		mappings_clear(&space->current);
		mappings_clear(&space->replaced);
		module_release(space->jit);
		attachment_free(space->attachment);
		free(space);
		space = earlier;
	}
}

/* The index of the first mapping that ends after `address`. */
static size_t first_after(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (mappings->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address)
{
	size_t index = first_after(mappings, address);

	return index < mappings->count && mappings->items[index].start <= address ? &mappings->items[index] : NULL;
}

static struct mapping clipped(struct mapping mapping, uint64_t start, uint64_t end)
{
	if (start > mapping.start) {
		mapping.offset += start - mapping.start;
		mapping.start = start;
	}
	if (end < mapping.end)
		mapping.end = end;
	return mapping;
}

static void retire(struct space *space, struct mapping mapping, uint64_t time)
{
	mapping.until = time;
	keep(&space->replaced, mapping);
	if (time > space->last_replaced)
		space->last_replaced = time;
}

/* Puts `added` in place of whatever it overlaps. */
static void insert(struct space *space, struct mapping added)
{
	struct mappings *current = &space->current;
	size_t first = first_after(current, added.start), last = first, count = 0;
	struct mapping pieces[3];

	while (last < current->count && current->items[last].start < added.end)
		retire(space, clipped(current->items[last++], added.start, added.end), added.from);
	if (first < last && current->items[first].start < added.start)
		pieces[count++] = clipped(current->items[first], 0, added.start);
	pieces[count++] = added;
	if (first < last && current->items[last - 1].end > added.end)
		pieces[count++] = clipped(current->items[last - 1], added.end, UINT64_MAX);

	for (size_t i = 0; i < count; i++)
		pieces[i].what->references++;
	for (size_t i = first; i < last; i++)
		mapped_release(current->items[i].what);
	size_t after = current->count - last;
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) /* makes room */
		vec_add(current);
	memmove(current->items + first + count, current->items + last, after * sizeof *pieces);
	memcpy(current->items + first, pieces, count * sizeof *pieces);
	current->count = first + count + after;
	space->unopened = true;
}

static struct mapping mapping_new(const struct mapping_report *report, uint64_t time)
{
	size_t size = strlen(report->path) + 1;
	struct mapped *what = xcalloc(1, sizeof *what + size);

	what->file = report->file;
	what->time = time;
	memcpy(what->path, report->path, size);
	return (struct mapping){report->start, report->end, report->offset, time, UINT64_MAX, what};
}

/* Devices are not compared: on overlayfs and btrfs, events and /proc differ on them. */
static bool same_code(const struct mapping *known, const struct mapping_report *report)
{
	if (!known || !same_inode(known->what->file.inode, report->file.inode))
		return false;
	if (!report->file.inode)
		return is_vdso(known->what->path) == is_vdso(report->path);
	return known->start - known->offset == report->start - report->offset;
}

static void add_mapping(struct space *space, const struct mapping_event *event)
{
	const struct mapping *known = mapping_at(&space->current, event->mapping.start);

	/* A JIT compiler that keeps switching its code between writable and executable reports it each time. */
	if (!event->mapping.file.inode && same_code(known, &event->mapping) && known->end >= event->mapping.end)
		return;
	insert(space, mapping_new(&event->mapping, event->time));
}

static struct process *process_of(struct spaces *spaces, uint32_t pid)
{
	return map_get(&spaces->processes, &pid, sizeof pid, sizeof(struct process), NULL);
}

static struct space *begin_space(struct spaces *spaces, uint32_t pid, uint64_t time)
{
	struct process *process = process_of(spaces, pid);
	struct space *space = xcalloc(1, sizeof *space);

	*space = (struct space){.pid = pid, .began = time, .earlier = process->latest};
	*process = (struct process){.latest = space};
	return space;
}

struct space *spaces_latest(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = map_find(&spaces->processes, &pid, sizeof pid);

	return process ? process->latest : NULL;
}

struct space *spaces_get(struct spaces *spaces, uint32_t pid, uint64_t time)
{
	struct space *space = spaces_latest(spaces, pid) ?: begin_space(spaces, pid, 0);

	for (; space->began > time; space = space->earlier) {
		if (!space->earlier) {
			space->earlier = xcalloc(1, sizeof *space);
			space->earlier->pid = pid;
		}
	}
	return space;
}

static struct space *apply_fork(struct spaces *spaces, const struct mapping_event *event)
{
	const struct space *parent = spaces_latest(spaces, event->parent);
	struct space *child = begin_space(spaces, event->pid, event->time);

	child->parent = event->parent;
	child->doubtful_from = parent ? parent->doubtful_from : 0;
	child->unopened = true;
	for (size_t i = 0; parent && i < parent->current.count; i++)
		keep(&child->current, parent->current.items[i]);
	return child;
}

struct space *spaces_apply(struct spaces *spaces, const struct mapping_event *event)
{
	struct space *space;

	switch (event->kind) {
	case EVENT_MAP:
		space = spaces_get(spaces, event->pid, UINT64_MAX);
		add_mapping(space, event);
		return space;
	case EVENT_EXEC:
		space = begin_space(spaces, event->pid, event->time);
		space->parent = space->earlier ? space->earlier->parent : 0;
		space->doubtful_from = UINT64_MAX;
		space->execed = true;
		return space;
	case EVENT_FORK:
		return apply_fork(spaces, event);
	case EVENT_EXIT:
		if (spaces_latest(spaces, event->pid))
			process_of(spaces, event->pid)->leaving = true;
		break;
	}
	return NULL;
}

void spaces_note_gap(struct spaces *spaces, uint64_t from, uint64_t until)
{
	spaces->gap_until = until;
	map_for_each (struct process, process, &spaces->processes) {
		for (struct space *space = process->latest; space; space = space->earlier) {
			if (from < space->doubtful_from)
				space->doubtful_from = from;
			space->read_at = 0;
		}
	}
}

/* What is the same before and after a gap held all through it. Of what differs, nothing is known during the gap. */
void spaces_correct(struct spaces *spaces, struct space *space, const struct mapping_reports *reports, uint64_t read_at)
{
	struct mappings known = space->current;
	bool after_gap = space->doubtful_from && space->doubtful_from != UINT64_MAX;

	space->current = (struct mappings){0};
	for (size_t i = 0; i < reports->count; i++) {
		const struct mapping_report *report = &reports->items[i];
		const struct mapping *same = mapping_at(&known, report->start);
		struct mapping found;

		if (same_code(same, report)) {
			found = (struct mapping){report->start, report->end, report->offset,
						 same->from,	UINT64_MAX,  same->what};
		} else {
			found = mapping_new(report, read_at);
			found.from = spaces->gap_until;
		}
		insert(space, found);
	}
	vec_for_each (mapping, &known) {
		if (mapping->from >= read_at)
			insert(space, *mapping);
		else
			retire(space, *mapping, after_gap ? space->doubtful_from : read_at);
	}
	mappings_clear(&known);
	space->doubtful_from = UINT64_MAX;
	space->read_count = space->current.count;
}

const struct mapping *space_find(const struct space *space, uint64_t address, uint64_t time)
{
	for (size_t i = 0; time < space->last_replaced && i < space->replaced.count; i++) {
		const struct mapping *old = &space->replaced.items[i];
		if (old->start <= address && address < old->end && old->from <= time && time < old->until &&
		    time < space->doubtful_from)
			return old;
	}

	/* With no gap, but no beginning either, what events have told is right as far as it goes. */
	const struct mapping *mapping = mapping_at(&space->current, address);
	if (!mapping || mapping->from > time || (time >= space->doubtful_from && space->doubtful_from))
		return NULL;
	return mapping;
}

static void settle_space(struct space *space, uint64_t time)
{
	size_t kept = 0;

	vec_for_each (old, &space->replaced) {
		if (old->until < time)
			mapped_release(old->what);
		else
			space->replaced.items[kept++] = *old;
	}
	space->replaced.count = kept;
	while (space->earlier && space->began >= time)
		space = space->earlier;
	space_free(TAKE(space->earlier));
}

void spaces_settle(struct spaces *spaces, uint64_t time, uint64_t now, bool (*exists)(uint32_t pid))
{
	bool full = now >= spaces->fully_swept_at + FULL_SWEEP_NS;

	if (now < spaces->swept_at + SWEEP_NS)
		return;
	spaces->swept_at = now;
	if (full)
		spaces->fully_swept_at = now;
	/* An execve in progress still has the registers of the space before, so that is kept a little longer. */
	time = time > SWEEP_NS ? time - SWEEP_NS : 0;
	map_for_each (struct process, process, &spaces->processes) {
		if (process->gone_at && process->gone_at < time) {
			space_free(process->latest);
			map_remove(&spaces->processes, process);
			continue;
		}
		settle_space(process->latest, time);
		if (!process->gone_at && (full || process->leaving) && !exists(process->latest->pid))
			process->gone_at = now;
	}
}

void spaces_clear(struct spaces *spaces)
{
	map_for_each (struct process, process, &spaces->processes)
		space_free(process->latest);
	map_clear(&spaces->processes);
}
