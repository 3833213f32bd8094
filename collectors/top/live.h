/* Sums up the latest stretch of a volume as it is written. Reading the tape costs the collector nothing. */
#pragma once

#include "formats/base/error.h"
#include "formats/base/memory.h"
#include "formats/tape/accuracy.h"

#include <stdint.h>

struct live;

struct live_row {
	const char *name, *detail; /* a function and its module; an action and its program; a macro and "" */
	double amount;		   /* CPU seconds for a function; a count for the others */
	double errors;		   /* of a macro or an action */
	double cpu_ns;		   /* of all an action's entries */
	uint64_t p50_ns, p99_ns;
};

/* Largest amount first. */
struct live_table {
	VEC(struct live_row) rows;
	double total;
};

struct live_summary {
	uint64_t span_ns; /* 0 if the stretch had no tick */
	uint64_t collector_cpu_ns, probes_cpu_ns;
	struct live_table actions, functions, macros, losses;
	struct doubts doubts;
};

struct live *live_new(void);

/* Sums up what lies between two lengths of the volume. The summary holds until the next call. */
int live_read(struct live *live, const char *path, uint64_t from, uint64_t to, const struct live_summary **out,
	      struct error *err);

/* How many definitions it holds. They are those of one volume: begin another with a new `live`. */
size_t live_definition_count(const struct live *live);

void live_free(struct live *live);
