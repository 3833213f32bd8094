/* Cuts each thread's time into slices, charges them, and remembers whom they went to. */
#pragma once

#include "collectors/requests/state.h"

/* A slice, cut where the system call or the sleep that ended it began. Where that is unseen, `call` takes no time. */
struct slice_parts {
	struct slice before, call;
};

/* Makes its state if it has none. */
struct thread *thread_of(struct assembly *assembly, const struct who *who);

/* NULL if it has none. */
struct thread *thread_find(struct assembly *assembly, uint64_t process, uint32_t tid);

/* Ends the thread's open slice. Both parts must then be charged, in order. */
void thread_end_slice(struct thread *thread, const struct slice_event *event, struct slice_parts *parts);

/* Moves the bytes of a transfer to the part that is its call. */
void slice_parts_count_transfer(struct slice_parts *parts, const struct transfer_event *transfer);

/* Whom the thread is working for, as far as is known. */
static inline struct owner thread_owner(const struct thread *thread)
{
	if (thread->named)
		return (struct owner){thread->named, false};
	return (struct owner){work_resolve(thread->context->current.work), thread->context->current.inferred};
}

/* Charges a slice, with the events held in it, to `owner` or to the function or marker that the thread is in. */
void thread_charge(struct assembly *assembly, struct thread *thread, const struct slice *slice, struct owner owner);

/* Charges both parts to the present owner. */
void thread_charge_all(struct assembly *assembly, struct thread *thread, const struct slice_parts *parts);

/* From now on its context works for `owner`. */
static inline void thread_turn_to(struct assembly *assembly, struct thread *thread, struct owner owner)
{
	thread->context->current.inferred = owner.inferred;
	work_replace(assembly, &thread->context->current.work, owner.work);
}

/* The owner of what the thread does from `since` on: new unclaimed work, unless it has some or an entry that goes on.
 */
struct owner thread_keep_work(struct assembly *assembly, struct thread *thread, uint64_t since);

/* Gives unclaimed work to a request, and moves its CPU time in the ledger of the thread's process. */
void thread_claim(struct assembly *assembly, struct thread *thread, struct work *request, struct work *unclaimed);

/* Whom the thread was working for at `time`; zeros if that is forgotten. */
struct past_owner thread_owner_at(const struct thread *thread, uint64_t time);

/* Whether it has lately had several requests under way at once, as an event loop does. */
bool thread_interleaves(const struct thread *thread);

/* The thread has read the start of a request. */
void thread_has_read(struct thread *thread, struct work *request);

/* The request's reply has begun, or never will. */
void thread_has_answered(struct assembly *assembly, struct work *request);

void threads_take_progress(struct assembly *assembly, const struct progress_event *progress);

/* Lets go of the entries that ended before `before`. A thread that sleeps or runs on reports nothing that would. */
void threads_release_ended(struct assembly *assembly, uint64_t before);

/* Lets go of the threads of a process that has ended, in case their last events were lost; or, for 0, of all. */
void threads_forget(struct assembly *assembly, uint64_t process);
