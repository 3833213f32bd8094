/* Sums what slices used, and notes when and on which threads an entry was worked on. */
#include "collectors/requests/charges.h"

#include "collectors/requests/calls.h"
#include "collectors/requests/pending.h"

/* Past this many stretches, more are not looked at for overlap. */
#define MOST_ACTIVE_SPANS 256

SELDOM static void replace_shortest_turn(struct work *work, uint64_t from, uint64_t to, uint32_t tid)
{
	struct entry_turn *turns = work->entry.turns;
	unsigned shortest = 0;

	for (unsigned i = 1; i < ENTRY_TURNS; i++)
		if (turns[i].to - turns[i].from < turns[shortest].to - turns[shortest].from)
			shortest = i;
	turns[work->latest_turn = shortest] = (struct entry_turn){from, to, tid};
}

/* Keeps the latest turn and the longest of the earlier ones. */
static inline void note_turn(struct work *work, uint64_t from, uint64_t to, uint32_t tid)
{
	struct entry_turn *latest = &work->entry.turns[work->latest_turn];

	if (latest->to == from && latest->tid == tid)
		latest->to = to;
	else if (work->entry.turn_count < ENTRY_TURNS)
		work->entry.turns[work->latest_turn = work->entry.turn_count++] = (struct entry_turn){from, to, tid};
	else
		replace_shortest_turn(work, from, to, tid);
}

/* A second thread has worked for it, now or before. */
SELDOM static void list_active(struct work *work, const struct slice *slice, uint32_t tid)
{
	if (!work->active.count)
		*vec_add(&work->active) = work->last_active;
	if (work->active.count < MOST_ACTIVE_SPANS)
		*vec_add(&work->active) = (struct active_span){slice->began, slice->ended, slice->cpu_ns, tid};
}

static inline void note_active(struct work *work, const struct slice *slice, uint32_t tid)
{
	if (work->active.count || (work->last_active.tid != tid && work->last_active.tid))
		list_active(work, slice, tid);
	work->last_active.from = slice->began;
	work->last_active.to = slice->ended;
	work->last_active.cpu_ns = slice->cpu_ns;
	work->last_active.tid = tid;
}

SELDOM static void add_rare(struct entry_event *entry, const struct rare_counts *rare)
{
	entry->used.minor_faults += rare->minor_faults;
	entry->used.major_faults += rare->major_faults;
	entry->used.finds += rare->finds;
	entry->used.files += rare->files;
	entry->used.getfcs += rare->getfcs;
	entry->used.small_frames += rare->small_frames;
	entry->used.huge_frames += rare->huge_frames;
	entry->lost_steps += rare->lost_steps;
	entry->flags |= rare->lost_events ? ENTRY_LOSSY : 0;
}

/* The part of a slice that lies before `time`. The thread is taken to have run first, and waited for a CPU later. */
static struct slice slice_until(const struct slice *slice, uint64_t time)
{
	struct slice part = *slice;

	part.ended = least_of(slice->ended, time);
	part.cpu_ns = least_of(part.cpu_ns, slice_length(&part));
	part.ready_ns = least_of(part.ready_ns, slice_length(&part) - part.cpu_ns);
	return part;
}

/* Another thread's slice may be reported only after the reply that it led to. */
SELDOM static void add_before_reply(struct entry_event *entry, const struct slice *slice)
{
	const struct slice part = slice_until(slice, entry->done);

	entry->done_wall_ns += slice_length(&part);
	entry->done_cpu_ns += part.cpu_ns;
	entry->done_ready_ns += part.ready_ns;
}

__attribute__((always_inline)) static inline void add_slice(struct owner owner, const struct slice *slice, uint32_t tid)
{
	struct work *work = owner.work;
	struct entry_event *entry = &work->entry;

	entry->used.wall_ns += slice_length(slice);
	entry->used.cpu_ns += slice->cpu_ns;
	entry->used.ready_ns += slice->ready_ns;
	entry->used.macros += slice->macros;
	entry->used.bytes_read += slice->bytes_read;
	entry->used.bytes_written += slice->bytes_written;
	entry->missed_macros |= slice->missed_macros;
	if (slice->rare)
		add_rare(entry, slice->rare);
	if (owner.inferred)
		entry->inferred_ns += slice->cpu_ns;
	else
		work_depends_on(work, tid);
	if (slice->began < entry->done)
		add_before_reply(entry, slice);
	if (slice->ended > slice->began) {
		if (!slice->asleep)
			note_active(work, slice, tid);
		note_turn(work, slice->began, slice->ended, tid);
	}
	work->touched = greatest_of(slice->ended, work->touched);
	/* A message that has no reply takes as long as the server works on it. */
	if (work->ending == EXCHANGE_ONE_WAY && slice->began <= entry->done)
		work_stamp(work, slice->ended, 0);
}

