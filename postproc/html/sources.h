/* The text of the sampled source lines and their neighbours, from a folder that the user named. */
#pragma once

#include "formats/base/map.h"

#include <stdint.h>
#include <stdio.h>

/* Empty when zeroed. */
struct sources {
	struct map files; /* the wanted lines, by the path in the debug information */
};

void sources_want(struct sources *sources, const char *file, uint64_t line);

/*
 * Writes a JSON array with an object for each file that is found. A tape may come from anyone, so its paths only ever
 * name files under `folder`.
 */
void sources_write(const struct sources *sources, const char *folder, FILE *out);

void sources_clear(struct sources *sources);
