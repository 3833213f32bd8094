/*
 * Uprobes for kernels without sound multi-uprobe links. All the probes of a file become one event in tracefs: the
 * kernel removes events one at a time, under one lock and at two grace periods each, so an event for each probe would
 * take a minute to stop at a thousand functions.
 */
#pragma once

#include "collectors/probes/uprobes.h"

struct trace_events;

/* Uses a private mount if tracefs is not mounted. */
int trace_events_open(struct trace_events **out, struct error *err);

/* As uprobes_attach. Every probe gets the same cookie. */
int trace_events_attach(struct trace_events *events, int program, struct uprobe_places *places, uint32_t pid,
			struct error *err);

/* Call it once every descriptor is closed. */
void trace_events_free(struct trace_events *events);
DEFINE_AUTO(trace_events)
