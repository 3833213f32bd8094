/* An executable mapping, as perf events and /proc report it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct file_identity {
	uint64_t device, inode; /* both 0 for anonymous memory */
	uint64_t generation;	/* tells apart files that had the same inode in turn; 0 if unknown */
};

struct mapping_report {
	uint64_t start, end, offset;
	struct file_identity file;
	char *path; /* as the process saw it */
};

/* overlayfs may put the number of a layer in an inode number's high bits, in some of the places that report it. */
static inline bool same_inode(uint64_t a, uint64_t b)
{
	return a << 16 == b << 16;
}

/* The length of a mapping's path, less what the kernel appends once the file has been deleted. */
static inline size_t undeleted_length(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path), extra = sizeof suffix - 1;

	return length > extra && strcmp(path + length - extra, suffix) == 0 ? length - extra : length;
}

static inline bool is_vdso(const char *path)
{
	return strcmp(path, "[vdso]") == 0;
}
