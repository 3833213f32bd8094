/* Carries settings and opening notes from volume to volume. */
#include "formats/tape/standing.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <string.h>

void standing_see(struct standing *standing, enum record_type type, const void *record)
{
	const struct record_setting *setting = record;
	const struct record_note *note = record;

	if (type == RECORD_TICK) {
		standing->ticked = true;
	} else if (type == RECORD_SETTING && setting->name) {
		*(uint64_t *)map_get(&standing->settings, setting->name, strlen(setting->name), sizeof(uint64_t),
				     NULL) = setting->value;
	} else if (type == RECORD_NOTE && !standing->ticked && !note->count && note->analysis && note->text) {
		AUTO_FREE char *key = xasprintf("%s%c%s", note->analysis, 0, note->text);

		map_get(&standing->notes, key, strlen(note->analysis) + 1 + strlen(note->text), 0, NULL);
	}
}

void standing_repeat(const struct standing *standing, struct tape_writer *writer)
{
	const uint64_t now = monotonic_ns();

	map_for_each (uint64_t, value, &standing->settings)
		tape_write(writer, RECORD_SETTING, &(struct record_setting){now, map_key(value), *value});
	map_for_each (void, note, &standing->notes) {
		const char *analysis = map_key(note);

		tape_write(writer, RECORD_NOTE,
			   &(struct record_note){now, analysis, analysis + strlen(analysis) + 1, 0});
	}
}

void standing_clear(struct standing *standing)
{
	map_clear(&standing->settings);
	map_clear(&standing->notes);
}
