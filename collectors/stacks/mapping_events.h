/* The kernel's reports of every process's executable mappings, execs, forks and exits, from all CPUs in order. */
#pragma once

#include "collectors/stacks/mapping.h"
#include "formats/base/error.h"

enum mapping_event_kind {
	EVENT_MAP,
	EVENT_EXEC,
	EVENT_FORK,
	EVENT_EXIT, /* of the main thread, which others may outlive */
};

struct mapping_event {
	enum mapping_event_kind kind;
	uint32_t pid, parent;
	uint64_t time;
	struct mapping_report mapping;
};

struct mapping_batch {
	const struct mapping_event *events; /* oldest first; valid until the next read */
	size_t count;
	uint64_t lost;	   /* the kernel counts a loss late, with the next event that fits */
	uint64_t gap_from; /* events from this time on may be missing; UINT64_MAX if none is */
};

struct mapping_events;

int mapping_events_open(struct mapping_events **out, struct error *err);

/* Takes the events up to `now`, which must be read from the clock beforehand. */
struct mapping_batch mapping_events_read(struct mapping_events *events, uint64_t now);

void mapping_events_free(struct mapping_events *events);
