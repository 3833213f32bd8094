/* Threads' lives, and their processes' ledgers. */
#include "collectors/requests/threads.h"

#include "collectors/requests/goroutine.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/tasks.h"

struct thread_key {
	uint64_t process, tid;
};

struct thread *thread_find(struct assembly *assembly, uint64_t process, uint32_t tid)
{
	return map_find(&assembly->threads, &(struct thread_key){process, tid}, sizeof(struct thread_key));
}

struct thread *thread_get(struct assembly *assembly, const struct who *who)
{
	const struct thread_key key = {who->process, who->tid};
	struct thread *thread = map_get(&assembly->threads, &key, sizeof key, sizeof *thread, NULL);

	/* One that has left may be kept for its requests' sake, and its id be used again. */
	if (!thread->account) {
		thread->account =
			map_get(&assembly->accounts, &who->process, sizeof who->process, sizeof *thread->account, NULL);
		thread->account->threads++;
		thread->context = &thread->own;
		thread->latest = thread->latest ?: thread->history;
		thread->pending.thread = thread;
		thread->left = false;
		thread->time = 0;
	}
	return assembly->recent_thread = thread;
}

struct owner thread_keep_work(struct assembly *assembly, struct thread *thread, uint64_t since)
{
	const struct work *current = work_resolve(thread->context->current.work);

	if (!current || current->ended) {
		struct work *unclaimed = work_begin_unclaimed(assembly, &thread->who, since);

		thread_turn_to(assembly, thread, (struct owner){unclaimed, true});
		work_release(assembly, unclaimed);
	}
	return (struct owner){work_resolve(thread->context->current.work), thread->context->current.inferred};
}

struct past_owner thread_owner_at(const struct thread *thread, uint64_t time)
{
	if (time >= thread->time) {
		struct work *work = thread_owner(thread).work;

		return (struct past_owner){.work = work_refer(work), .timer_woke = work ? work->timer_woke : 0};
	}
	/* The oldest that is remembered may have begun after that time. */
	for (unsigned age = 0; age + 1 < HISTORY_LENGTH; age++) {
		const unsigned index = thread->latest - thread->history + HISTORY_LENGTH - age;

		if (thread->history[(index - 1) % HISTORY_LENGTH].until <= time)
			return thread->history[index % HISTORY_LENGTH];
	}
	return (struct past_owner){0};
}

void thread_remove_if_done(struct assembly *assembly, struct thread *thread)
{
	if (!thread->left || thread->unanswered)
		return;
	map_remove(&assembly->threads, thread);
}

static void write_ledger(struct assembly *assembly, const struct thread *thread, uint64_t time, uint64_t kernel_ns)
{
	struct account *account = thread->account;
	const struct ledger_event ledger = {
		{EVENT_LEDGER, .time = time, .who = thread->who},
		kernel_ns,
		account->entries_ns,
		account->shared_ns,
		account->between_ns > 0 ? account->between_ns : 0,
		account->unseen_ns,
	};

	account->entries_ns = account->shared_ns = account->unseen_ns = 0;
	account->between_ns -= (int64_t)ledger.between_ns;
	assembly->setup.deliver(assembly->setup.context, &ledger.event, &(struct claim){0});
}

static void leave(struct assembly *assembly, struct thread *thread)
{
	struct account *account = TAKE(thread->account);

	pending_release(assembly, &thread->pending, thread_owner(thread), UINT64_MAX);
	if (thread->goroutine)
		goroutine_detach(assembly, thread->goroutine);
	tasks_forget(assembly, thread);
	work_replace(assembly, &thread->own.current.work, NULL);
	work_replace(assembly, &thread->named, NULL);
	if (!--account->threads)
		map_remove(&assembly->accounts, account);
	thread->left = true;
	if (assembly->recent_thread == thread)
		assembly->recent_thread = NULL;
	thread_remove_if_done(assembly, thread);
}

/* Ends the slice of a thread that sleeps or leaves. A sleep that the end of the run cuts short may be an idle one. */
static void end_open_slice(struct assembly *assembly, struct thread *thread, const struct progress_event *progress)
{
	const struct owner owner = thread_owner(thread);
	struct slice_parts parts;

	thread_end_slice(thread, &progress->slice, &parts);
	parts.call.asleep = true;
	thread_charge(assembly, thread, &parts.before, owner);
	thread_charge(assembly, thread, &parts.call,
		      !slice_length(&parts.call) || (work_is_open(owner.work) && !thread_interleaves(thread))
			      ? owner
			      : (struct owner){0});
}

void threads_take_progress(struct assembly *assembly, const struct progress_event *progress)
{
	struct thread *thread = thread_of(assembly, &progress->slice.event.who);
	const bool is_news = !progress->runs && progress->slice.event.time >= thread->time;

	if (is_news)
		end_open_slice(assembly, thread, progress);
	if (thread->first_cpu_ns)
		thread->account->between_ns += (int64_t)excess_of(thread->first_cpu_ns, progress->cpu_at_start);
	thread->first_cpu_ns = 0;
	write_ledger(assembly, thread, progress->sent, progress->kernel_ns);

	/* A request that has been answered would otherwise not be delivered until its thread woke. */
	const struct work *current = work_resolve(thread->context->current.work);

	if (progress->leaves)
		leave(assembly, thread);
	else if (is_news && current && current->ended)
		thread_turn_to(assembly, thread, (struct owner){0});
}

void threads_release_ended(struct assembly *assembly, uint64_t before)
{
	map_for_each (struct thread, thread, &assembly->threads) {
		const struct work *current = thread->left ? NULL : work_resolve(thread->context->current.work);

		tasks_sweep(assembly, thread, before);
		if (current && current->ended && current->entry.done < before)
			thread_turn_to(assembly, thread, (struct owner){0});
		if (thread->named && thread->named->ended && thread->named->entry.done < before)
			work_replace(assembly, &thread->named, NULL);
	}
}

void threads_forget(struct assembly *assembly, uint64_t process)
{
	if (process && !map_find(&assembly->accounts, &process, sizeof process))
		return;
	map_for_each (struct thread, thread, &assembly->threads)
		if (!thread->left && (!process || thread->who.process == process))
			leave(assembly, thread);
}
