/*
 * Lets the collector drain the ring in the moments that a busy machine has to spare. At its usual priority it would
 * stop a server for a millisecond at a time, and then report that as the server's slowest requests.
 */
#pragma once

#include <stdint.h>

struct courtesy;

/* For the calling thread. Returns NULL, which the others take, if its priority is unusual or could not be restored. */
struct courtesy *courtesy_new(void);

/* The thread gives way to all others until courtesy_end or, at the latest, until the monotonic time `until`. */
void courtesy_begin(struct courtesy *courtesy, uint64_t until);
void courtesy_end(struct courtesy *courtesy);

void courtesy_free(struct courtesy *courtesy);
