/* Threads' slices, and their processes' ledgers. */
#include "collectors/requests/threads.h"

#include "collectors/requests/goroutine.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/tasks.h"
#include "formats/base/clock.h"

#define INTERLEAVING_LASTS_NS (10 * NS_PER_SECOND)

struct thread_key {
	uint64_t process, tid;
};

struct thread *thread_find(struct assembly *assembly, uint64_t process, uint32_t tid)
{
	return map_find(&assembly->threads, &(struct thread_key){process, tid}, sizeof(struct thread_key));
}

struct thread *thread_of(struct assembly *assembly, const struct who *who)
{
	struct thread *thread = assembly->recent_thread;

	if (!thread || thread->who.tid != who->tid || thread->who.process != who->process) {
		const struct thread_key key = {who->process, who->tid};

		thread = assembly->recent_thread = map_get(&assembly->threads, &key, sizeof key, sizeof *thread, NULL);
	}
	/* One that has left may be kept for its requests' sake, and its id be used again. */
	if (!thread->account) {
		thread->account =
			map_get(&assembly->accounts, &who->process, sizeof who->process, sizeof *thread->account, NULL);
		thread->account->threads++;
		thread->context = &thread->own;
		thread->pending.thread = thread;
		thread->left = false;
		thread->time = 0;
	}
	thread->who = *who;
	return thread;
}

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
	return value < low ? low : least_of(value, high);
}

/* All that is known of the time before a thread's first reading is where its call began. */
static void take_first_reading(struct thread *thread, const struct slice_event *event)
{
	thread->reading = event->used;
	thread->time = event->event.time;
	if (event->call.time && event->call.cpu_ns) {
		thread->time = event->call.time;
		thread->reading.cpu_ns = event->call.cpu_ns;
		thread->reading.ready_ns = event->call.ready_ns;
	}
	thread->reading.lost_events = thread->reading.lost_steps = 0;
	thread->first_cpu_ns = thread->reading.cpu_ns;
	thread->ready_at_idle = thread->reading.ready_ns;
}

void thread_end_slice(struct thread *thread, const struct slice_event *event, struct slice_parts *parts)
{
	if (!thread->time)
		take_first_reading(thread, event);
	const struct reading *from = &thread->reading, *to = &event->used;
	const uint64_t ended = event->event.time > thread->time ? event->event.time : thread->time;
	const uint64_t cpu_ns = excess_of(to->cpu_ns, from->cpu_ns), ready_ns = excess_of(to->ready_ns, from->ready_ns);
	const bool is_cut = event->call.time && event->call.cpu_ns, counts_call = to->flags & READING_COUNTS_CALL;
	const uint64_t cut = is_cut ? clamp(event->call.time, thread->time, ended) : ended;
	const bool missed_macros = to->flags & READING_MISSED_MACROS;

	parts->call = (struct slice){
		.began = cut,
		.ended = ended,
		.used.wall_ns = ended - cut,
		.used.cpu_ns = is_cut ? least_of(excess_of(to->cpu_ns, event->call.cpu_ns), cpu_ns) : 0,
		.used.ready_ns = is_cut ? least_of(excess_of(to->ready_ns, event->call.ready_ns), ready_ns) : 0,
		.used.macros = counts_call,
		.missed_macros = missed_macros,
		.is_last = true,
	};
	parts->before = (struct slice){
		.began = thread->time,
		.ended = cut,
		.used = {cut - thread->time, cpu_ns - parts->call.used.cpu_ns, ready_ns - parts->call.used.ready_ns,
			 to->minor_faults - from->minor_faults, to->major_faults - from->major_faults,
			 excess_of(to->macros - from->macros, counts_call), to->finds - from->finds,
			 to->files - from->files, to->getfcs - from->getfcs, to->bytes_read - from->bytes_read,
			 to->bytes_written - from->bytes_written, to->small_frames - from->small_frames,
			 to->huge_frames - from->huge_frames},
		.lost_events = (uint16_t)(to->lost_events - from->lost_events),
		.lost_steps = (uint16_t)(to->lost_steps - from->lost_steps),
		.missed_macros = missed_macros,
	};
	const struct reading old = *from;

	/* What was done for connections that are not reported is nobody's to claim. */
	if (thread->passes_over) {
		thread->account->unseen_ns += parts->before.used.cpu_ns;
		parts->before = (struct slice){cut, .ended = cut};
		thread->passes_over = false;
	}
	thread->time = ended;
	thread->reading = *to;
	thread->reading.cpu_ns = old.cpu_ns + cpu_ns;
	thread->reading.ready_ns = old.ready_ns + ready_ns;
}

