/* Orders volumes into runs, and plays their events. */
#include "postproc/replay/replay.h"

#include "formats/tape/schema.h"

#include <inttypes.h>
#include <string.h>

#define RECORD_TYPE_LIMIT 64

/* Where a type's usual ids lie in struct record; 0 if it has none. */
struct places {
	size_t context, stack, macro;
};

struct run_search {
	struct replay *replay;
	bool baseline;
};

static const struct run *find_run(void *finder, const struct record_run *record)
{
	const struct run_search *search = finder;
	struct replay *replay = search->replay;

	vec_for_each (known, &replay->runs) {
		const struct run *run = *known;

		if (record && run->id == record->run && run->started == record->started_wall_ns &&
		    run->host == record->host && run->baseline == search->baseline)
			return run;
	}

	struct run *run = *vec_add(&replay->runs) = xcalloc(1, sizeof *run);
	*run = (struct run){.started = TAPE_UNKNOWN};
	AUTO_FREE char *name = record ? xasprintf("%016" PRIx64, record->run) : NULL;
	if (record)
		*run = (struct run){
			.id = record->run,
			.name = catalog_text(&replay->catalog, name),
			.started = record->started_wall_ns,
			.clock_shift = record->started_wall_ns - record->started,
			.host = record->host,
			.kernel = record->kernel,
			.version = record->version,
			.analyses = record->analyses,
			.selection = record->selection,
			.cpus = record->cpus,
			.rate = record->rate,
		};
	run->baseline = search->baseline;
	return run;
}

/* The same volume counts once. Of two copies, one may have been taken while it was being written. */
static void drop_if_repeated(struct replay *replay, struct volume *added)
{
	for (struct volume *earlier = replay->volumes.items; earlier < added; earlier++) {
		bool same_file = earlier->run->baseline == added->run->baseline && !strcmp(earlier->path, added->path);
		bool same_number = added->condition.volume && earlier->condition.volume == added->condition.volume;

		if (!same_file && !(earlier->run == added->run && same_number))
			continue;
		if (earlier->run != added->run)
			free(replay->runs.items[--replay->runs.count]);

		struct volume *poorer = added->condition.good_blocks > earlier->condition.good_blocks ? earlier : added;
		*vec_add(&replay->repeated) = poorer->path;
		volume_clear(poorer);
		if (poorer == earlier)
			*earlier = *added;
		replay->volumes.count--;
		return;
	}
}

int replay_add(struct replay *replay, const char *path, bool baseline, struct error *err)
{
	struct volume *volume = vec_add(&replay->volumes);
	int result = volume_open(volume, path, &replay->catalog, find_run, &(struct run_search){replay, baseline}, err);

	if (result == 0)
		drop_if_repeated(replay, volume);
	return result;
}

static int by_start(const void *a, const void *b)
{
	const struct run *x = *(const struct run *const *)a, *y = *(const struct run *const *)b;

	return COMPARE(y->baseline, x->baseline)
		       ?: COMPARE(x->started, y->started) ?: compare_text(x->host, y->host) ?: COMPARE(x->id, y->id);
}

static int by_run_and_number(const void *a, const void *b)
{
	const struct volume *x = a, *y = b;

	return COMPARE(x->run->index, y->run->index) ?: COMPARE(x->condition.volume, y->condition.volume);
}

static uint64_t earliest_start(const struct replay *replay, bool baseline)
{
	vec_for_each (run, &replay->runs)
		if ((*run)->baseline == baseline && (*run)->started != TAPE_UNKNOWN)
			return (*run)->started;
	return 0;
}

/* A volume that lost its run's record has no date. Its first event is taken to be at the origin. */
static int place_undated(struct replay *replay, const struct volume *volume, struct error *err)
{
	struct record record;

	tape_reader_rewind(volume->reader, TAPE_EVENTS);
	int result = tape_reader_next(volume->reader, &record, err);
	if (result > 0)
		replay->runs.items[volume->run->index]->clock_shift = replay->origin - record.tick.time;
	return result < 0 ? result : 0;
}

int replay_prepare(struct replay *replay, struct error *err)
{
	/* Undated events may be a little older than the first, and must not wrap around. */
	static const uint64_t undated_origin = UINT64_C(1) << 60;
	int result = 0;

	sort_items(replay->runs.items, replay->runs.count, sizeof *replay->runs.items, by_start);
	replay->origin = earliest_start(replay, false) ?: undated_origin;
	for (size_t i = 0; i < replay->runs.count; i++) {
		struct run *run = replay->runs.items[i];

		run->index = i;
		if (run->baseline)
			run->clock_shift += replay->origin - earliest_start(replay, true);
	}
	sort_items(replay->volumes.items, replay->volumes.count, sizeof *replay->volumes.items, by_run_and_number);
	vec_for_each (volume, &replay->volumes)
		if (result == 0 && volume->run->started == TAPE_UNKNOWN)
			result = place_undated(replay, volume, err);
	catalog_finish(&replay->catalog);
	return result;
}

static void find_places(struct places places[RECORD_TYPE_LIMIT])
{
	for (unsigned type = RECORD_FIRST_EVENT; type < RECORD_TYPE_LIMIT; type++) {
		const struct record_schema *schema = record_schema(type);

		for (size_t i = 0; schema && i < schema->field_count; i++) {
			const struct field_schema *field = &schema->fields[i];
			size_t place = offsetof(struct record, tick) + field->offset;

			if (!strcmp(field->name, "context"))
				places[type].context = place;
			else if (!strcmp(field->name, "stack"))
				places[type].stack = place;
			else if (!strcmp(field->name, "macro"))
				places[type].macro = place;
		}
	}
}

static uint32_t id_at(const struct record *record, size_t place)
{
	return *(const uint32_t *)((const char *)record + place);
}

