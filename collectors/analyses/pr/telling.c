/* Writes a space to the tape: all of it once in each volume, and then what changes. */
#include "collectors/analyses/pr/space.h"

struct telling {
	struct tape_writer *tape;
	uint64_t time, serial;
	unsigned volume;
	bool everything;
};

static void tell_placement(const struct telling *telling, struct pr_placement *placement)
{
	struct pr_layout *layout = placement->layout;

	if (layout->told_volume != telling->volume)
		vec_for_each (symbol, &layout->symbols)
			tape_write(telling->tape, RECORD_PR_SYMBOL,
				   &(struct record_pr_symbol){telling->time, layout->number, layout->module,
							      symbol->name, symbol->displacement, symbol->size});
	if (telling->everything || !placement->told)
		tape_write(
			telling->tape, RECORD_PR_PLACEMENT,
			&(struct record_pr_placement){telling->time, telling->serial, layout->number, placement->bias});
	layout->told_volume = telling->volume;
	placement->told = true;
}

static void tell_regions(const struct telling *telling, const pr_regions *regions)
{
	bool changed = telling->everything;

	vec_for_each (region, regions)
		changed |= !region->told;
	for (size_t i = 0; changed && i < regions->count; i++) {
		struct pr_region *region = &regions->items[i];

		tape_write(telling->tape, RECORD_PR_REGION,
			   &(struct record_pr_region){telling->time, telling->serial, i, region->span.start,
						      region->span.end - region->span.start, region->mapping});
		region->told = true;
	}
}

static void tell_pages(void *argument, struct record_pr_pages *record)
{
	const struct telling *telling = argument;

	record->time = telling->time;
	record->space = telling->serial;
	tape_write(telling->tape, RECORD_PR_PAGES, record);
}

static void tell_watches(const struct telling *telling, struct pr_watchpoints *points)
{
	pr_watchpoints_account(points, telling->time);
	vec_for_each (watched, &points->watched) {
		const struct pr_symbol *symbol = watched->symbol;

		if (telling->everything || watched->untold)
			tape_write(telling->tape, RECORD_PR_WATCH,
				   &(struct record_pr_watch){telling->time, telling->serial, watched->layout->number,
							     symbol->displacement, symbol->size,
							     (uint64_t)(watched->byte_ns / (double)symbol->size),
							     watched->hits, watched->unbroken});
		watched->untold = false;
	}
}

void pr_space_tell(struct pr_space *space, uint32_t context)
{
	struct tape_writer *tape = space->shared->collection->tape;
	unsigned volume = tape_writer_status(tape).volume;
	struct telling telling = {tape, space->looked, space->begin.event.serial, volume, volume != space->told_volume};
	uint64_t ended_at = space->ended ? space->end.event.time : 0;

	if (!space->regions.count)
		return;
	vec_for_each (placement, &space->placements)
		tell_placement(&telling, placement);
	tell_regions(&telling, &space->regions);
	pr_pages_tell(&space->pages, &space->regions, telling.everything, tell_pages, &telling);
	tell_watches(&telling, &space->watchpoints);
	tape_write(tape, RECORD_PR_SPACE,
		   &(struct record_pr_space){.time = telling.time,
					     .context = context,
					     .space = telling.serial,
					     .watched_ns = space->looked - space->since,
					     .unobserved_ns = ended_at > space->looked ? ended_at - space->looked : 0,
					     .doubts = space->doubts,
					     .ended = space->ended});
	space->told_volume = volume;
}
