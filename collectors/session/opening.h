/* The record that opens each of a run's volumes. */
#pragma once

#include "collectors/options/options.h"
#include "formats/tape/writer.h"

/* These two are as the tape has them. The caller frees them. */
char *describe_analyses(const struct run_options *options);
char *describe_selection(const struct run_options *options);

void begin_tape(struct tape_writer *tape, const struct run_options *options, uint64_t started);
