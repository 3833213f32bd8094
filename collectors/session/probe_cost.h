/*
 * Measures the CPU time of this process's BPF programs. The kernel times programs only on request, and then all of
 * them, at two clock readings a run. So the meter asks for that during one short window a second.
 */
#pragma once

#include "collectors/loader/hooks.h"

struct probe_meter;

/* What the last window saw. */
struct probe_reading {
	double share;	   /* of one CPU, in all programs but the hooks on macros, which time themselves */
	double macro_rate; /* the whole machine's macros, each nanosecond */
};

/* Call it once all programs are loaded. Returns NULL, which the others take, where the kernel will not time them. */
struct probe_meter *probe_meter_new(const struct hooks *hooks);

/*
 * Opens or closes the window when that is due, but not while the hooks rest. Call it every few tens of milliseconds,
 * and sooner if it returns that the window is open.
 */
bool probe_meter_poll(struct probe_meter *meter, uint64_t now, bool resting);

/* Call it each second. */
struct probe_reading probe_meter_read(struct probe_meter *meter);

void probe_meter_free(struct probe_meter *meter);
