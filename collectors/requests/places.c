/* Keeps a thread's few places with the most idle time. */
#include "collectors/requests/places.h"

#include "formats/base/clock.h"

/* A runtime may have more than one idle place, as tokio has its poll and its futex. Each has at least this share. */
#define IDLE_ONE_IN 16
/* Older sleep counts for less, as compiling a method anew moves its place. */
#define MEMORY_NS NS_PER_SECOND

void places_credit(struct places *places, uint32_t place, uint64_t idle_ns)
{
	struct place *least = places->known, *found = NULL;

	for (struct place *known = places->known; known < places->known + PLACES; known++) {
		found = known->place == place ? known : found;
		least = known->idle_ns < least->idle_ns ? known : least;
	}
	if (!found)
		*(found = least) = (struct place){.place = place};
	idle_ns = least_of(idle_ns, MEMORY_NS / 4);
	found->idle_ns += idle_ns;
	places->idle_ns += idle_ns;
	if (places->idle_ns < MEMORY_NS)
		return;
	places->idle_ns /= 2;
	for (struct place *known = places->known; known < places->known + PLACES; known++)
		known->idle_ns /= 2;
}

bool places_is_idle(const struct places *places, uint32_t place)
{
	for (const struct place *known = places->known; known < places->known + PLACES; known++)
		if (known->place == place)
			return known->idle_ns >= places->idle_ns / IDLE_ONE_IN;
	return false;
}

void places_forget(struct places *places, uint32_t place)
{
	for (struct place *known = places->known; known < places->known + PLACES; known++) {
		if (known->place == place) {
			places->idle_ns = excess_of(places->idle_ns, known->idle_ns);
			*known = (struct place){0};
		}
	}
}
