/* The names that a JIT compiler gives its code in a perf map: lines of "START SIZE NAME", in hexadecimal. */
#pragma once

#include "formats/elf/demangle.h"
#include "formats/elf/extents.h"

#define PERF_MAP_MAX_ENTRIES 2000000 /* live ones; further lines are ignored */

struct perf_map_entry {
	uint64_t start, end;
	bool used;
	char name[];
};

/* Empty when zeroed. */
struct perf_map {
	void *tree;
	size_t count;
	struct extents moved; /* of entries that were used and then replaced; the owner may take them */
	size_t line_length;
	char line[NAME_MAX_BYTES]; /* unfinished so far; the rest of a longer one is dropped */
};

/* Takes the file's next bytes. A line replaces earlier ones that it overlaps, and a malformed one is skipped. */
void perf_map_feed(struct perf_map *map, const char *bytes, size_t size);

/* The entry that covers `address`, which counts as used from now on; or NULL. Valid until the next feed. */
const struct perf_map_entry *perf_map_find(struct perf_map *map, uint64_t address);

void perf_map_clear(struct perf_map *map);
