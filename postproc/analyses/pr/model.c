/* Builds PR's model from its records, and looks pages up in it. */
#include "postproc/analyses/pr/model.h"

#include "formats/base/clock.h"
#include "postproc/replay/volume.h"

#include <string.h>
#include <sys/param.h>

#define CHUNK_PAGES 512
#define CHUNK_BYTES ((uint64_t)CHUNK_PAGES * PR_TAPE_PAGE)
#define ADDRESS_END (UINT64_C(1) << 57) /* beyond any process's, and far from overflow */

struct watch_key {
	const struct watched_space *space;
	const struct layout *layout;
	uint64_t displacement, size;
};

void pr_model_open(void *state, const struct scope *scope)
{
	((struct pr_model *)state)->scope = scope;
}

static const char *intern(struct pr_model *model, const char *text)
{
	return *text ? map_key(map_get(&model->texts, text, strlen(text), 1, NULL)) : NULL;
}

/* The value that a number stands for within the event's run. */
static void *numbered(struct map *map, const struct event *event, uint64_t number, size_t size)
{
	const uint64_t key[] = {event->run->index, number};

	return map_get(map, key, sizeof key, size, NULL);
}

static struct watched_space *space_of(struct pr_model *model, const struct event *event, uint64_t number)
{
	return numbered(&model->spaces, event, number, sizeof(struct watched_space));
}

static struct layout *layout_of(struct pr_model *model, const struct event *event, uint64_t number)
{
	return numbered(&model->layouts, event, number, sizeof(struct layout));
}

static void take_symbol(struct pr_model *model, const struct event *event, const struct record_pr_symbol *record)
{
	struct watched_symbol key = {intern(model, record->module),
				     intern(model, record->name),
				     MIN(record->displacement, ADDRESS_END),
				     MIN(record->size, ADDRESS_END),
				     {0}};
	struct layout *layout = layout_of(model, event, record->layout);
	bool added;
	struct watched_symbol *symbol = map_get(&model->symbols, &key, sizeof key, sizeof key, &added);

	if (added)
		*symbol = key;
	vec_for_each (known, &symbol->layouts)
		if (*known == layout)
			return;
	*vec_add(&symbol->layouts) = layout;
	*vec_add(&layout->symbols) = symbol;
}

static void take_placement(struct pr_model *model, const struct event *event, const struct record_pr_placement *record)
{
	struct watched_space *space = space_of(model, event, record->space);
	struct layout *layout = layout_of(model, event, record->layout);
	struct placement key = {space, layout, MIN(record->bias, ADDRESS_END)};
	bool added;
	struct placement *placement = map_get(&model->placements, &key, sizeof key, sizeof key, &added);

	if (!added)
		return;
	*placement = key;
	*vec_add(&space->placements) = placement;
	*vec_add(&layout->placements) = placement;
}

static void take_region(struct pr_model *model, struct watched_space *space, const struct record_pr_region *record)
{
	if (!record->index)
		space->regions.count = 0;
	if (record->address < ADDRESS_END && record->size < ADDRESS_END)
		*vec_add(&space->regions) = (struct watched_region){record->address, record->address + record->size,
								    intern(model, record->mapping)};
}

static void append_run(page_runs *runs, struct page_run run)
{
	struct page_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;

	if (run.start >= run.end)
		return;
	if (last && last->end == run.start && last->page_size == run.page_size && last->state == run.state &&
	    last->first_ms == run.first_ms && last->heat == run.heat)
		last->end = run.end;
	else
		*vec_add(runs) = run;
}

static struct page_run clipped(struct page_run run, uint64_t start, uint64_t end)
{
	run.start = MAX(run.start, start);
	run.end = MIN(run.end, end);
	return run;
}

/* Appends what `old` has from `start` to `end`, and leaves `next` at the first run that goes further. */
static void keep_runs(page_runs *merged, const page_runs *old, size_t *next, uint64_t start, uint64_t end)
{
	for (; *next < old->count; ++*next) {
		append_run(merged, clipped(old->items[*next], start, end));
		if (old->items[*next].end > end)
			return;
	}
}

