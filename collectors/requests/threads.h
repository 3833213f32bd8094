/* Keeps each thread's state, and knows whom it works for. */
#pragma once

#include "collectors/requests/charges.h"
#include "formats/base/clock.h"

#define INTERLEAVING_LASTS_NS (10 * NS_PER_SECOND)

/* For thread_of. */
struct thread *thread_get(struct assembly *assembly, const struct who *who);

static inline bool is_thread_of(const struct thread *thread, const struct who *who)
{
	return thread && thread->who.tid == who->tid && thread->who.process == who->process;
}

/* Makes its state if it has none. */
static inline struct thread *thread_of(struct assembly *assembly, const struct who *who)
{
	struct thread *thread = assembly->recent_thread;

	if (RARELY(!is_thread_of(thread, who)))
		thread = thread_get(assembly, who);
	thread->who = *who;
	return thread;
}

/* NULL if it has none. */
struct thread *thread_find(struct assembly *assembly, uint64_t process, uint32_t tid);

/* Whom the thread is working for, as far as is known. */
static inline struct owner thread_owner(const struct thread *thread)
{
	if (thread->named)
		return (struct owner){thread->named, false};
	return (struct owner){work_resolve(thread->context->current.work), thread->context->current.inferred};
}

/* From now on its context works for `owner`. */
static inline void thread_turn_to(struct assembly *assembly, struct thread *thread, struct owner owner)
{
	thread->context->current.inferred = owner.inferred;
	work_replace(assembly, &thread->context->current.work, owner.work);
}

/* The owner of what the thread does from `since` on: new unclaimed work, unless it has some or an entry that goes on.
 */
struct owner thread_keep_work(struct assembly *assembly, struct thread *thread, uint64_t since);

/* Whom the thread was working for at `time`; zeros if that is forgotten. */
struct past_owner thread_owner_at(const struct thread *thread, uint64_t time);

/* Whether it has lately had several requests under way at once, as an event loop does. */
static inline bool thread_interleaves(const struct thread *thread)
{
	return !thread->runs_go && thread->interleaved_at &&
	       thread->time < thread->interleaved_at + INTERLEAVING_LASTS_NS;
}

/* The thread has read the start of a request. */
static inline void thread_has_read(struct thread *thread, struct work *request)
{
	if (thread->unanswered++ && thread->serves_many_connections)
		thread->interleaved_at = thread->time;
	request->reader = thread;
}

/* Frees a thread that has left, once the requests that it read have their replies. */
void thread_remove_if_done(struct assembly *assembly, struct thread *thread);

/* The request's reply has begun, or never will. */
static inline void thread_has_answered(struct assembly *assembly, struct work *request)
{
	struct thread *reader = request->reader;

	if (!reader)
		return;
	request->reader = NULL;
	reader->unanswered--;
	if (reader->left)
		thread_remove_if_done(assembly, reader);
}

void threads_take_progress(struct assembly *assembly, const struct progress_event *progress);

/* Lets go of the entries that ended before `before`. A thread that sleeps or runs on reports nothing that would. */
void threads_release_ended(struct assembly *assembly, uint64_t before);

/* Lets go of the threads of a process that has ended, in case their last events were lost; or, for 0, of all. */
void threads_forget(struct assembly *assembly, uint64_t process);
