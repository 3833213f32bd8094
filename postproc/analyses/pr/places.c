/* Walks the regions of watched spaces. */
#include "postproc/analyses/pr/places.h"

#include <sys/param.h>

static int by_age(const void *a, const void *b)
{
	return COMPARE((*(struct watched_space *const *)a)->since, (*(struct watched_space *const *)b)->since);
}

space_list pr_selected_spaces(const struct pr_model *model)
{
	space_list spaces = {0};

	map_for_each (const struct watched_space, space, &model->spaces)
		if (space->context && space->regions.count)
			*vec_add(&spaces) = space;
	sort_items(spaces.items, spaces.count, sizeof *spaces.items, by_age);
	return spaces;
}

struct page_counts pr_count_pages(const struct pr_model *model, const struct watched_space *space)
{
	struct page_counts counts = {0};
	page_runs runs = {0};

	vec_for_each (region, &space->regions) {
		pr_space_runs(model, space, region->start, region->end, &runs);
		vec_for_each (run, &runs) {
			uint64_t pages = (run->end - run->start) / PR_TAPE_PAGE;

			counts.pages += pages;
			counts.resident += run->state & PR_PAGE_RESIDENT ? pages : 0;
			counts.accessed += run->state & PR_PAGE_ACCESSED ? pages : 0;
			counts.unsure += run->state & PR_PAGE_UNSURE ? pages : 0;
		}
	}
	free(runs.items);
	return counts;
}

located_runs pr_locate_runs(const struct pr_model *model, const struct watched_space *space)
{
	located_runs located = {0};
	page_runs runs = {0};
	uint64_t reached = 0;

	vec_for_each (region, &space->regions) {
		pr_space_runs(model, space, region->start, region->end, &runs);
		vec_for_each (run, &runs) {
			run->start = MAX(reached, run->start - run->start % run->page_size);
			run->end = roundup(run->end, run->page_size);
			if (run->start < run->end)
				*vec_add(&located) = (struct located_run){*run, space, region->mapping};
			reached = MAX(reached, run->end);
		}
	}
	free(runs.items);
	return located;
}

const char *pr_largest_symbol(const struct located_run *located)
{
	const char *name = NULL;
	uint64_t most = 0;

	vec_for_each (placement, &located->space->placements) {
		vec_for_each (symbol, &(*placement)->layout->symbols) {
			uint64_t address = (*placement)->bias + (*symbol)->displacement;
			uint64_t start = MAX(address, located->run.start);
			uint64_t end = MIN(address + (*symbol)->size, located->run.end);

			if (start < end && end - start > most) {
				most = end - start;
				name = (*symbol)->name;
			}
		}
	}
	return name;
}
