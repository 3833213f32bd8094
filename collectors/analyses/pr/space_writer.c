/* Writes a space to the tape: all of it once in each volume, and then what changes. */
#include "collectors/analyses/pr/space.h"

struct space_writer {
	struct tape_writer *tape;
	uint64_t time, serial;
	unsigned volume;
	bool everything;
};

static void write_placement(const struct space_writer *space_writer, struct pr_placement *placement)
{
	struct pr_layout *layout = placement->layout;

	if (layout->last_volume != space_writer->volume)
		vec_for_each (symbol, &layout->symbols)
			tape_write(space_writer->tape, RECORD_PR_SYMBOL,
				   &(struct record_pr_symbol){space_writer->time, layout->number, layout->module,
							      symbol->name, symbol->displacement, symbol->size});
	if (space_writer->everything || !placement->on_tape)
		tape_write(space_writer->tape, RECORD_PR_PLACEMENT,
			   &(struct record_pr_placement){space_writer->time, space_writer->serial, layout->number,
							 placement->bias});
	layout->last_volume = space_writer->volume;
	placement->on_tape = true;
}

static void write_regions(const struct space_writer *space_writer, const pr_regions *regions)
{
	bool changed = space_writer->everything;

	vec_for_each (region, regions)
		changed |= !region->on_tape;
	for (size_t i = 0; changed && i < regions->count; i++) {
		struct pr_region *region = &regions->items[i];

		tape_write(space_writer->tape, RECORD_PR_REGION,
			   &(struct record_pr_region){space_writer->time, space_writer->serial, i, region->span.start,
						      region->span.end - region->span.start, region->mapping});
		region->on_tape = true;
	}
}

static void write_pages(void *argument, struct record_pr_pages *record)
{
	const struct space_writer *space_writer = argument;

	record->time = space_writer->time;
	record->space = space_writer->serial;
	tape_write(space_writer->tape, RECORD_PR_PAGES, record);
}

static void write_watches(const struct space_writer *space_writer, struct pr_watchpoints *points)
{
	pr_watchpoints_account(points, space_writer->time);
	vec_for_each (watched, &points->watched) {
		const struct pr_symbol *symbol = watched->symbol;

		if (space_writer->everything || watched->needs_writing)
			tape_write(space_writer->tape, RECORD_PR_WATCH,
				   &(struct record_pr_watch){space_writer->time, space_writer->serial,
							     watched->layout->number, symbol->displacement,
							     symbol->size,
							     (uint64_t)(watched->byte_ns / (double)symbol->size),
							     watched->hits, watched->unbroken});
		watched->needs_writing = false;
	}
}

void pr_space_write(struct pr_space *space, uint32_t context)
{
	struct tape_writer *tape = space->shared->collection->tape;
	unsigned volume = tape_writer_status(tape).volume;
	struct space_writer space_writer = {tape, space->looked, space->begin.event.serial, volume,
					    volume != space->last_volume};
	uint64_t ended_at = space->ended ? space->end.event.time : 0;

	if (!space->regions.count)
		return;
	vec_for_each (placement, &space->placements)
		write_placement(&space_writer, placement);
	write_regions(&space_writer, &space->regions);
	pr_pages_emit(&space->pages, &space->regions, space_writer.everything, write_pages, &space_writer);
	write_watches(&space_writer, &space->watchpoints);
	tape_write(tape, RECORD_PR_SPACE,
		   &(struct record_pr_space){.time = space_writer.time,
					     .context = context,
					     .space = space_writer.serial,
					     .watched_ns = space->looked - space->since,
					     .unobserved_ns = ended_at > space->looked ? ended_at - space->looked : 0,
					     .doubts = space->doubts,
					     .ended = space->ended});
	space->last_volume = volume;
}
