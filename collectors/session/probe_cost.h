/*
 * Measures the CPU time of this process's BPF programs. The kernel times programs only on request, and then all of
 * them, at two clock readings a run. So the meter asks for that during one short window a second, and scales what it
 * sees.
 */
#pragma once

#include <stdint.h>

struct probe_meter;

/* Call it once all programs are loaded. Returns NULL, which the others take, where the kernel will not time them. */
struct probe_meter *probe_meter_new(void);

/* Opens or closes the window when that is due. Call it every few tens of milliseconds. */
void probe_meter_poll(struct probe_meter *meter, uint64_t now);

/* The estimate for the last `span_ns`, or TAPE_UNKNOWN. */
uint64_t probe_meter_read(struct probe_meter *meter, uint64_t span_ns);

void probe_meter_free(struct probe_meter *meter);
