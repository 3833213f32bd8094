/*
 * The names that a JIT compiler gives its code in a perf map: lines of "START SIZE NAME", in hexadecimal. An address
 * may have several names in turn. Each has a greater turn than those before it.
 */
#pragma once

#include "formats/elf/demangle.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_MAP_MAX_ENTRIES 2000000 /* live ones; further lines are ignored */
#define PERF_MAP_REPLACED_KEPT 4096
#define PERF_MAP_TURN_IN_DOUBT 0xffff

/* A line has no time of its own, so all that is known is that it was written between two. */
struct perf_map_period {
	uint64_t earliest, latest;
};

struct perf_map_entry {
	uint64_t start, end;
	uint32_t turn;
	struct perf_map_period replaced; /* 0 while it is live */
	char name[];
};

/* Empty when zeroed. */
struct perf_map {
	void *tree;
	size_t count;
	uint32_t turn;						 /* of new entries */
	struct perf_map_entry *replaced[PERF_MAP_REPLACED_KEPT]; /* a ring, in the order of their replacement */
	uint64_t replacements;
	uint64_t forgotten_until; /* of the entries that have left the ring: the last time that one was live */
	uint32_t forgotten_turns; /* and a turn that is greater than all theirs */
	size_t line_length;
	char line[NAME_MAX_BYTES]; /* unfinished so far; the rest of a longer one is dropped */
};

/* Takes the file's next bytes. A line replaces earlier ones that it overlaps, and a malformed one is skipped. */
void perf_map_feed(struct perf_map *map, const char *bytes, size_t size, struct perf_map_period written);

/* Whose turn it was at `address` at `time`, also if its line has yet to be written; or PERF_MAP_TURN_IN_DOUBT. */
uint32_t perf_map_turn(const struct perf_map *map, uint64_t address, uint64_t time);

/* The entry that had that turn at `address`, or NULL. Valid until the next feed. */
const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address, uint32_t turn);

void perf_map_clear(struct perf_map *map);
