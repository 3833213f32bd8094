/* Cuts a thread's time into slices. It is all inline, since nearly every event takes this way. */
#pragma once

#include "collectors/requests/state.h"

#include <string.h>

/* A stretch of one thread's time, and what it used. */
struct slice {
	uint64_t began, ended;
	uint64_t cpu_ns, ready_ns;
	uint64_t bytes_read, bytes_written;
	const struct rare_counts *rare; /* NULL if they are all 0; else it points into the slice's parts */
	uint32_t macros;
	bool missed_macros;
	bool asleep;  /* for most of it */
	bool is_last; /* of the parts that an event ends */
};

/* A slice, cut where the system call or the sleep that ended it began. Where that is unseen, `call` takes no time. */
struct slice_parts {
	struct slice before, call;
	struct rare_counts rare; /* of `before` */
};

static inline uint64_t slice_length(const struct slice *slice)
{
	return slice->ended - slice->began;
}

/* Gives a thread its first reading. */
SELDOM void slices_begin(struct thread *thread, const struct slice_event *event);

/* Gives the part before the call what the thread's rare counts have grown by. */
void slices_count_rare(const struct thread *thread, const struct slice_event *event, struct slice_parts *parts);

/* Ends the thread's open slice. Both parts must then be charged, in order. */
static inline void thread_end_slice(struct thread *thread, const struct slice_event *event, struct slice_parts *parts)
{
	if (!thread->time)
		slices_begin(thread, event);
	struct reading *from = &thread->reading;
	const struct reading *to = &event->used;
	struct slice *before = &parts->before, *call = &parts->call;
	const uint64_t began = thread->time, ended = greatest_of(event->event.time, began);
	const uint64_t cpu_ns = excess_of(to->cpu_ns, from->cpu_ns), ready_ns = excess_of(to->ready_ns, from->ready_ns);
	const bool counts_call = to->flags & READING_COUNTS_CALL, missed_macros = to->flags & READING_MISSED_MACROS;
	uint64_t cut = ended, call_cpu_ns = 0, call_ready_ns = 0;

	if (event->call.time && event->call.cpu_ns) {
		cut = least_of(greatest_of(event->call.time, began), ended);
		call_cpu_ns = least_of(excess_of(to->cpu_ns, event->call.cpu_ns), cpu_ns);
		call_ready_ns = least_of(excess_of(to->ready_ns, event->call.ready_ns), ready_ns);
	}
	*call = (struct slice){
		.began = cut,
		.ended = ended,
		.cpu_ns = call_cpu_ns,
		.ready_ns = call_ready_ns,
		.macros = counts_call,
		.missed_macros = missed_macros,
		.is_last = true,
	};
	*before = (struct slice){
		.began = began,
		.ended = cut,
		.cpu_ns = cpu_ns - call_cpu_ns,
		.ready_ns = ready_ns - call_ready_ns,
		.bytes_read = to->bytes_read - from->bytes_read,
		.bytes_written = to->bytes_written - from->bytes_written,
		.macros = excess_of(to->macros - from->macros, counts_call),
		.missed_macros = missed_macros,
	};
	if (memcmp(&to->rare, &from->rare, sizeof to->rare) != 0) {
		slices_count_rare(thread, event, parts);
		from->rare = to->rare;
	}
	/* What was done for connections that are not reported is nobody's to claim. */
	if (thread->passes_over) {
		thread->account->unseen_ns += before->cpu_ns;
		*before = (struct slice){cut, .ended = cut};
		thread->passes_over = false;
	}
	thread->time = ended;
	from->cpu_ns += cpu_ns;
	from->ready_ns += ready_ns;
	from->bytes_read = to->bytes_read;
	from->bytes_written = to->bytes_written;
	from->macros = to->macros;
}

/* The same for a transfer, whose bytes go to the part that is its call. */
static inline void thread_end_transfer(struct thread *thread, const struct transfer_event *transfer,
				       struct slice_parts *parts)
{
	static const struct rare_counts one_find = {.finds = 1};
	struct slice *before = &parts->before, *call = &parts->call;
	const bool from_file = transfer->flags & TRANSFER_FROM_FILE;

	thread_end_slice(thread, &transfer->slice, parts);
	if (!call->macros)
		return;
	if (transfer->kind == TRANSFER_SENT) {
		call->bytes_written = transfer->size;
		before->bytes_written = excess_of(before->bytes_written, transfer->size);
	}
	if (transfer->kind != TRANSFER_SENT || from_file) {
		call->bytes_read = transfer->size;
		before->bytes_read = excess_of(before->bytes_read, transfer->size);
	}
	if (from_file) {
		call->rare = &one_find;
		if (before->rare && parts->rare.finds)
			parts->rare.finds--;
	}
}
