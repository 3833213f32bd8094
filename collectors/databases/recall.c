/* Finds PostgreSQL in a process, and keeps the reading of a large pool's backends from holding up the ring. */
#include "collectors/databases/recall.h"

#include "collectors/databases/postgresql_memory.h"
#include "collectors/stacks/proc.h"
#include "formats/base/clock.h"

#include <fcntl.h>
#include <sys/param.h>

#define TIME_SHARE 10 /* recalling takes one part in this many of the time */
#define BURST_NS (100 * NS_PER_MS)

static void find_top_context(void *context, const struct loaded_module *module)
{
	const struct runtime_file file = {.image = module->image};
	uint64_t address;

	if (strstr(module->name, "postgres") && runtime_file_exports(&file, "TopMemoryContext", &address, NULL))
		*(uint64_t *)context = address + module->bias;
}

bool recall_statements(struct recall *recall, struct stacks *stacks, uint32_t pid, uint64_t time,
		       const struct statement_visitor *visitor)
{
	const uint64_t now = monotonic_ns();
	uint64_t top_context = 0;

	if (recall->paid_until > now + TIME_SHARE * BURST_NS)
		return false;
	const uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	stacks_modules(stacks, pid, time, find_top_context, &top_context);
	struct target target = {.memory = top_context ? proc_open(proc_live_thread(pid), "mem", O_RDONLY) : -1};

	if (target.memory >= 0) {
		target_allow_reads(&target);
		postgresql_memory_list(&target, top_context, visitor);
		cleanup_close(&target.memory);
	}
	recall->paid_until = MAX(recall->paid_until, now) + TIME_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	return true;
}
