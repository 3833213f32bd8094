/* Decides which instructions of one file to probe, and what each means. */
#pragma once

#include "collectors/probes/probe_specs.h"
#include "formats/base/map.h"
#include "formats/elf/debug_file.h"

struct planned_site {
	uint64_t offset, semaphore_offset;
	struct probe_site site;
};

struct planned_function {
	char *name;
	uint64_t offset;
	uint8_t purposes;
	const char *doubt; /* why it is left alone; NULL if it is probed */
	unsigned inlined;  /* the places where its code was copied, and no call is left to see */
};

struct plan {
	struct map sites; /* of struct planned_site, by offset */
	VEC(struct planned_function) functions;
	size_t markers, refused_markers;
};

/*
 * Plans `image`, which is the file at `search->path`, and counts its functions in `probe_specs`. The sites of
 * `functions.items[n]` carry the number `first_function` + n.
 */
struct plan plan_make(struct image *image, const struct debug_search *search, struct probe_specs *probe_specs,
		      uint32_t first_function);

void plan_clear(struct plan *plan);