static void take_pages(struct watched_space *space, const struct record_pr_pages *record)
{
	if (record->address % CHUNK_BYTES || record->address >= ADDRESS_END || record->page_size < PR_TAPE_PAGE ||
	    record->page_size >= ADDRESS_END)
		return;

	page_runs *old = map_get(&space->chunks, &record->address, sizeof record->address, sizeof *old, NULL);
	uint64_t at = record->address, end = at + CHUNK_BYTES;
	page_runs merged = {0};
	size_t next = 0;

	for (size_t i = 0; i + PR_RUN_FIELDS <= record->runs.count; i += PR_RUN_FIELDS) {
		const uint64_t *fields = record->runs.items + i;
		struct page_run run = {.start = MIN(at + MIN(fields[PR_RUN_SKIP], CHUNK_PAGES) * PR_TAPE_PAGE, end),
				       .page_size = record->page_size,
				       .state = fields[PR_RUN_STATE],
				       .first_ms = fields[PR_RUN_FIRST_MS],
				       .heat = fields[PR_RUN_HEAT]};

		run.end = MIN(run.start + MIN(fields[PR_RUN_PAGES], CHUNK_PAGES) * PR_TAPE_PAGE, end);
		keep_runs(&merged, old, &next, at, run.start);
		append_run(&merged, run);
		at = run.end;
	}
	keep_runs(&merged, old, &next, at, end);
	free(old->items);
	*old = merged;
}

static void take_space(struct watched_space *space, const struct event *event, const struct record_pr_space *record)
{
	if (event->selected)
		space->context = event->context;
	space->since = event->time - record->watched_ns;
	space->watched_ns = record->watched_ns;
	space->unobserved_ns = record->unobserved_ns;
	space->doubts = record->doubts;
	space->ended = record->ended;
}

static void take_watch(struct pr_model *model, const struct event *event, const struct record_pr_watch *record)
{
	struct watch_key key = {space_of(model, event, record->space), layout_of(model, event, record->layout),
				record->displacement, record->size};
	struct symbol_watch *watch = map_get(&model->watches, &key, sizeof key, sizeof *watch, NULL);

	*watch = (struct symbol_watch){record->watched_ns, record->hits, record->unbroken};
}

static void take_hit(struct pr_model *model, const struct event *event, const struct record_pr_hit *record)
{
	struct toucher key = {intern(model, record->module), intern(model, record->symbol), event->stack->frame,
			      record->in_kernel != 0, 0};
	struct toucher *toucher = map_get(&model->touchers, &key, sizeof key, sizeof key, NULL);

	key.hits = toucher->hits + 1;
	*toucher = key;
}

static void take_pass(struct pr_model *model, const struct record_pr_pass *record)
{
	struct pass_times *times = map_get(&model->passes, record->kind, strlen(record->kind), sizeof *times, NULL);

	times->least_ns = times->count++ ? MIN(times->least_ns, record->elapsed_ns) : record->elapsed_ns;
	times->most_ns = MAX(times->most_ns, record->elapsed_ns);
	times->total_ns += record->elapsed_ns;
	times->most_pages = MAX(times->most_pages, record->pages);
	times->pages += record->pages;
}

/* A space's state adds up from the start of its watch, so only the end of the scope cuts it. */
void pr_model_take(void *state, const struct event *event)
{
	struct pr_model *model = state;
	const struct record *record = event->record;

	if (event->time > model->scope->to)
		return;
	model->incomplete |= volume_is_damaged(event->volume);
	switch (record->type) {
	case RECORD_PR_SYMBOL:
		take_symbol(model, event, &record->pr_symbol);
		break;
	case RECORD_PR_PLACEMENT:
		take_placement(model, event, &record->pr_placement);
		break;
	case RECORD_PR_REGION:
		take_region(model, space_of(model, event, record->pr_region.space), &record->pr_region);
		break;
	case RECORD_PR_PAGES:
		take_pages(space_of(model, event, record->pr_pages.space), &record->pr_pages);
		break;
	case RECORD_PR_SPACE:
		take_space(space_of(model, event, record->pr_space.space), event, &record->pr_space);
		break;
	case RECORD_PR_WATCH:
		take_watch(model, event, &record->pr_watch);
		break;
	case RECORD_PR_HIT:
		if (event->selected)
			take_hit(model, event, &record->pr_hit);
		break;
	case RECORD_PR_PASS:
		if (event->selected)
			take_pass(model, &record->pr_pass);
		break;
	case RECORD_LOSS:
		model->incomplete |= !strcmp(record->loss.analysis, "pr");
		break;
	default:
		break;
	}
}

