/* Cuts a thread's time into slices. It is all inline, since nearly every event takes this way. */
#pragma once

#include "collectors/requests/state.h"

#include <string.h>

/* A stretch of one thread's time, and what it used. */
struct slice {
	uint64_t began, ended;
	uint64_t cpu_ns, ready_ns;
	uint64_t bytes_read, bytes_written;
	const struct rare_counts *rare; /* NULL if they are all 0; else valid until the thread's next slice ends */
	uint32_t macros;
	bool missed_macros;
	bool asleep;  /* for most of it */
	bool is_last; /* of the parts that an event ends */
};

/* A slice, cut where the system call or the sleep that ended it began. Where that is unseen, `call` takes no time. */
struct slice_parts {
	struct slice before, call;
};

static inline uint64_t slice_length(const struct slice *slice)
{
	return slice->ended - slice->began;
}

/* Gives a thread its first reading. */
APART void slices_begin(struct thread *thread, const struct slice_event *event);

/* Brings the thread's rare counts up to date, and returns what they have grown by. */
APART const struct rare_counts *slices_count_rare(struct thread *thread, const struct slice_event *event);

/* What a clock shows of the two parts of a slice. */
struct split {
	uint64_t before, call;
};

/* Moves a clock on to `end`, but never back. Its reading at the `cut` is taken to lie between the two. */
static inline struct split advance(__u64 *clock, uint64_t cut, uint64_t end)
{
	const uint64_t start = *clock;

	if (RARELY(cut < start || end < cut)) {
		end = greatest_of(end, start);
		cut = least_of(greatest_of(cut, start), end);
	}
	*clock = end;
	return (struct split){cut - start, end - cut};
}

/* Ends the thread's open slice. Both parts must then be charged, in order. */
static inline void thread_end_slice(struct thread *thread, const struct slice_event *event, struct slice_parts *parts)
{
	if (RARELY(!thread->time))
		slices_begin(thread, event);
	struct reading *from = &thread->reading;
	const struct reading *to = &event->used;
	const struct rare_counts *rare =
		RARELY(memcmp(&to->rare, &from->rare, sizeof to->rare) != 0) ? slices_count_rare(thread, event) : NULL;
	const bool counts_call = to->flags & READING_COUNTS_CALL, missed_macros = to->flags & READING_MISSED_MACROS;
	const uint64_t began = thread->time;
	struct instant cut = event->call;

	if (!cut.time || !cut.cpu_ns)
		cut = (struct instant){event->event.time, to->cpu_ns, to->ready_ns};

	const struct split wall = advance(&thread->time, cut.time, event->event.time),
			   cpu = advance(&from->cpu_ns, cut.cpu_ns, to->cpu_ns),
			   ready = advance(&from->ready_ns, cut.ready_ns, to->ready_ns);

	parts->before = (struct slice){
		.began = began,
		.ended = began + wall.before,
		.cpu_ns = cpu.before,
		.ready_ns = ready.before,
		.bytes_read = to->bytes_read - from->bytes_read,
		.bytes_written = to->bytes_written - from->bytes_written,
		.rare = rare,
		.macros = excess_of(to->macros - from->macros, counts_call),
		.missed_macros = missed_macros,
	};
	parts->call = (struct slice){
		.began = parts->before.ended,
		.ended = thread->time,
		.cpu_ns = cpu.call,
		.ready_ns = ready.call,
		.macros = counts_call,
		.missed_macros = missed_macros,
		.is_last = true,
	};
	from->bytes_read = to->bytes_read;
	from->bytes_written = to->bytes_written;
	from->macros = to->macros;
	/* What was done for connections that are not reported is nobody's to claim. */
	if (RARELY(thread->passes_over)) {
		thread->account->unseen_ns += cpu.before;
		parts->before = (struct slice){parts->call.began, .ended = parts->call.began};
		thread->passes_over = false;
	}
}

/* The same for a transfer, whose bytes go to the part that is its call. */
static inline void thread_end_transfer(struct thread *thread, const struct transfer_event *transfer, bool sent,
				       struct slice_parts *parts)
{
	static const struct rare_counts one_find = {.finds = 1};
	struct slice *before = &parts->before, *call = &parts->call;
	const bool from_file = transfer->flags & TRANSFER_FROM_FILE;

	thread_end_slice(thread, &transfer->slice, parts);
	if (!call->macros)
		return;
	if (sent) {
		call->bytes_written = transfer->size;
		before->bytes_written = excess_of(before->bytes_written, transfer->size);
	}
	if (!sent || RARELY(from_file)) {
		call->bytes_read = transfer->size;
		before->bytes_read = excess_of(before->bytes_read, transfer->size);
	}
	if (RARELY(from_file)) {
		call->rare = &one_find;
		if (before->rare && thread->rare_growth.finds)
			thread->rare_growth.finds--;
	}
}
