/* The arithmetic of an entry's time. */
#include "collectors/analyses/entry_times.h"

#include "formats/base/bounds.h"

#include <stdbool.h>

void entry_times(const struct entry_event *entry, struct record_entry *record)
{
	const uint64_t taken = entry->event.time, served_ns = excess_of(entry->done, taken);
	const uint64_t queued_ns = entry->arrived ? excess_of(taken, entry->arrived) : 0;

	/* A process's threads run side by side, so its parts are sums over them, and may pass its elapsed time. */
	const bool is_process = entry->kind == ENTRY_PROCESS;
	const uint64_t held_ns = is_process ? entry->done_wall_ns : least_of(entry->done_wall_ns, served_ns);

	/* The scheduler's clock can differ from ours by microseconds, but no thread ran for longer than it was held. */
	const uint64_t skew_ns = excess_of(entry->done_cpu_ns, entry->done_wall_ns);
	const uint64_t cpu_ns = least_of(entry->done_cpu_ns, held_ns);

	record->time = taken - queued_ns;
	record->elapsed_ns = queued_ns + served_ns;
	record->queued_ns = entry->arrived ? queued_ns : TAPE_UNKNOWN;
	record->queued_ready_ns = least_of(entry->queued_ready_ns, queued_ns);
	record->cpu_ns = entry->used.cpu_ns - skew_ns;
	record->after_ns = record->cpu_ns - cpu_ns;
	record->ready_ns = least_of(entry->done_ready_ns, held_ns - cpu_ns);
	record->blocked_ns = held_ns - cpu_ns - record->ready_ns;
	record->aside_ns = is_process ? 0 : served_ns - held_ns;
}
