/* Reads the records of one volume, stepping over damage. */
#pragma once

#include "formats/base/error.h"
#include "formats/tape/records.h"

#include <stdbool.h>

struct tape_reader;

enum tape_pass {
	TAPE_DEFINITIONS, /* each definition, name and run record once, though the tape repeats them; in no set order */
	TAPE_EVENTS,
};

/*
 * Fails for a file that is no tape, or whose format is newer than this build's; with -ENODATA for what a power cut may
 * leave of a volume: nothing, zeros, or labels and no block. The file's length is fixed here.
 */
int tape_reader_open(const char *path, struct tape_reader **out, struct error *err);

/*
 * The same for the blocks between two lengths that the file has had, to follow a volume as it is written. There may be
 * none, and the condition means nothing.
 */
int tape_reader_open_part(const char *path, uint64_t from, uint64_t to, struct tape_reader **out, struct error *err);

/* Starts a pass from the volume's beginning. Blocks of the other kind are not unpacked. */
void tape_reader_rewind(struct tape_reader *reader, enum tape_pass pass);

/* Returns 1 and fills `record`, whose text and lists last until the next call; 0 at the end; or a negative errno. */
int tape_reader_next(struct tape_reader *reader, struct record *record, struct error *err);

#define TAPE_ALIKE_MAX 32

/* Faster: points `records` at up to TAPE_ALIKE_MAX of one type, which last as long, and returns how many. */
int tape_reader_next_alike(struct tape_reader *reader, const struct record **records, struct error *err);

enum tape_ending {
	TAPE_UNFINISHED, /* cut short, or still being written */
	TAPE_EOV,
	TAPE_EOF,
};

struct tape_condition {
	unsigned version, volume;
	enum tape_ending ending;
	uint64_t good_blocks, lost_blocks, damaged_bytes;
	uint64_t unknown_records; /* of types that this build does not know; complete after both passes */
};

/* What the volume is like, known once a pass has reached its end. */
struct tape_condition tape_reader_condition(const struct tape_reader *reader);

/* How much of the pass is done, from 0 to 1. */
double tape_reader_progress(const struct tape_reader *reader);

void tape_reader_free(struct tape_reader *reader);
