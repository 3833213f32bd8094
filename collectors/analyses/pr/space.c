/* Places modules, clears and reads the bits, and keeps count of what casts doubt on them. */
#include "collectors/analyses/pr/space.h"

#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>

/* `failure` is a negative errno, or 0. */
static void note(const struct pr_space *space, const char *text, int failure)
{
	AUTO_FREE char *sentence = xasprintf("%s%s%s.", text, failure ? ": " : "", failure ? strerror(-failure) : "");

	collection_note(space->shared->collection, "pr", sentence, 1);
}

void pr_space_init(struct pr_space *space, struct pr_shared *shared, const struct pr_begin *begin)
{
	*space = (struct pr_space){.shared = shared, .begin = *begin, .lock = -1};
	space->since = space->looked = space->interval_since = begin->event.time;
	space->watchpoints.pid = begin->who.pid;
	space->scans = shared->scans;
	shared->watched_any = true;
	vec_for_each (range, &shared->ranges)
		pr_regions_set(&space->regions, *range, PR_PRIVATE_FILE, "");
}

static void begin_last_look(struct pr_space *space)
{
	if (!space->ending)
		pr_pages_begin_pass(&space->pages);
	space->ending = true;
}

void pr_space_take(struct pr_space *space, const struct pr_event *event)
{
	const struct pr_table *table = (const struct pr_table *)event;

	if (event->type == PR_EVENT_END) {
		begin_last_look(space);
		space->end = *(const struct pr_end *)event;
		space->ended = true;
		return;
	}
	if (table->last)
		begin_last_look(space);

	uint64_t ms = event->time > space->since ? howmany(event->time - space->since, NS_PER_MS) : 0;

	pr_pages_absorb(&space->pages, table, MIN(ms, UINT32_MAX));
}

static void place_module(void *context, const struct loaded_module *module)
{
	struct pr_space *space = context;
	struct pr_shared *shared = space->shared;
	bool executable = pr_module_holds(module, space->begin.code);

	space->has_executable |= executable;
	if (!shared->layouts.glob_count && !executable)
		return;

	struct pr_layout *layout = pr_layouts_get(&shared->layouts, module, space->begin.who.pid);

	if (executable && layout->stripped && !layout->noted) {
		AUTO_FREE char *text =
			xasprintf("%s is stripped and has no debug file, so only the globals that it exports are known",
				  layout->module);

		note(space, text, 0);
		layout->noted = true;
	}
	if (!layout->regions.count)
		return;
	vec_for_each (known, &space->placements)
		if (known->layout == layout && known->bias == module->bias)
			return;
	*vec_add(&space->placements) = (struct pr_placement){.layout = layout, .bias = module->bias};
	vec_for_each (region, &layout->regions) {
		struct pr_span span = {region->span.start + module->bias, region->span.end + module->bias};

		pr_regions_set(&space->regions, span, region->backing, region->mapping);
		pr_pages_recycle(&space->pages, span);
	}
	if (shared->collection->options->who)
		pr_watchpoints_add(&space->watchpoints, layout, module->bias);
}

/* Returns whether it found any that are new. */
static bool place_modules(struct pr_space *space, uint64_t time)
{
	const struct pr_shared *shared = space->shared;
	size_t before = space->placements.count;

	if (shared->by_module && (shared->layouts.glob_count || !space->has_executable))
		stacks_modules(shared->collection->stacks, space->begin.who.pid, time, place_module, space);
	return space->placements.count > before;
}

static void label_ranges(struct pr_space *space)
{
	struct pr_shared *shared = space->shared;
	AUTO_FCLOSE FILE *maps = proc_open_text(proc_live_thread(space->begin.who.pid), "maps");

	/* The file shows the space that the process had when it was opened. */
	pr_walker_drain(shared->walker);
	if (maps && !space->ended)
		shared->range_mapped |= pr_regions_label(&space->regions, &shared->ranges, maps);
}

void pr_space_refresh(struct pr_space *space, uint64_t time)
{
	if (place_modules(space, MAX(time, space->begin.event.time)) || !space->started) {
		pr_regions_tables(&space->regions, &space->tables);

		struct pr_plan plan = pr_plan_for(&space->tables);

		if (!pr_walker_plan(space->shared->walker, space->begin.event.serial, &plan))
			space->doubts |= PR_DOUBT_UNMAP;
	}
	if (space->shared->ranges.count)
		label_ranges(space);
}

bool pr_space_look(struct pr_space *space, enum pr_depth depth)
{
	struct pr_request request = {.serial = space->begin.event.serial, .mm = space->begin.mm, .depth = depth};
	uint64_t began = monotonic_ns();

	if (space->ending)
		return false;
	pr_pages_begin_pass(&space->pages);
	/* With nothing to watch we still make one request, to learn whether the space is still there. */
	for (size_t i = 0; i < MAX(space->tables.count, 1); i++) {
		request.span = space->tables.count ? space->tables.items[i] : (struct pr_span){0, PR_PAGE};

		int outcome = pr_walker_look(space->shared->walker, &request);

		if (outcome == PR_GONE && !space->gone_at)
			space->gone_at = began;
		if (outcome != PR_LOOKED || space->ending)
			return false;
	}
	pr_pages_end_pass(&space->pages, &space->tables);
	space->doubts |= request.missed ? PR_DOUBT_UNMAP : 0;
	if (depth != PR_QUICK)
		space->looked = MAX(began, space->since);
	return true;
}

enum clearing {
	NOT_CLEARED,
	CLEARED_RUNS,
	CLEARED_ALL,
};

