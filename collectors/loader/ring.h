/* Reads the kernel side's ring of events. */
#pragma once

#include "bpf/abi/events.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void event_handler(void *context, const struct event *event);

/* Closed when zeroed. */
struct ring {
	uint64_t *consumed;
	const uint64_t *produced;
	const uint8_t *bytes; /* mapped twice in a row, so that no event wraps around */
	size_t size;	      /* a power of two */
};

/* Maps a BPF ring buffer of that size. Returns 0 or a negative errno. */
int ring_open(struct ring *ring, int fd, size_t size);

/* Hands over its events in order. Returns false if it stopped at the deadline, and so may have left some. */
bool ring_drain(const struct ring *ring, event_handler *handle, void *context, uint64_t deadline);

void ring_close(struct ring *ring);
