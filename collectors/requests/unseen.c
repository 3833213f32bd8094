/* Keeps the list of goroutines that have yet to be seen, and asks for those whose requests wait. */
#include "collectors/requests/unseen.h"

#include "formats/base/clock.h"

#define QUIET_NS (3 * NS_PER_MS)
#define MOST_LISTED 8192
#define MOST_SOUGHT 256

void unseen_add(struct assembly *assembly, const struct who *who, uint64_t id, struct work *request)
{
	if (assembly->setup.search_goroutines && work_is_open(request) && assembly->births.unseen.count < MOST_LISTED)
		*vec_add(&assembly->births.unseen) = (struct unseen){who->process, id, work_refer(request), who->pid};
}

/* NULL once there is no point in looking for it. */
static struct work *request_of(struct assembly *assembly, const struct unseen *unseen)
{
	struct work *request = work_at(unseen->request);

	if (!unseen->id || !work_is_open(request))
		return NULL;
	const struct birth *birth = births_find(&assembly->births, unseen->process, unseen->id);
	const struct goroutine *known = goroutine_find(assembly, unseen->process, unseen->id);

	if (!known)
		return birth && birth->has_ended ? NULL : request;
	return may_run_unseen(known->wait) && goroutine_owner(known).work == request ? request : NULL;
}

static bool is_due(struct assembly *assembly, const struct unseen *unseen, uint64_t now)
{
	const struct work *request = request_of(assembly, unseen);

	return request && request->touched + QUIET_NS < now &&
	       !goroutines_hold_up(assembly, unseen->process, request) && !goroutines_run_for(assembly, request);
}

static int by_process_and_id(const void *a, const void *b)
{
	const struct unseen *left = a, *right = b;

	return COMPARE(left->process, right->process) ?: COMPARE(left->id, right->id);
}

/* Looks for those that are due among `count` of one process. Each that has been looked for gets the id 0. */
static void search_process(struct assembly *assembly, struct unseen *list, size_t count, uint64_t now)
{
	VEC(struct go_sighting) sought = {0};

	for (size_t i = 0; i < count && sought.count < MOST_SOUGHT; i++)
		if ((!i || list[i].id != list[i - 1].id) && is_due(assembly, &list[i], now))
			vec_add(&sought)->id = list[i].id;
	if (sought.count &&
	    assembly->setup.search_goroutines(assembly->setup.context, list->pid, now, sought.items, sought.count)) {
		struct unseen *unseen = list;

		vec_for_each (sighting, &sought) {
			while (unseen->id != sighting->id)
				unseen++;
			struct work *request = request_of(assembly, unseen);

			/* One that waits for the network will be seen in the call that it then makes. */
			if (request && sighting->wait != GO_WAIT_UNSEEN && sighting->wait != GO_WAIT_NETWORK)
				goroutine_add_parked(assembly, unseen->process, sighting, request);
			for (; unseen < list + count && unseen->id == sighting->id; unseen++)
				unseen->id = 0;
		}
	}
	free(sought.items);
}

void unseen_search(struct assembly *assembly, uint64_t now)
{
	struct unseen *list = assembly->births.unseen.items;
	size_t count = 0;

	vec_for_each (unseen, &assembly->births.unseen)
		if (request_of(assembly, unseen))
			list[count++] = *unseen;
	assembly->births.unseen.count = count;
	sort_items(list, count, sizeof *list, by_process_and_id);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && list[end].process == list[first].process)
			end++;
		search_process(assembly, list + first, end - first, now);
	}
}
