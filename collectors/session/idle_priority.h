/*
 * Lets the collector drain the ring in the moments that a busy machine has to spare. At its usual priority it would
 * stop a server for a millisecond at a time, and then report that as the server's slowest requests.
 */
#pragma once

#include <stdint.h>

struct idle_priority;

/* For the calling thread. Returns NULL, which the others take, if its priority is unusual or could not be restored. */
struct idle_priority *idle_priority_new(void);

/* The thread gives way to all others until idle_priority_end or, at the latest, until the monotonic time `until`. */
void idle_priority_begin(struct idle_priority *idle_priority, uint64_t until);
void idle_priority_end(struct idle_priority *idle_priority);

void idle_priority_free(struct idle_priority *idle_priority);