/* Needs a look of depth PR_SURVEY first. Clearing only the pages that need it spares the rest of the process. */
static enum clearing clear_bits(struct pr_space *space)
{
	uint32_t pid = space->begin.who.pid;
	pr_spans runs = {0};
	bool gently = pr_pages_to_clear(&space->pages, &space->regions, &runs) && pr_target_clear_runs(pid, &runs);
	int result = gently ? 0 : pr_target_clear_all(pid);

	free(runs.items);
	if (result == -EBUSY)
		note(space, "A process relies on its soft-dirty bits, so its Accessed bits were not cleared", 0);
	else if (result && result != -ENOENT && result != -ESRCH)
		note(space, "The Accessed bits of a process could not be cleared", result);
	return gently ? CLEARED_RUNS : result ? NOT_CLEARED : CLEARED_ALL;
}

/*
 * Only the holder of the exclusive lock may clear a process's bits. A run that clears them once then shares the lock.
 * A run with --heat clears them every second, so it keeps the lock.
 */
static void take_lock(struct pr_space *space, bool to_clear)
{
	space->lock = pr_target_open_lock(space->begin.who.pid);
	space->may_clear = to_clear && !flock(space->lock, LOCK_EX | LOCK_NB);
	if (space->lock < 0 || space->may_clear)
		return;
	if (flock(space->lock, LOCK_SH | LOCK_NB))
		space->doubts |= PR_DOUBT_RIVAL;
	if (to_clear)
		note(space, "Another run was watching a process, so its Accessed bits were not cleared", 0);
}

void pr_space_turn(struct pr_space *space, size_t most_threads)
{
	bool from_start = !space->started && space->begin.origin == PR_ADOPTED;
	int refused = pr_watchpoints_turn(&space->watchpoints, pr_walker_hit_program(space->shared->walker),
					  most_threads, from_start);

	if (refused)
		note(space, "A watchpoint was refused", refused);
}

void pr_space_start(struct pr_space *space, size_t most_threads)
{
	struct pr_shared *shared = space->shared;
	bool adopted = space->begin.origin == PR_ADOPTED;

	if (space->regions.count && space->lock < 0)
		take_lock(space, adopted || shared->collection->options->heat);
	if (shared->collection->options->who)
		pr_space_turn(space, most_threads);
	if (adopted) {
		if (!pr_space_look(space, PR_SURVEY))
			return;

		bool cleared = space->may_clear && clear_bits(space) != NOT_CLEARED;

		pr_walker_drain(shared->walker);
		if (space->ending)
			return;
		pr_pages_start(&space->pages, cleared);
		space->since = space->looked = space->interval_since = monotonic_ns();
		if (space->may_clear && !shared->collection->options->heat)
			flock(space->lock, LOCK_SH | LOCK_NB);
	}
	space->started = true;
}

void pr_space_allow_for_reclaim(struct pr_space *space, struct pr_scans scans)
{
	bool file = scans.file != space->scans.file, anonymous = scans.anonymous != space->scans.anonymous;

	if (file || anonymous)
		pr_pages_doubt(&space->pages, file, anonymous);
	space->scans = scans;
}

bool pr_space_end_interval(struct pr_space *space, bool clears, struct record_pr_interval *interval)
{
	if (!space->regions.count)
		return false;
	if (space->lock < 0 && clears)
		take_lock(space, true);
	if (space->lock >= 0 && !space->may_clear)
		return false;

	enum clearing clearing = clears && !space->ending ? clear_bits(space) : CLEARED_RUNS;

	if (clearing == NOT_CLEARED)
		return false;
	space->doubts |= clearing == CLEARED_ALL ? PR_DOUBT_HEAT : 0;
	interval->time = space->looked;
	interval->span_ns = space->looked - space->interval_since;
	interval->accessed = pr_pages_end_interval(&space->pages, &space->regions);
	interval->resident = pr_pages_resident(&space->pages, &space->regions);
	space->interval_since = space->looked;
	return true;
}

void pr_space_note_gaps(const struct pr_space *space)
{
	if (space->shared->by_module && !space->has_executable)
		note(space, "The executable of a process could not be read, so its data was not watched", 0);
}

void pr_space_conclude(struct pr_space *space)
{
	uint64_t flags = space->end.flags;

	if (place_modules(space, space->end.mapped_at) && !(flags & PR_END_EVERYWHERE))
		space->doubts |= PR_DOUBT_END;
	space->doubts |= flags & PR_END_MISSED ? PR_DOUBT_UNMAP : 0;
	space->shared->range_mapped |= !space->shared->by_module && pr_pages_resident(&space->pages, &space->regions);
	if (!(flags & PR_END_COMPLETE)) {
		space->doubts |= PR_DOUBT_END;
		return;
	}
	pr_regions_tables(&space->regions, &space->tables);
	pr_pages_end_pass(&space->pages, &space->tables);
	/* The out-of-memory killer takes a victim's pages before it ends, even those that it had just touched. */
	space->doubts |= space->pages.vanished ? PR_DOUBT_UNMAP : 0;
	space->looked = MAX(space->end.event.time, space->since);
}

void pr_space_clear(struct pr_space *space)
{
	pr_walker_plan(space->shared->walker, space->begin.event.serial, NULL);
	pr_watchpoints_clear(&space->watchpoints);
	pr_pages_clear(&space->pages);
	pr_regions_clear(&space->regions);
	free(space->tables.items);
	free(space->placements.items);
	cleanup_close(&space->lock);
}
