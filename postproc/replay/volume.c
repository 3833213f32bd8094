/* Opens a volume, and plays its records as events. */
#include "postproc/replay/volume.h"

#include "formats/tape/schema.h"

#include <string.h>
#include <sys/param.h>

/* Where a type's usual ids lie in struct record; 0 if it has none. */
struct places {
	size_t context, stack, macro;
};

struct pass {
	const struct volume *volume;
	struct places places[RECORD_BITS];
	struct extent ticks, times; /* of all events */
	struct event events[TAPE_ALIKE_MAX];
};

int volume_open(struct volume *volume, const char *path, struct catalog *catalog, struct run_finder finder,
		struct error *err)
{
	*volume = (struct volume){.path = path};

	int result = tape_reader_open(path, &volume->reader, err)
			     ?: meanings_read(&volume->meanings, volume->reader, catalog, finder, err);
	if (result < 0)
		return result;
	volume->condition = tape_reader_condition(volume->reader);
	volume->run = volume->meanings.run;
	return 0;
}

const char *event_text(const struct event *event, uint32_t id)
{
	return meanings_text(&event->volume->meanings, id);
}

const struct stack *event_stack(const struct event *event, uint32_t id)
{
	return id ? meanings_stack(&event->volume->meanings, id) : NULL;
}

static struct places find_places(const struct record_schema *schema)
{
	struct places places = {0};

	for (size_t i = 0; schema && i < schema->field_count; i++) {
		const struct field_schema *field = &schema->fields[i];
		size_t place = offsetof(struct record, tick) + field->offset;

		if (!strcmp(field->name, "context"))
			places.context = place;
		else if (!strcmp(field->name, "stack"))
			places.stack = place;
		else if (!strcmp(field->name, "macro"))
			places.macro = place;
	}
	return places;
}

static uint32_t id_at(const struct record *record, size_t place)
{
	return *(const uint32_t *)((const char *)record + place);
}

/* Every event begins with its time. */
static uint64_t time_of(const struct volume *volume, const struct record *record)
{
	return record->tick.time + volume->run->clock_shift;
}

static void resolve_events(struct pass *pass, const struct record *records, size_t count, bool only_counted)
{
	const struct volume *volume = pass->volume;
	const struct meanings *meanings = &volume->meanings;
	const struct places places = pass->places[records->type];

	for (size_t i = 0; i < count; i++) {
		const struct record *record = &records[i];
		const struct stack *stack = NULL;

		if (places.stack && only_counted)
			stack = meanings_blank_stack(meanings, id_at(record, places.stack));
		else if (places.stack)
			stack = meanings_stack(meanings, id_at(record, places.stack));
		pass->events[i] = (struct event){
			.record = record,
			.volume = volume,
			.run = volume->run,
			.time = time_of(volume, record),
			.context = places.context ? meanings_context(meanings, id_at(record, places.context)) : NULL,
			.stack = stack,
			.macro = places.macro ? meanings_text(meanings, id_at(record, places.macro)) : NULL,
		};
	}
}

static struct extent extended(struct extent extent, uint64_t begin, uint64_t end)
{
	return (struct extent){MIN(begin, extent.begin), MAX(end, extent.end)};
}

static void note_times(struct pass *pass, const struct record *records, size_t count)
{
	for (const struct record *record = records; record < records + count; record++) {
		uint64_t time = time_of(pass->volume, record);

		pass->times = extended(pass->times, time, time);
		if (record->type == RECORD_TICK && record->tick.span_ns <= time)
			pass->ticks = extended(pass->ticks, time - record->tick.span_ns, time);
	}
}

/* Ticks say what time a volume covers. One that was never closed may hold events past its last tick, or no tick. */
static void settle_extent(struct volume *volume, struct extent ticks, struct extent times)
{
	if (ticks.end == 0)
		ticks = times;
	if (volume->condition.ending == TAPE_UNFINISHED && times.end > ticks.end)
		ticks.end = times.end;
	volume->begin = ticks.end ? ticks.begin : 0;
	volume->end = ticks.end;
}

int volume_play(struct volume *volume, const struct player *player, struct error *err)
{
	struct pass pass = {.volume = volume, .ticks = {UINT64_MAX, 0}, .times = {UINT64_MAX, 0}};
	bool is_first = !volume->events;
	const struct record *records;
	int count;

	for (unsigned type = RECORD_FIRST_EVENT; type < RECORD_BITS; type++)
		pass.places[type] = find_places(record_schema(type));
	tape_reader_rewind(volume->reader, TAPE_EVENTS);
	while ((count = tape_reader_next_alike(volume->reader, &records, err)) > 0) {
		if (is_first) {
			volume->events += count;
			note_times(&pass, records, count);
		}
		if (player->records & RECORD_BIT(records->type)) {
			resolve_events(&pass, records, count, player->only_counted & RECORD_BIT(records->type));
			player->take(player->taker, pass.events, count);
		}
	}
	volume->condition = tape_reader_condition(volume->reader);
	if (is_first)
		settle_extent(volume, pass.ticks, pass.times);
	return count;
}

bool volume_is_damaged(const struct volume *volume)
{
	return volume->condition.lost_blocks || volume->condition.damaged_bytes;
}

bool volume_is_whole(const struct volume *volume)
{
	return !volume_is_damaged(volume) && volume->condition.ending != TAPE_UNFINISHED;
}

void volume_clear(struct volume *volume)
{
	tape_reader_free(volume->reader);
	meanings_clear(&volume->meanings);
	*volume = (struct volume){0};
}
