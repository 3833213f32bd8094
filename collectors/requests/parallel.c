/* Finds the overlaps among an entry's stretches on its threads. */
#include "collectors/requests/parallel.h"

#include "collectors/requests/state.h"

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct active_span *)a)->from, ((const struct active_span *)b)->from);
}

static bool was_awaited(const struct work *work, uint32_t tid)
{
	for (size_t i = 0; i < AWAITED_THREADS; i++)
		if (work->awaited[i] == tid)
			return true;
	return work->awaited[AWAITED_THREADS - 1] != 0;
}

static void take_off(struct entry_event *entry, uint64_t wall_ns, uint64_t ready_ns)
{
	ready_ns = least_of(ready_ns, entry->done_ready_ns);
	entry->done_wall_ns = excess_of(entry->done_wall_ns, wall_ns);
	entry->done_ready_ns -= ready_ns;
	entry->done_cpu_ns = excess_of(entry->done_cpu_ns, wall_ns - ready_ns);
}

void parallel_discount(struct work *work)
{
	struct entry_event *entry = &work->entry;
	uint64_t overlap_ns = 0, covered = 0, beside_ns = 0, beside_cpu_ns = 0;

	sort_items(work->active.items, work->active.count, sizeof *work->active.items, by_start);
	vec_for_each (span, &work->active) {
		const uint64_t to = least_of(span->to, entry->done), length = excess_of(to, span->from);

		if (was_awaited(work, span->tid)) {
			overlap_ns += excess_of(least_of(to, covered), span->from);
			covered = to > covered ? to : covered;
		} else {
			beside_ns += length;
			beside_cpu_ns += least_of(span->cpu_ns, length);
		}
	}
	/* A branch that waited for a CPU while another ran held nothing up. */
	take_off(entry, overlap_ns, overlap_ns);

	/* A helper that nothing is seen to wait for, such as a compiler, explains only time that nothing else does. */
	const uint64_t surplus_ns =
		least_of(excess_of(entry->done_wall_ns, excess_of(entry->done, entry->event.time)), beside_ns);

	take_off(entry, surplus_ns, least_of(surplus_ns, beside_ns - beside_cpu_ns));
}
