/* What a run said once but holds in every volume: its settings, and the uncounted notes from before its first tick. */
#pragma once

#include "formats/base/map.h"
#include "formats/tape/writer.h"

/* Empty when zeroed. */
struct carried_records {
	struct map settings; /* a name to its latest value */
	struct map notes;    /* an analysis, a NUL and a text */
	bool ticked;
};

static inline bool carried_records_want(enum record_type type)
{
	return type == RECORD_TICK || type == RECORD_SETTING || type == RECORD_NOTE;
}

/* Takes note of a record of such a type. */
void carried_records_see(struct carried_records *carried_records, enum record_type type, const void *record);

/* Writes them all again. */
void carried_records_repeat(const struct carried_records *carried_records, struct tape_writer *writer);

void carried_records_clear(struct carried_records *carried_records);
