/* One file of a tape. */
#pragma once

#include "postproc/replay/meanings.h"

/* A stretch of time, as in struct event. */
struct extent {
	uint64_t begin, end;
};

struct volume {
	const char *path;
	struct tape_reader *reader;
	const struct run *run;
	struct tape_condition condition; /* as of the last whole pass */
	uint64_t begin, end;		 /* the time that it covers, as in struct event; known after the first pass */
	uint64_t events;

	struct meanings meanings;
};

/* Opens the file, and reads its definitions into the catalog. `path` must outlive it. Clear it even on failure. */
int volume_open(struct volume *volume, const char *path, struct catalog *catalog, struct run_finder finder,
		struct error *err);

/* Takes the events of a pass. */
struct player {
	uint64_t records; /* RECORD_BIT of each type that it takes */
	/* They come some at a time, all of one type, with `selected` unset. */
	void (*take)(void *taker, struct event *events, size_t count);
	void *taker;
	uint64_t only_counted; /* those of `records` whose stacks nobody looks into, which then stay unmade */
};

/* Plays all its events, and so learns its condition and the time that it covers. */
int volume_play(struct volume *volume, const struct player *player, struct error *err);

/* Whether some of it could not be read. An unfinished volume need not be damaged. */
bool volume_is_damaged(const struct volume *volume);

/* Neither damaged nor unfinished. */
bool volume_is_whole(const struct volume *volume);

void volume_clear(struct volume *volume);