static void resolve_event(struct event *event, const struct places *places)
{
	const struct volume *volume = event->volume;

	event->context = places->context ? volume_context(volume, id_at(event->record, places->context)) : NULL;
	event->stack = places->stack ? volume_stack(volume, id_at(event->record, places->stack)) : NULL;
	event->macro = places->macro ? volume_text(volume, id_at(event->record, places->macro)) : NULL;
}

struct extent {
	uint64_t begin, end;
};

static void extend(struct extent *extent, uint64_t begin, uint64_t end)
{
	extent->begin = begin < extent->begin ? begin : extent->begin;
	extent->end = end > extent->end ? end : extent->end;
}

/* Ticks say what time a volume covers. One that was never closed may hold events past its last tick, or no tick. */
static void settle_extent(struct volume *volume, struct extent ticks, struct extent events)
{
	if (ticks.end == 0)
		ticks = events;
	if (volume->condition.ending == TAPE_UNFINISHED && events.end > ticks.end)
		ticks.end = events.end;
	volume->begin = ticks.end ? ticks.begin : 0;
	volume->end = ticks.end;
}

static int play_volume(struct volume *volume, const struct places *places, uint64_t records,
		       void (*take)(void *taker, struct event *event), void *taker, struct error *err)
{
	struct extent ticks = {UINT64_MAX, 0}, events = ticks;
	struct record record;
	struct event event = {.record = &record, .volume = volume, .run = volume->run};
	uint64_t count = 0;
	int result;

	tape_reader_rewind(volume->reader, TAPE_EVENTS);
	while ((result = tape_reader_next(volume->reader, &record, err)) > 0) {
		count++;
		event.time = record.tick.time + volume->run->clock_shift; /* every event begins with its time */
		extend(&events, event.time, event.time);
		if (record.type == RECORD_TICK && record.tick.span_ns <= event.time)
			extend(&ticks, event.time - record.tick.span_ns, event.time);
		if (record.type < RECORD_TYPE_LIMIT && (records >> record.type & 1)) {
			resolve_event(&event, &places[record.type]);
			take(taker, &event);
		}
	}
	volume->condition = tape_reader_condition(volume->reader);
	volume->events = count;
	settle_extent(volume, ticks, events);
	return result;
}

int replay_pass(struct replay *replay, uint64_t records, void (*take)(void *taker, struct event *event), void *taker,
		struct error *err)
{
	struct places places[RECORD_TYPE_LIMIT] = {0};

	find_places(places);
	vec_for_each (volume, &replay->volumes) {
		int result = play_volume(volume, places, records, take, taker, err);

		if (result < 0)
			return result;
	}
	return 0;
}

static int by_begin(const void *a, const void *b)
{
	return COMPARE(((const struct extent *)a)->begin, ((const struct extent *)b)->begin);
}

uint64_t replay_covered_ns(const struct replay *replay, const struct run *run, uint64_t from, uint64_t to)
{
	AUTO_FREE struct extent *extents = xcalloc(replay->volumes.count, sizeof *extents);
	size_t count = 0;
	uint64_t covered = 0;

	vec_for_each (volume, &replay->volumes)
		if (run ? volume->run == run : !volume->run->baseline)
			extents[count++] = (struct extent){volume->begin, volume->end < to ? volume->end : to};
	sort_items(extents, count, sizeof *extents, by_begin);
	for (size_t i = 0; i < count; i++) {
		from = extents[i].begin > from ? extents[i].begin : from;
		if (extents[i].end > from) {
			covered += extents[i].end - from;
			from = extents[i].end;
		}
	}
	return covered;
}

unsigned replay_missing_before(const struct replay *replay, const struct volume *volume)
{
	if (volume == replay->volumes.items || volume[-1].run != volume->run || !volume[-1].condition.volume)
		return 0;
	return volume->condition.volume - volume[-1].condition.volume - 1;
}

bool replay_stops_short(const struct replay *replay, const struct volume *volume)
{
	const struct volume *next = volume + 1;

	if (volume->condition.ending != TAPE_EOV)
		return volume->condition.ending == TAPE_UNFINISHED;
	return next == replay->volumes.items + replay->volumes.count || next->run != volume->run ||
	       replay_missing_before(replay, next);
}

bool replay_starts_late(const struct replay *replay, const struct volume *volume)
{
	bool first_given = volume == replay->volumes.items || volume[-1].run != volume->run;

	return volume->condition.volume > 1 && (first_given || replay_missing_before(replay, volume));
}

bool replay_has_baseline(const struct replay *replay)
{
	return replay->runs.count && replay->runs.items[0]->baseline;
}

bool run_collected(const struct run *run, const char *analyses)
{
	AUTO_FREE char *collected = xasprintf(",%s,", run->analyses ?: "");
	AUTO_FREE char *wanted = xstrdup(analyses);

	for (char *rest = wanted, *name; (name = strsep(&rest, ","));) {
		AUTO_FREE char *item = xasprintf(",%s,", name);

		if (strcasestr(collected, item))
			return true;
	}
	return run->started == TAPE_UNKNOWN;
}

bool replay_collected(const struct replay *replay, const char *analyses)
{
	bool in_baseline = !replay_has_baseline(replay), in_others = false;

	vec_for_each (run, &replay->runs)
		if (run_collected(*run, analyses))
			*((*run)->baseline ? &in_baseline : &in_others) = true;
	return in_baseline && in_others;
}

void replay_clear(struct replay *replay)
{
	vec_for_each (volume, &replay->volumes)
		volume_clear(volume);
	vec_for_each (run, &replay->runs)
		free(*run);
	free(replay->volumes.items);
	free(replay->runs.items);
	free(replay->repeated.items);
	catalog_clear(&replay->catalog);
	*replay = (struct replay){0};
}