void slice_parts_count_transfer(struct slice_parts *parts, const struct transfer_event *transfer)
{
	struct usage *before = &parts->before.used, *call = &parts->call.used;
	const bool sent = transfer->kind == TRANSFER_SENT, from_file = transfer->flags & TRANSFER_FROM_FILE;

	if (!call->macros)
		return;
	call->bytes_written = sent ? transfer->size : 0;
	call->bytes_read = !sent || from_file ? transfer->size : 0;
	call->finds = from_file;
	before->bytes_written = excess_of(before->bytes_written, call->bytes_written);
	before->bytes_read = excess_of(before->bytes_read, call->bytes_read);
	before->finds = excess_of(before->finds, call->finds);
}

static void remember(struct thread *thread, struct work *work, uint64_t until)
{
	struct past_owner *past = &thread->history[thread->latest];

	if (past->work.id != (work ? work->id : 0)) {
		past = &thread->history[thread->latest = (thread->latest + 1) % HISTORY_LENGTH];
		*past = (struct past_owner){.work = work_refer(work)};
		if (work && work->unclaimed)
			past->timer_woke = work->timer_woke;
		else if (work)
			past->entry = work->id;
	}
	past->until = until;
}

void thread_charge(struct assembly *assembly, struct thread *thread, const struct slice *slice, struct owner owner)
{
	owner = thread->named ? (struct owner){thread->named, false}
			      : (struct owner){work_resolve(owner.work), owner.inferred};

	/* Most transfers have no call part where no hook sees system calls begin. */
	if (!slice->used.wall_ns && !slice->used.macros && slice->is_last && !thread->pending.first &&
	    !slice->used.cpu_ns)
		return;
	const uint64_t taken_ns = owner.work ? work_charge(owner, slice, thread->who.tid) : 0;
	const uint64_t entries_ns = owner.work && !owner.work->unclaimed ? taken_ns : 0;

	thread->account->entries_ns += entries_ns;
	thread->account->between_ns += (int64_t)(slice->used.cpu_ns - entries_ns);
	if (slice->ended > slice->began && !slice->asleep)
		remember(thread, owner.work, slice->ended);
	/* The last part takes all that is left: an interrupt's sample can be stamped later than the event that follows.
	 */
	if (thread->pending.first)
		pending_release(assembly, &thread->pending, owner, slice->is_last ? UINT64_MAX : slice->ended);
}

void thread_charge_all(struct assembly *assembly, struct thread *thread, const struct slice_parts *parts)
{
	thread_charge(assembly, thread, &parts->before, thread->context->current);
	thread_charge(assembly, thread, &parts->call, thread->context->current);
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

void thread_claim(struct assembly *assembly, struct thread *thread, struct work *request, struct work *unclaimed)
{
	thread->account->entries_ns += unclaimed->entry.used.cpu_ns;
	thread->account->between_ns -= (int64_t)unclaimed->entry.used.cpu_ns;
	for (struct past_owner *past = thread->history; past < thread->history + HISTORY_LENGTH; past++)
		if (past->work.id == unclaimed->id)
			*past = (struct past_owner){past->until, work_refer(request), .entry = request->id};
	work_claim(assembly, request, unclaimed);
}

struct past_owner thread_owner_at(const struct thread *thread, uint64_t time)
{
	if (time >= thread->time) {
		struct work *work = thread_owner(thread).work;

		return (struct past_owner){.work = work_refer(work),
					   .entry = work && !work->unclaimed ? work->id : 0,
					   .timer_woke = work ? work->timer_woke : 0};
	}
	/* The oldest that is remembered may have begun after that time. */
	for (unsigned age = 0; age + 1 < HISTORY_LENGTH; age++) {
		const unsigned index = thread->latest + HISTORY_LENGTH - age;

		if (thread->history[(index - 1) % HISTORY_LENGTH].until <= time)
			return thread->history[index % HISTORY_LENGTH];
	}
	return (struct past_owner){0};
}

bool thread_interleaves(const struct thread *thread)
{
	return !thread->runs_go && thread->interleaved_at &&
	       thread->time < thread->interleaved_at + INTERLEAVING_LASTS_NS;
}

void thread_has_read(struct thread *thread, struct work *request)
{
	if (thread->unanswered++ && thread->serves_many_connections)
		thread->interleaved_at = thread->time;
	request->reader = thread;
}

static void remove_if_done(struct assembly *assembly, struct thread *thread)
{
	if (!thread->left || thread->unanswered)
		return;
	if (assembly->recent_thread == thread)
		assembly->recent_thread = NULL;
	map_remove(&assembly->threads, thread);
}

void thread_has_answered(struct assembly *assembly, struct work *request)
{
	struct thread *reader = TAKE(request->reader);

	if (!reader)
		return;
	reader->unanswered--;
	remove_if_done(assembly, reader);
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
	remove_if_done(assembly, thread);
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
		      !parts.call.used.wall_ns || (work_is_open(owner.work) && !thread_interleaves(thread))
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
