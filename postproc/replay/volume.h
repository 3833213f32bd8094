/* One file of a tape: its reader, and what each of its ids stands for. */
#pragma once

#include "formats/tape/reader.h"
#include "postproc/replay/catalog.h"

struct volume {
	const char *path;
	struct tape_reader *reader;
	const struct run *run;
	struct tape_condition condition; /* as of the last whole pass */
	uint64_t begin, end;		 /* the time that it covers, as in struct event; known after the first pass */
	uint64_t events;

	VEC(struct meaning *) pages; /* by id, sparsely */
	const struct frame *unknown_frame;
	const struct stack *empty_stack, *orphaned_stack;
	const struct context *unknown_context;
};

/* Gives the run that a volume belongs to. `record` is NULL if the volume has lost its own. */
typedef const struct run *run_finder(void *finder, const struct record_run *record);

/* Opens the file, and reads its definitions into the catalog. `path` must outlive it. Clear it even on failure. */
int volume_open(struct volume *volume, const char *path, struct catalog *catalog, run_finder *find_run, void *finder,
		struct error *err);

/* Whether some of it could not be read. An unfinished volume need not be damaged. */
bool volume_is_damaged(const struct volume *volume);

/* Neither damaged nor unfinished. */
bool volume_is_whole(const struct volume *volume);

void volume_clear(struct volume *volume);
