/* A set of volumes, put in order and played as one stream of resolved events, as often as reports need. */
#pragma once

#include "postproc/replay/volume.h"

/* What a power cut can leave of a volume. Nothing in it says which run it was of. */
struct empty_volume {
	const char *path;
	bool baseline;
};

struct replay {
	struct catalog catalog;
	VEC(struct run *) runs;
	VEC(struct volume) volumes; /* by run, oldest first, then by number */
	VEC(const char *) repeated; /* the paths that were passed over, as second copies of a volume */
	VEC(struct empty_volume) empty;
	uint64_t origin; /* when the earliest run began, as in struct event */
};

/*
 * Adds a volume to a replay that began zeroed. `path` must outlive it. After -ENODATA the file is listed as empty, and
 * the replay can go on.
 */
int replay_add(struct replay *replay, const char *path, bool baseline, struct error *err);

/*
 * Call it once, after the last volume is added. A baseline's events are moved in time, so that it begins together with
 * the other runs and one --from or --to cuts both alike.
 */
int replay_prepare(struct replay *replay, struct error *err);

/* Plays each volume in turn. */
int replay_pass(struct replay *replay, const struct player *player, struct error *err);

/* The time that the volumes of `run` cover between `from` and `to`. NULL is every run but a baseline's. */
uint64_t replay_covered_ns(const struct replay *replay, const struct run *run, uint64_t from, uint64_t to);

/* How many volumes of its run lie between this one and the one given before it. */
unsigned replay_missing_before(const struct replay *replay, const struct volume *volume);

/* Whether the volume's run goes on in a volume that was not given, or never closed. */
bool replay_stops_short(const struct replay *replay, const struct volume *volume);

/* Whether the volume before it in its run was not given. */
bool replay_starts_late(const struct replay *replay, const struct volume *volume);

/* Tells `say` of each volume that is damaged, unfinished, empty, missing or repeated, with no full stop. */
void replay_describe_faults(const struct replay *replay, void (*say)(void *hearer, const char *text), void *hearer);

/* Whether an empty file was given on the run's side of a comparison, and so may have been one of its volumes. */
bool replay_has_empty_volume(const struct replay *replay, const struct run *run);

bool replay_has_baseline(const struct replay *replay);

/* Whether it collected any of a list such as "ei,rc". A run that lost its record may have collected anything. */
bool run_collected(const struct run *run, const char *analyses);

/* Whether some run did, on each side if there is a baseline. */
bool replay_collected(const struct replay *replay, const char *analyses);

void replay_clear(struct replay *replay);