static uint64_t address_of(const page_runs *chunk)
{
	uint64_t address;

	memcpy(&address, map_key(chunk), sizeof address);
	return address;
}

static int compare_chunks(const void *a, const void *b)
{
	return COMPARE(address_of(*(page_runs *const *)a), address_of(*(page_runs *const *)b));
}

bool pr_model_end_pass(void *state)
{
	struct pr_model *model = state;

	map_for_each (struct watched_space, space, &model->spaces)
		space->ordered = map_sorted(&space->chunks, compare_chunks);
	return false;
}

const char *pr_space_doubt(const struct pr_model *model, const struct watched_space *space)
{
	if (space->doubts & PR_DOUBT_END)
		return "it ended with no last look";
	if (space->doubts & PR_DOUBT_UNMAP)
		return "pages went with no look before";
	if (space->doubts & PR_DOUBT_RIVAL)
		return "another run was clearing its bits";
	if (space->doubts & PR_DOUBT_HEAT)
		return "--heat had to clear every page";
	return space->doubts || model->incomplete ? "records were lost" : NULL;
}

void pr_space_runs(const struct pr_model *model, const struct watched_space *space, uint64_t start, uint64_t end,
		   page_runs *runs)
{
	uint32_t doubt = pr_space_doubt(model, space) ? PR_PAGE_UNSURE : 0;
	struct page_run hole = {.start = start, .page_size = PR_TAPE_PAGE, .state = doubt};
	size_t count = map_count(&space->chunks), low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of(space->ordered[middle]) + CHUNK_BYTES <= start)
			low = middle + 1;
		else
			high = middle;
	}
	runs->count = 0;
	for (size_t i = low; i < count && address_of(space->ordered[i]) < end; i++) {
		vec_for_each (known, (const page_runs *)space->ordered[i]) {
			struct page_run run = clipped(*known, start, end);

			if (run.start >= run.end)
				continue;
			run.state |= run.state & PR_PAGE_ACCESSED ? 0 : doubt;
			hole.end = run.start;
			append_run(runs, hole);
			append_run(runs, run);
			hole.start = run.end;
		}
	}
	hole.end = end;
	append_run(runs, hole);
}

const struct symbol_watch *pr_symbol_watch(const struct pr_model *model, const struct placement *placement,
					   const struct watched_symbol *symbol)
{
	struct watch_key key = {placement->space, placement->layout, symbol->displacement, symbol->size};

	return map_find(&model->watches, &key, sizeof key);
}

double pr_first_seconds(const struct pr_model *model, const struct watched_space *space, const struct page_run *run)
{
	int64_t ns = (int64_t)(space->since + run->first_ms * NS_PER_MS - model->scope->origin);

	return ns > 0 ? round((double)ns / NS_PER_MS) / 1000 : 0;
}

void pr_model_close(void *state)
{
	struct pr_model *model = state;
	struct map *maps[] = {&model->texts,	  &model->spaces,  &model->layouts,  &model->symbols,
			      &model->placements, &model->watches, &model->touchers, &model->passes};

	map_for_each (struct watched_space, space, &model->spaces) {
		map_for_each (page_runs, chunk, &space->chunks)
			free(chunk->items);
		map_clear(&space->chunks);
		free(space->ordered);
		free(space->regions.items);
		free(space->placements.items);
	}
	map_for_each (struct layout, layout, &model->layouts) {
		free(layout->symbols.items);
		free(layout->placements.items);
	}
	map_for_each (struct watched_symbol, symbol, &model->symbols)
		free(symbol->layouts.items);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_clear(maps[i]);
}
