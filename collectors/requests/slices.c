/* The rarer steps in cutting a slice. */
#include "collectors/requests/slices.h"

/* All that is known of the time before a thread's first reading is where its call began. */
void slices_begin(struct thread *thread, const struct slice_event *event)
{
	thread->reading = event->used;
	thread->time = event->event.time;
	if (event->call.time && event->call.cpu_ns) {
		thread->time = event->call.time;
		thread->reading.cpu_ns = event->call.cpu_ns;
		thread->reading.ready_ns = event->call.ready_ns;
	}
	thread->reading.rare.lost_events = thread->reading.rare.lost_steps = 0;
	thread->first_cpu_ns = thread->reading.cpu_ns;
	thread->ready_at_idle = thread->reading.ready_ns;
}

const struct rare_counts *slices_count_rare(struct thread *thread, const struct slice_event *event)
{
	const struct rare_counts *from = &thread->reading.rare, *to = &event->used.rare;

	thread->rare_growth = (struct rare_counts){
		.minor_faults = to->minor_faults - from->minor_faults,
		.major_faults = to->major_faults - from->major_faults,
		.finds = to->finds - from->finds,
		.files = to->files - from->files,
		.getfcs = to->getfcs - from->getfcs,
		.small_frames = to->small_frames - from->small_frames,
		.huge_frames = to->huge_frames - from->huge_frames,
		.lost_events = to->lost_events - from->lost_events,
		.lost_steps = to->lost_steps - from->lost_steps,
	};
	thread->reading.rare = *to;
	return &thread->rare_growth;
}
