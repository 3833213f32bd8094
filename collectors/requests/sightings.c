/* Keeps each task's latest sightings, within bounds. */
#include "collectors/requests/sightings.h"

#include <string.h>

#define MOST_TASKS 8192
#define MOST_STACKS 4096
#define MOST_SIGHTINGS 16 /* of a task */

struct sighted_task {
	size_t count;
	struct sighting sightings[MOST_SIGHTINGS];
};

struct task_key {
	uint64_t process, task;
};

/* Of a row of sightings at one place, the first and the last say the most. */
static void make_room(struct sighted_task *task)
{
	struct sighting *all = task->sightings;
	size_t spare = 1;

	while (spare + 1 < task->count && all[spare - 1].since != all[spare + 1].since)
		spare++;
	spare = spare + 1 < task->count ? spare : 0;
	memmove(all + spare, all + spare + 1, (--task->count - spare) * sizeof *all);
}

static void *get_within(struct map *map, size_t most, const void *key, size_t key_size, size_t size)
{
	return map_count(map) < most ? map_get(map, key, key_size, size, NULL) : map_find(map, key, key_size);
}

void sightings_add(struct sightings *all, uint64_t process, struct search_times times, uint64_t id,
		   const struct await_stack *stack)
{
	const struct task_key key = {process, id};
	struct await_stack *kept = get_within(&all->stacks, MOST_STACKS, stack, sizeof *stack, sizeof *stack);
	struct sighted_task *task = kept ? get_within(&all->tasks, MOST_TASKS, &key, sizeof key, sizeof *task) : NULL;

	if (!task)
		return;
	*kept = *stack;
	if (task->count == MOST_SIGHTINGS)
		make_room(task);
	struct sighting *new = &task->sightings[task->count++];

	*new = task->count > 1 && new[-1].time == times.previous &&new[-1].stack == kept
		       ? new[-1]
		       : (struct sighting){.since = times.latest, .absent = times.previous, .stack = kept};
	new->time = times.latest;
}

struct sighting_list sightings_between(const struct sightings *all, uint64_t process, uint64_t id, uint64_t from,
				       uint64_t to)
{
	const struct sighted_task *task =
		map_find(&all->tasks, &(struct task_key){process, id}, sizeof(struct task_key));
	struct sighting_list list = {0};

	for (size_t i = task ? task->count : 0; i-- && task->sightings[i].time > from;)
		if (task->sightings[i].time < to)
			list = (struct sighting_list){&task->sightings[i], list.count + 1};
	return list;
}

const struct await_stack *sightings_just_left(const struct sightings *all, uint64_t process, struct search_times times,
					      uint64_t from)
{
	const struct await_stack *found = NULL;

	map_for_each (struct sighted_task, task, &all->tasks) {
		const struct sighting *last = &task->sightings[task->count - 1];
		const struct sighting *then = last - (last->time == times.latest && task->count > 1);

		if (((const struct task_key *)map_key(task))->process != process || then->time != times.previous ||
		    (then != last && then->since == last->since) || then->absent > from || then->since < from)
			continue;
		if (found && found != then->stack)
			return NULL;
		found = then->stack;
	}
	return found;
}

void sightings_sweep(struct sightings *all, uint64_t before)
{
	map_for_each (struct sighted_task, task, &all->tasks)
		if (task->sightings[task->count - 1].time < before)
			map_remove(&all->tasks, task);
}

void sightings_clear(struct sightings *all)
{
	map_clear(&all->tasks);
	map_clear(&all->stacks);
}
