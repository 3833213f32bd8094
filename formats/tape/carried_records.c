/* Carries settings and opening notes from volume to volume. */
#include "formats/tape/carried_records.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"

#include <string.h>

void carried_records_see(struct carried_records *carried_records, enum record_type type, const void *record)
{
	const struct record_setting *setting = record;
	const struct record_note *note = record;

	if (type == RECORD_TICK) {
		carried_records->ticked = true;
	} else if (type == RECORD_SETTING && setting->name) {
		*(uint64_t *)map_get(&carried_records->settings, setting->name, strlen(setting->name), sizeof(uint64_t),
				     NULL) = setting->value;
	} else if (type == RECORD_NOTE && !carried_records->ticked && !note->count && note->analysis && note->text) {
		AUTO_FREE char *key = xasprintf("%s%c%s", note->analysis, 0, note->text);

		map_get(&carried_records->notes, key, strlen(note->analysis) + 1 + strlen(note->text), 0, NULL);
	}
}

void carried_records_repeat(const struct carried_records *carried_records, struct tape_writer *writer)
{
	const uint64_t now = monotonic_ns();

	map_for_each (uint64_t, value, &carried_records->settings)
		tape_write(writer, RECORD_SETTING, &(struct record_setting){now, map_key(value), *value});
	map_for_each (void, note, &carried_records->notes) {
		const char *analysis = map_key(note);

		tape_write(writer, RECORD_NOTE,
			   &(struct record_note){now, analysis, analysis + strlen(analysis) + 1, 0});
	}
}

void carried_records_clear(struct carried_records *carried_records)
{
	map_clear(&carried_records->settings);
	map_clear(&carried_records->notes);
}
