/* Writes pprof's profile.proto, compressed. Strings, functions and locations go out when a sample first needs them. */
#pragma once

#include "postproc/replay/model.h"

#include <stdio.h>

struct pprof_writer;

struct pprof_label {
	const char *key;
	const char *text; /* NULL leaves the label out */
};

/* `out` stays the caller's, who checks it for write errors. */
struct pprof_writer *pprof_begin(FILE *out);

/* Adds a value to every sample. The first is the one that viewers show by default. */
void pprof_add_type(struct pprof_writer *writer, const char *name, const char *unit);

/* Makes a module the first mapping, which viewers take for the main program. Call it before any sample. */
void pprof_set_program(struct pprof_writer *writer, const struct module *module);

/* `values` has one for each type. A stack that stops short gets the root "[cut]". */
void pprof_add_sample(struct pprof_writer *writer, const struct stack *stack, const uint64_t *values,
		      const struct pprof_label *labels, size_t label_count);

void pprof_add_comment(struct pprof_writer *writer, const char *text);

/* Writes the rest, and frees the writer. `date` is in nanoseconds since 1970, or 0. */
void pprof_end(struct pprof_writer *writer, uint64_t date, uint64_t duration_ns);
