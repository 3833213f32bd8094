/*
 * Lets a bounded number of texts onto the tape. Some of its room is only for texts that recur, so that a flood of new
 * ones cannot keep those out, and a text that is no longer used gives its room back.
 */
#pragma once

#include "formats/base/map.h"
#include "formats/tape/writer.h"

/* Set the first four fields, and zero the rest. */
struct name_table {
	struct tape_writer *tape;
	const char *other;		 /* stands for each text that finds no room */
	size_t room, room_for_recurring; /* the second includes the first */

	struct map names;
	size_t admitted, admitted_bytes, waiting_bytes;
	uint64_t second, last_serial;
	uint64_t refused; /* texts that found no room; the owner may reset it */
};

struct table_name {
	uint64_t serial; /* never 0. It changes when a text that was refused may have better luck */
	uint64_t seen, era;
	uint32_t id, uses, length;
	bool admitted, refused;
};

/* Counts a use of a text; one that is known to recur needs no more. The result is valid until the next call. */
struct table_name *name_table_use(struct name_table *table, const char *text, size_t length, bool recurs);

/* The id of its string, or of `other`. */
uint32_t name_table_define(struct name_table *table, struct table_name *name);

/* Call it once a second. With `new_era` it also forgets the texts that have not recurred. */
void name_table_age(struct name_table *table, bool new_era);

void name_table_clear(struct name_table *table);
