/* Orders volumes into runs, and plays their events. */
#include "postproc/replay/replay.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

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
	struct run_search search = {replay, baseline};
	int result = volume_open(volume, path, &replay->catalog, (struct run_finder){find_run, &search}, err);

	if (result == 0)
		drop_if_repeated(replay, volume);
	if (result == -ENODATA) {
		volume_clear(volume);
		replay->volumes.count--;
		*vec_add(&replay->empty) = (struct empty_volume){path, baseline};
	}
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

int replay_pass(struct replay *replay, const struct player *player, struct error *err)
{
	int result = 0;

	vec_for_each (volume, &replay->volumes)
		result = result ?: volume_play(volume, player, err);
	return result;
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

bool replay_has_empty_volume(const struct replay *replay, const struct run *run)
{
	vec_for_each (empty, &replay->empty)
		if (empty->baseline == run->baseline)
			return true;
	return false;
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
	free(replay->empty.items);
	catalog_clear(&replay->catalog);
	*replay = (struct replay){0};
}
