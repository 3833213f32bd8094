/* Finds the separate file that holds a stripped image's symbols and debug information. */
#pragma once

#include "formats/elf/image.h"

struct debug_search {
	const char *path; /* of the image as its process sees it, for .gnu_debuglink; may be NULL */
	const char *root; /* that process's root, such as /proc/PID/root, tried before our own; may be NULL */
};

/*
 * Returns the debug file that matches `image` by build-id, or by checksum if it has none; NULL if there is none.
 * The caller frees it.
 */
struct image *debug_file_find(struct image *image, const struct debug_search *search);
