/* The figures that RC measures for each entry, under the names that every table gives them. */
#pragma once

#include "postproc/table.h"

/* In the order of the report: name, type of cell. */
#define METRICS(M)                                                                                                     \
	M(cpu_ns, CELL_NS)                                                                                             \
	M(elapsed_ns, CELL_NS)                                                                                         \
	M(macros, CELL_COUNT)                                                                                          \
	M(finds, CELL_COUNT)                                                                                           \
	M(files, CELL_COUNT)                                                                                           \
	M(getfcs, CELL_COUNT)                                                                                          \
	M(small_frames, CELL_COUNT)                                                                                    \
	M(huge_frames, CELL_COUNT)                                                                                     \
	M(peak_rss, CELL_BYTES)                                                                                        \
	M(queued_ns, CELL_NS)                                                                                          \
	M(ready_ns, CELL_NS)                                                                                           \
	M(blocked_ns, CELL_NS)                                                                                         \
	M(aside_ns, CELL_NS)                                                                                           \
	M(after_ns, CELL_NS)                                                                                           \
	M(bytes_read, CELL_BYTES)                                                                                      \
	M(bytes_written, CELL_BYTES)                                                                                   \
	M(minor_faults, CELL_COUNT)                                                                                    \
	M(major_faults, CELL_COUNT)                                                                                    \
	M(commands, CELL_COUNT)

#define METRIC_ENUMERATOR(name, type) METRIC_##name,
enum {
	METRICS(METRIC_ENUMERATOR) METRIC_COUNT
};

struct metric {
	const char *name;
	enum cell_type type;
	size_t offset; /* in struct record_entry */
};

#define METRIC_ROW(name, type) {#name, type, offsetof(struct record_entry, name)},
static const struct metric metrics[METRIC_COUNT] = {METRICS(METRIC_ROW)};

/* TAPE_UNKNOWN where it was not measured. */
static inline uint64_t metric_value(unsigned metric, const struct record_entry *entry)
{
	return *(const uint64_t *)((const char *)entry + metrics[metric].offset);
}

/* A mean or a difference of the metric's values. */
static inline struct cell metric_mean_cell(unsigned metric, double mean)
{
	if (metrics[metric].type == CELL_BYTES && mean >= 0)
		return cell_bytes(mean < 0x1p63 ? (uint64_t)llround(mean) : TAPE_UNKNOWN);
	return metrics[metric].type == CELL_NS ? cell_signed_ns(mean) : cell_real(mean);
}

/* How many entries the record stands for. */
static inline uint64_t entry_weight(const struct record_entry *entry)
{
	return entry->weight ? entry->weight : 1;
}

/* Whether it would have ENTRY_FAILED if it had failed. Tapes from before that flag have no status and no link. */
static inline bool entry_shows_failure(const struct record_entry *entry)
{
	return entry->flags & ENTRY_FAILED || entry->status || (entry->link && !(entry->flags & ENTRY_BY_TURNS));
}
