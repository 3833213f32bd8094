/* What every analysis does in the same way: notes, losses, settings and stacks. */
#include "collectors/collection/analysis.h"

#include "formats/base/clock.h"

#include <string.h>

/* A remark's key is its kind, its analysis, a NUL and its text. Its value is its count. */
#define KIND_NOTE 'n'
#define KIND_LOSS 'l'

static void remark(struct collection *collection, char kind, const char *analysis, const char *text, uint64_t count)
{
	char key[1024];
	int length = snprintf(key, sizeof key, "%c%s%c%s", kind, analysis, '\0', text);

	*(uint64_t *)map_get(&collection->remarks, key, length < (int)sizeof key ? (size_t)length : sizeof key - 1,
			     sizeof count, NULL) += count;
}

void collection_note(struct collection *collection, const char *analysis, const char *text, uint64_t count)
{
	remark(collection, KIND_NOTE, analysis, text, count);
}

void collection_lose(struct collection *collection, const char *analysis, const char *cause, uint64_t count)
{
	if (count)
		remark(collection, KIND_LOSS, analysis, cause, count);
	collection->lost += count;
}

void collection_write_remarks(struct collection *collection, uint64_t now)
{
	map_for_each (uint64_t, count, &collection->remarks) {
		const char *key = map_key(count), *analysis = key + 1, *text = analysis + strlen(analysis) + 1;

		if (*key == KIND_LOSS)
			tape_write(collection->tape, RECORD_LOSS, &(struct record_loss){now, analysis, text, *count});
		else
			tape_write(collection->tape, RECORD_NOTE, &(struct record_note){now, analysis, text, *count});
	}
	map_clear(&collection->remarks);
}

void collection_set(struct collection *collection, const char *name, uint64_t value)
{
	tape_write(collection->tape, RECORD_SETTING, &(struct record_setting){monotonic_ns(), name, value});
}

uint32_t collection_unwind(struct collection *collection, const struct event *event, enum unwind_extent extent)
{
	return stacks_unwind(collection->stacks, event->who.pid, event->time, event_snapshot(event), extent);
}
