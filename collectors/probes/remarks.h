/* What the probes have to tell the user, kept by any thread until the one that writes the tape takes it. */
#pragma once

#include "formats/base/map.h"

#include <pthread.h>
#include <stdint.h>

struct remarks {
	pthread_mutex_t lock;
	struct map counts; /* of uint64_t, by text */
};

#define REMARKS_EMPTY ((struct remarks){.lock = PTHREAD_MUTEX_INITIALIZER})

/* The counts of equal texts add up; 0 is no count. */
__attribute__((format(printf, 3, 4))) void remarks_add(struct remarks *remarks, uint64_t count, const char *format,
						       ...);

/* Hands over all that has been added. The caller clears the map. */
struct map remarks_take(struct remarks *remarks);
