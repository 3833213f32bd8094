/* The kernel side that the analyses share: its settings, its programs, its ring and its sweeps. */
#pragma once

#include "bpf/abi/ea.h"
#include "bpf/abi/events.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/settings.h"
#include "bpf/abi/slices.h"
#include "collectors/loader/programs.h"
#include "collectors/loader/ring.h"
#include "collectors/options/options.h"

struct hooks;

/* Opens the object and applies the selection. `command_pid` is that of COMMAND, held before its exec, or 0. */
int hooks_open(const struct run_options *options, uint32_t command_pid, struct hooks **out, struct error *err);

/* These may be changed until hooks_load, and decide which programs it loads. */
struct settings *hooks_settings(const struct hooks *hooks);
struct probes_settings *hooks_probes_settings(const struct hooks *hooks);

/* Maps and programs go by their names in bpf/. A map may be sized until hooks_load, and has a descriptor after it. */
void hooks_size_map(const struct hooks *hooks, const char *name, uint32_t entries);
int hooks_map_fd(const struct hooks *hooks, const char *name);
struct bpf_program *hooks_program(const struct hooks *hooks, const char *name);

/* For PR, whose own object shares the maps. */
const struct bpf_object *hooks_object(const struct hooks *hooks);

/* The variables that the kernel side shares with parts of the collector, once it is loaded. */
struct hook_variables {
	struct feedback *feedback;
	struct ea_controls *ea_controls;
	const __u32 *ea_found_server;
	const __u64 *lost_events; /* by enum event_type */
	const struct probes_counters *probes_counters;
	__u32 *forks_need_probes;
};

struct hook_variables hooks_variables(const struct hooks *hooks);

/* May be changed at any time. The address changes at hooks_load. */
struct controls *hooks_controls(const struct hooks *hooks);

int hooks_load(struct hooks *hooks, struct error *err);

/* Attaches every tracepoint program that is loaded, and takes the census of running tasks. */
int hooks_attach(struct hooks *hooks, struct error *err);

/* Selects a process and its descendants from now on, whatever the selection says. */
int hooks_add_root(struct hooks *hooks, uint32_t pid, struct error *err);

/* Events flow from now on, and entries that are already open are measured from now. */
void hooks_enable(struct hooks *hooks);

/* Detaches the hooks on macros, which needs settings.may_rest, and attaches them again. */
void hooks_rest(struct hooks *hooks);
int hooks_resume(struct hooks *hooks, struct error *err);

/* For how long they have been attached, in all, at `now`. */
uint64_t hooks_attached_ns(const struct hooks *hooks, uint64_t now);

/* Becomes readable when the kernel side calls for the collector, until the next drain. */
int hooks_ring_fd(const struct hooks *hooks);

/* Hands over the ring's events in order. Returns false if it left some, because `deadline` had passed. */
bool hooks_drain(struct hooks *hooks, event_handler *handle, void *context, uint64_t deadline);

/*
 * Has threads send what they have counted; with controls.closing, they then leave. Returns false if the ring filled up
 * before that was done.
 */
bool hooks_sweep(struct hooks *hooks);

/* Answers the feedback's checks of sockets. */
void hooks_check_sockets(const struct hooks *hooks);

/* Whether the program with this id runs in every system call, and so times itself. */
bool hooks_is_on_macros(const struct hooks *hooks, uint32_t id);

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

/* NULL for any other type of event. */
static inline const struct tally *event_tally(const struct event *event)
{
	return event->type == EVENT_TALLY ? (const void *)(event + 1) : NULL;
}

/* NULL if it has none. */
static inline const struct snapshot *event_snapshot(const struct event *event)
{
	return event->snapshot_at ? (const void *)((const char *)event + event->snapshot_at) : NULL;
}
