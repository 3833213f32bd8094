/* The kernel side that the analyses share: its settings, its programs, its ring and its sweeps. */
#pragma once

#include "bpf/abi/ea.h"
#include "bpf/abi/events.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/settings.h"
#include "collectors/loader/programs.h"
#include "collectors/options/options.h"

#include <hooks.skel.h>

struct hooks;

/* Opens the object and applies the selection. `command_pid` is that of COMMAND, held before its exec, or 0. */
int hooks_open(const struct run_options *options, uint32_t command_pid, struct hooks **out, struct error *err);

/* No program is loaded unless the settings call for it or someone turns its autoload on. */
struct hooks_bpf *hooks_object(const struct hooks *hooks);

/* May be changed until hooks_load. */
struct settings *hooks_settings(const struct hooks *hooks);

/* May be changed at any time. The address changes at hooks_load. */
struct controls *hooks_controls(const struct hooks *hooks);

int hooks_load(struct hooks *hooks, struct error *err);

/* The descriptor of the map of each process's runtime settings, once loaded. */
int hooks_runtimes_map(const struct hooks *hooks);

/* Attaches every tracepoint program that is loaded, and takes the census of running tasks. */
int hooks_attach(struct hooks *hooks, struct error *err);

/* Events flow from now on, and entries that are already open are measured from now. */
void hooks_enable(struct hooks *hooks);

/* Detaches the hooks on macros, which needs settings.may_rest, and attaches them again. */
void hooks_rest(struct hooks *hooks);
int hooks_resume(struct hooks *hooks, struct error *err);

/* For how long they have been attached, in all, at `now`. */
uint64_t hooks_attached_ns(const struct hooks *hooks, uint64_t now);

/* Becomes readable when the kernel side calls for the collector, until the next drain. */
int hooks_ring_fd(const struct hooks *hooks);

/* Hands over the ring's events in order. Returns false if it left some, to let the caller do other work. */
bool hooks_drain(struct hooks *hooks, void (*handle)(void *context, const struct event *event), void *context);

/* With controls.closing, both end whatever is open. */
enum sweep_step {
	SWEEP_THREADS, /* has threads send what they have counted */
	SWEEP_ENTRIES, /* ends idle requests, and those whose connection has gone */
};

/* Returns false if the ring filled up before the step was done, or entries of a shift are still under way. */
bool hooks_sweep(struct hooks *hooks, enum sweep_step step);

/* Whether the kernel side still follows this image, for when word of its end was lost. */
bool hooks_has_process(const struct hooks *hooks, uint32_t key, uint64_t serial);

/* Totals since the start. */
struct hook_counts {
	uint64_t lost_events[EVENT_TYPES];
	uint64_t counters[COUNTERS];
	uint64_t skipped; /* times that the kernel did not run a hook, because it was already running on that CPU */
};

struct hook_counts hooks_counts(const struct hooks *hooks);

/* One of its counters, far more cheaply. */
uint64_t hooks_counter(const struct hooks *hooks, enum counter counter);

void hooks_free(struct hooks *hooks);

/* The parts that may follow an event's struct; NULL where it has none. */
static inline const struct label *event_label(const struct event *event)
{
	return event->label_at ? (const void *)((const char *)event + event->label_at) : NULL;
}

static inline const struct tally *event_tally(const struct event *event)
{
	return event->tally_at ? (const void *)((const char *)event + event->tally_at) : NULL;
}

static inline const struct snapshot *event_snapshot(const struct event *event)
{
	return event->snapshot_at ? (const void *)((const char *)event + event->snapshot_at) : NULL;
}
