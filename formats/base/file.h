/* Files at paths that others control. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Opens a regular file to read, without waiting on a FIFO or opening a device. Returns a negative errno otherwise. */
int open_regular(int directory, const char *path);

/* The same for an absolute `path` as a process sees it whose root is the directory `root`; links stay inside it. */
int open_regular_in_root(int root, const char *path);

/* Whether the file has been written to since fstat gave `then`. */
bool file_changed(int fd, const struct stat *then);
