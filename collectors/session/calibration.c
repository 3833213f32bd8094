/* Times the cheapest of system calls. */
#include "collectors/session/calibration.h"

#include "formats/base/clock.h"

#define BATCH_CALLS 64

static void cheap_call(void)
{
	getppid();
}

void calibration_begin(struct calibration *calibration)
{
	calibration->bare_ns = quickest_call_ns(cheap_call, BATCH_CALLS);
}

void calibration_end(struct calibration *calibration)
{
	const uint64_t hooked_ns = quickest_call_ns(cheap_call, BATCH_CALLS);

	calibration->reach_ns = hooked_ns > calibration->bare_ns ? hooked_ns - calibration->bare_ns : 0;
}

void calibration_record(const struct calibration *calibration, struct tape_writer *tape,
			const struct hook_counts *before, const struct hook_counts *counts, uint64_t now)
{
	static const struct {
		enum probe_kind probe;
		enum counter events, ns;
	} timings[] = {{PROBE_MACRO, COUNT_MACROS, COUNT_MACROS_NS},
		       {PROBE_TRACED_MACRO, COUNT_TRACED, COUNT_TRACED_NS}};

	for (size_t i = 0; i < ARRAY_SIZE(timings); i++) {
		const uint64_t events = counts->counters[timings[i].events] - before->counters[timings[i].events];
		const uint64_t own_ns = counts->counters[timings[i].ns] - before->counters[timings[i].ns];

		if (events)
			tape_write(tape, RECORD_CALIBRATION,
				   &(struct record_calibration){now, timings[i].probe, events,
								own_ns + events * calibration->reach_ns});
	}
}