/* Help after an entry's end is not taken. Returns the CPU time that is. */
SELDOM static uint64_t add_slice_until_end(struct owner owner, const struct slice *slice, uint32_t tid)
{
	if (slice->began >= owner.work->entry.done)
		return 0;
	const struct slice part = slice_until(slice, owner.work->entry.done);

	add_slice(owner, &part, tid);
	return part.cpu_ns;
}

static inline void remember(struct thread *thread, struct work *work, uint64_t until)
{
	struct past_owner *past = &thread->history[thread->latest];

	if (past->work.id != (work ? work->id : 0)) {
		past = &thread->history[thread->latest = (thread->latest + 1) % HISTORY_LENGTH];
		past->work = work_refer(work);
		past->entry = work && !work->unclaimed ? work->id : 0;
		past->timer_woke = work && work->unclaimed ? work->timer_woke : 0;
	}
	past->until = until;
}

void thread_charge(struct assembly *assembly, struct thread *thread, const struct slice *slice, struct owner owner)
{
	/* Most transfers have no call part where no hook sees system calls begin. */
	if (slice->ended == slice->began && slice->is_last && !slice->macros && !slice->cpu_ns &&
	    !thread->pending.first)
		return;
	owner = thread->named ? (struct owner){thread->named, false}
			      : (struct owner){work_resolve(owner.work), owner.inferred};
	struct work *work = owner.work;
	uint64_t entries_ns = 0;

	if (work) {
		entries_ns = slice->cpu_ns;
		if (work->ended && (owner.inferred || work->entry.kind != ENTRY_REQUEST) &&
		    slice->ended > work->entry.done)
			entries_ns = add_slice_until_end(owner, slice, thread->who.tid);
		else
			add_slice(owner, slice, thread->who.tid);
		entries_ns = work->unclaimed ? 0 : entries_ns;
	}
	thread->account->entries_ns += entries_ns;
	thread->account->between_ns += (int64_t)(slice->cpu_ns - entries_ns);
	if (slice->ended > slice->began && !slice->asleep)
		remember(thread, work, slice->ended);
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

static void add_work(struct work *request, const struct work *unclaimed)
{
	struct entry_event *to = &request->entry;
	const struct entry_event *from = &unclaimed->entry;

	for (size_t i = 0; i < USAGE_FIGURES; i++)
		((__u64 *)&to->used)[i] += ((const __u64 *)&from->used)[i];
	to->inferred_ns += from->inferred_ns;
	to->missed_macros |= from->missed_macros;
	to->lost_steps += from->lost_steps;
	to->flags |= from->flags & ENTRY_LOSSY;
	for (const struct entry_turn *turn = from->turns; turn < from->turns + from->turn_count; turn++)
		note_turn(request, turn->from, turn->to, turn->tid);
	vec_for_each (span, &unclaimed->active)
		*vec_add(&request->active) = *span;
	for (size_t i = 0; i < AWAITED_THREADS && unclaimed->awaited[i]; i++)
		work_depends_on(request, unclaimed->awaited[i]);
	request->touched = greatest_of(unclaimed->touched, request->touched);
}

void thread_claim(struct assembly *assembly, struct thread *thread, struct work *request, struct work *unclaimed)
{
	thread->account->entries_ns += unclaimed->entry.used.cpu_ns;
	thread->account->between_ns -= (int64_t)unclaimed->entry.used.cpu_ns;
	for (struct past_owner *past = thread->history; past < thread->history + HISTORY_LENGTH; past++)
		if (past->work.id == unclaimed->id)
			*past = (struct past_owner){past->until, work_refer(request), .entry = request->id};
	add_work(request, unclaimed);
	unclaimed->claimant = work_hold(request);
	calls_hand_over(unclaimed, request);
	pending_release(assembly, &unclaimed->pending, (struct owner){request, true}, UINT64_MAX);
}
