/* Where a report is written. */
#pragma once

#include "formats/base/error.h"

#include <stdio.h>
#include <sys/stat.h>

/* Closed when zeroed. */
struct output {
	FILE *file;	  /* what the report is written to */
	FILE *target;	  /* where output_close puts it, if `file` is only a draft */
	const char *path; /* NULL for standard output */
	struct stat status;
	char *real_path; /* if the draft lies in the same folder, and can take the target's place */
	bool created;
};

/*
 * Opens `path`, which keeps what it holds until output_close succeeds. It refuses a tape. With NULL it takes standard
 * output or, if `held_back`, a temporary file that output_close copies there.
 */
int output_open(struct output *output, const char *path, bool held_back, struct error *err);

/* Whether `output` is a regular file, and the one that `status` describes. */
bool output_is(const struct output *output, const struct stat *status);

/* Reports any failure to write since it was opened. */
int output_close(struct output *output, struct error *err);

/* Leaves the path as it was before output_open, unless it has been closed. */
void output_abandon(struct output *output);
