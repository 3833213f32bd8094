/* What a run said once but holds in every volume: its settings, and the uncounted notes from before its first tick. */
#pragma once

#include "formats/base/map.h"
#include "formats/tape/writer.h"

/* Empty when zeroed. */
struct standing {
	struct map settings; /* a name to its latest value */
	struct map notes;    /* an analysis, a NUL and a text */
	bool ticked;
};

/* Takes note of a record, if it is of those kinds. */
void standing_see(struct standing *standing, enum record_type type, const void *record);

/* Writes them all again. */
void standing_repeat(const struct standing *standing, struct tape_writer *writer);

void standing_clear(struct standing *standing);
