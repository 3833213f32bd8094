/* The names of a run's volumes, from that of its first. The caller frees what these return. */
#pragma once

#include <stddef.h>

/* The length of the path without its extension: later volumes have their number there. */
size_t volume_stem_length(const char *first);

/* x.rta for volume 1, x.002.rta for volume 2. */
char *volume_path(const char *first, unsigned number);

/* Volumes `oldest` to `newest` as words for a shell: a pattern, if there are many. */
char *volume_words(const char *first, unsigned oldest, unsigned newest);
