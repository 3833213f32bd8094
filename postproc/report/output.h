/* Where a report is written. */
#pragma once

#include "formats/base/error.h"

#include <stdio.h>
#include <sys/stat.h>

/* Closed when zeroed. */
struct output {
	FILE *file;
	const char *path; /* NULL for standard output */
	struct stat status;
};

/*
 * Opens `path` but leaves what it holds, so that a later refusal costs nothing. It refuses a tape. With NULL it takes
 * standard output or, if `held_back`, a temporary file that output_close copies there.
 */
int output_open(struct output *output, const char *path, bool held_back, struct error *err);

/* Whether `output` is a regular file, and the one that `status` describes. */
bool output_is(const struct output *output, const struct stat *status);

int output_empty(struct output *output, struct error *err);

/* Reports any failure to write since it was opened. */
int output_close(struct output *output, struct error *err);

void output_abandon(struct output *output);
