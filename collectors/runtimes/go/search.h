/* Looks for parked goroutines in a process's memory. It is how one that has made no system call is found. */
#pragma once

#include "bpf/abi/goroutines.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct parked_stack {
	uint8_t depth; /* 0 if it is unknown */
	bool is_cut;
	uint64_t frames[GOROUTINE_FRAMES]; /* return addresses, innermost first */
};

struct go_sighting {
	uint64_t id;
	enum go_wait wait; /* GO_WAIT_UNSEEN unless it was found parked */
	uint8_t switches;
	struct parked_stack stack;
};

/*
 * Fills in those of `sightings` that are parked now. They have their ids, in rising order, and are otherwise zero.
 * `state` is go_runtime's for the process. It reads a word of every goroutine, so it returns false, and does nothing,
 * if it has lately used its share of the time.
 */
bool go_search(void *state, struct go_sighting *sightings, size_t count);
