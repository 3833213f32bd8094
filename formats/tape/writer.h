/*
 * Writes a run's volumes. One thread uses a writer.
 *
 * Writing a record cannot fail: the first failure is kept, later records are dropped, and the next flush returns it.
 * Ids hold until the writer forgets them, at a switch or in tape_writer_forget; tape_writer_era then changes.
 */
#pragma once

#include "formats/base/error.h"
#include "formats/tape/records.h"

#include <stdbool.h>
#include <sys/types.h>

struct tape_writer;

struct tape_writer_options {
	const char *path; /* of the first volume */
	bool force;	  /* replace an existing tape */
	unsigned keep;	  /* delete all but this many newest volumes; 0 keeps all */
	uid_t uid;	  /* whom the volumes belong to, and with whose rights they are created */
	gid_t gid;
};

/* Creates the first volume. */
int tape_writer_open(const struct tape_writer_options *options, struct tape_writer **out, struct error *err);

/* Writes the record that opens this volume, and keeps a copy for each later one. Call it once, before any other. */
void tape_writer_begin(struct tape_writer *writer, const struct record_run *run);

/*
 * Returns the id of the definition that equals `record` but for its id, writing it if it is new. `added` may be NULL.
 * `record` points to the struct for `type`.
 */
uint32_t tape_define(struct tape_writer *writer, enum record_type type, const void *record, bool *added);

/* The id of a string; 0 for NULL. */
uint32_t tape_string(struct tape_writer *writer, const char *text);

/* Writes an event or a name. */
void tape_write(struct tape_writer *writer, enum record_type type, const void *record);

/* Returns the failure that is kept, or 0. */
int tape_writer_check(const struct tape_writer *writer, struct error *err);

/* Puts all that was written in the file, where it outlives the collector. The first flush replaces an old tape. */
int tape_writer_flush(struct tape_writer *writer, struct error *err);

/*
 * Closes the volume with EOV labels and begins the next, repeating the settings and the run's opening notes. If the
 * next cannot be created, the old one goes on.
 */
int tape_writer_switch(struct tape_writer *writer, struct error *err);

/* Closes the last volume with EOF labels, and waits until all of them are on the disk. */
int tape_writer_close(struct tape_writer *writer, struct error *err);

/* Drops the memory of definitions, to bound it in a long run. Ids are not used again within the volume. */
void tape_writer_forget(struct tape_writer *writer);

uint64_t tape_writer_era(const struct tape_writer *writer);

/* Where that number is kept, for a caller that looks at it for every event. */
const uint64_t *tape_writer_era_at(const struct tape_writer *writer);

struct tape_writer_status {
	const char *path; /* of the open volume */
	unsigned volume;  /* from 1 */
	uint64_t volume_bytes, total_bytes, events;
	uint64_t closing_bytes;	    /* what closing the volume would add to it, beside the records not yet flushed */
	uint64_t definition_memory; /* what tape_writer_forget would free */
};

struct tape_writer_status tape_writer_status(const struct tape_writer *writer);

/* Frees the writer. A volume that was never flushed is removed; any other that is not closed stays unfinished. */
void tape_writer_free(struct tape_writer *writer);
