/* Goes through the runtime's list of all goroutines. The process runs on meanwhile, so what is read is checked. */
#include "collectors/runtimes/go/search.h"

#include "collectors/runtimes/go/process.h"
#include "formats/base/clock.h"

#define MOST_GOROUTINES 40000
#define TIME_SHARE 100 /* searches take one part in this many of the time */

static int by_id(const void *id, const void *sighting)
{
	return COMPARE(*(const uint64_t *)id, ((const struct go_sighting *)sighting)->id);
}

static uint64_t thread_cpu_ns(void)
{
	struct timespec used = {0};

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec;
}

static void read_stack(struct target *target, const struct go_settings *go, uint64_t address,
		       struct parked_stack *stack)
{
	struct go_routine routine;
	struct go_frame frame = {.outer = target_word(target, address + go->g_frame)};

	if (!target_read(target, address, &routine, sizeof routine))
		return;
	stack->frames[stack->depth++] = routine.parked_ip;
	for (uint64_t least = routine.stack_low; stack->depth < GOROUTINE_FRAMES;) {
		const uint64_t at = frame.outer;

		if (at < least || at >= routine.stack_high || !target_read(target, at, &frame, sizeof frame))
			break;
		stack->frames[stack->depth++] = frame.return_address;
		least = at + sizeof frame;
	}
	stack->is_cut = frame.outer;
}

static bool is_parked(struct target *target, const struct go_settings *go, uint64_t address, uint64_t id)
{
	return (target_word(target, address + go->g_status) & GO_STATUS_MASK) == GO_WAITING &&
	       target_word(target, address + go->g_id) == id;
}

static void describe(const struct go_process *process, uint64_t address, struct go_sighting *sighting)
{
	const struct go_settings *go = &process->program->settings;
	struct target *target = process->target;
	const uint8_t switches = (uint8_t)target_word(target, address + go->g_switches);

	if (!is_parked(target, go, address, sighting->id))
		return;
	enum go_wait wait = go->waits[(uint8_t)target_word(target, address + go->g_reason) % GO_REASONS];

	read_stack(target, go, address, &sighting->stack);
	for (size_t i = 0; wait == GO_WAIT_SEMAPHORE && i < sighting->stack.depth; i++)
		if (sighting->stack.frames[i] - target->bias - go->mutex_wait.start < go->mutex_wait.size)
			wait = GO_WAIT_MUTEX;
	if (is_parked(target, go, address, sighting->id) &&
	    (uint8_t)target_word(target, address + go->g_switches) == switches) {
		sighting->wait = wait;
		sighting->switches = switches;
	}
}

bool go_search(void *state, struct go_sighting *sightings, size_t count)
{
	struct go_process *process = state;
	struct target *target = process->target;
	struct go_range list;

	if (monotonic_ns() < process->next_search)
		return false;
	const uint64_t began = thread_cpu_ns();

	target_allow_reads(target);
	if (!process->program->goroutines_at ||
	    !target_read(target, target->bias + process->program->goroutines_at, &list, sizeof list))
		return true;
	/* The newest are last. */
	const size_t length = list.size < MOST_GOROUTINES ? list.size : MOST_GOROUTINES;
	AUTO_FREE uint64_t *addresses = xcalloc(length + 1, sizeof *addresses);

	target_read(target, list.start + (list.size - length) * sizeof *addresses, addresses,
		    length * sizeof *addresses);
	for (size_t i = length, left = count; i-- && left;) {
		const uint64_t id = target_word(target, addresses[i] + process->program->settings.g_id);
		struct go_sighting *sighting = bsearch(&id, sightings, count, sizeof *sightings, by_id);

		if (sighting && !sighting->stack.depth) {
			describe(process, addresses[i], sighting);
			left--;
		}
	}
	process->next_search = monotonic_ns() + TIME_SHARE * (thread_cpu_ns() - began);
	return true;
}
