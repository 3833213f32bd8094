/*
 * Keeps a collector that cannot keep up from losing events at random: it has the kernel side report only some of the
 * connections, whole, and their requests stand for the others'.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it takes every connection. */
struct overload {
	unsigned halvings; /* one connection in two to this power is taken */
	unsigned crowded_passes;
	uint64_t crowded_since, last_crowded, calm_since;
};

/* What one pass over the ring met. */
struct ring_pass {
	uint64_t began, ended;
	double share; /* of the ring, that the transfers which it took had filled */
	bool crowded; /* transfers have filled over half of the ring, or been lost, since the last pass */
};

/* Returns whether `halvings` has changed. */
bool overload_step(struct overload *overload, struct ring_pass pass);
