/* Scratch tapes for unit tests. */
#pragma once

#include "formats/tape/reader.h"
#include "formats/tape/writer.h"

/* A folder that is the working directory until scratch_leave removes it. */
void scratch_enter(void);
void scratch_leave(void);

struct file_bytes {
	uint8_t *bytes; /* the caller frees it */
	size_t size;
};

struct file_bytes load_file(const char *path);
void save_file(const char *path, const void *bytes, size_t size);

/* A writer of the caller's own files, with its first volume begun. */
struct tape_writer *begin_tape(const char *path, bool force, unsigned keep);

/* Closes and frees it. */
void finish_tape(struct tape_writer *writer);

/* What both passes over a volume found. */
struct tape_summary {
	int result;
	struct error err;
	struct tape_condition condition;
	uint64_t definitions, events;
};

struct tape_summary summarize_tape(const char *path);

/* Closed, and with nothing damaged or lost. */
bool tape_is_whole(const struct tape_summary *summary);
