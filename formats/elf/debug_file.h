/* Finds the separate files that hold a stripped image's symbols and debug information. The caller frees them. */
#pragma once

#include "formats/elf/image.h"

struct debug_search {
	const char *path; /* of the image as its process sees it, for .gnu_debuglink; may be NULL */
	const char *root; /* that process's root, such as /proc/PID/root, tried before our own; may be NULL */
	bool download;	  /* last, ask the servers in DEBUGINFOD_URLS, if that is set */
};

/* The debug file that matches `image` by build-id, or by checksum if it has none. NULL if none does, or is needed. */
struct image *debug_file_find(struct image *image, const struct debug_search *search);

/* The build-id of the file that dwz moved shared parts of `debug` into; false if there is no such file. */
bool debug_file_shared_id(struct image *debug, char build_id[2 * BUILD_ID_MAX_BYTES + 1]);

/* That file, or NULL. */
struct image *debug_file_find_shared(struct image *debug, const struct debug_search *search);

/* The symbols that `image` carries compressed in .gnu_debugdata (MiniDebugInfo), or NULL. */
struct image *debug_file_embedded(struct image *image);
