/* Where asyncio's tasks have been found suspended. A *search* looks at all of one process's tasks. */
#pragma once

#include "collectors/runtimes/python/search.h"

/* Empty when zeroed. */
struct sightings {
	struct map tasks;  /* by process and task */
	struct map stacks; /* each by itself */
};

struct sighting {
	uint64_t time;		/* of its search */
	uint64_t since, absent; /* of the first in a row that found it there, and of the search before that */
	const struct await_stack *stack;
};

struct search_times {
	uint64_t previous, latest;
};

struct sighting_list {
	const struct sighting *items; /* oldest first; valid until the next is added */
	size_t count;
};

void sightings_add(struct sightings *all, uint64_t process, struct search_times times, uint64_t id,
		   const struct await_stack *stack);

struct sighting_list sightings_between(const struct sightings *all, uint64_t process, uint64_t id, uint64_t from,
				       uint64_t to);

/* The place of the tasks that were first found there just after `from`, and have just left it; NULL unless there is
 * one. */
const struct await_stack *sightings_just_left(const struct sightings *all, uint64_t process, struct search_times times,
					      uint64_t from);

/* Forgets the tasks that were last sighted before `before`. */
void sightings_sweep(struct sightings *all, uint64_t before);

void sightings_clear(struct sightings *all);
