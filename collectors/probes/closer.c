/* Gives each descriptor a thread, from a ring of slots that are joined before they are used again. */
#include "collectors/probes/closer.h"

#include "formats/base/memory.h"
#include "formats/base/thread.h"

#include <stdbool.h>
#include <stdint.h>

#define SLOTS 128

struct slot {
	pthread_t thread;
	bool running;
};

struct closer {
	struct slot slots[SLOTS];
	size_t next;
};

struct closer *closer_new(void)
{
	return xcalloc(1, sizeof(struct closer));
}

static void *close_descriptor(void *descriptor)
{
	close((int)(intptr_t)descriptor);
	return NULL;
}

static void join(const struct slot *slot)
{
	if (slot->running)
		pthread_join(slot->thread, NULL);
}

void closer_close(struct closer *closer, int descriptor)
{
	struct slot *slot = &closer->slots[closer->next++ % SLOTS];

	join(slot);
	slot->running = thread_start(&slot->thread, close_descriptor, (void *)(intptr_t)descriptor) == 0;
	if (!slot->running)
		close(descriptor);
}

void closer_free(struct closer *closer)
{
	if (!closer)
		return;
	for (size_t i = 0; i < SLOTS; i++)
		join(&closer->slots[i]);
	free(closer);
}
