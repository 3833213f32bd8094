/*
 * Adds slices to the entries that they belong to, and to their processes' ledgers. The usual steps are inline, since
 * each event takes them twice. The others take a copy of the slice, so that it need not be kept in memory for them.
 */
#pragma once

#include "collectors/requests/pending.h"
#include "collectors/requests/slices.h"

/* For thread_charge. */
APART void charges_replace_turn(struct work *work, uint64_t from, uint64_t to, uint32_t tid);
APART void charges_list_active(struct work *work, uint64_t from, uint64_t to, uint64_t cpu_ns, uint32_t tid);
APART void charges_add_rare(struct entry_event *entry, const struct rare_counts *rare);
APART void charges_add_before_reply(struct entry_event *entry, struct slice slice);
APART uint64_t charges_add_until_end(struct owner owner, struct slice slice, uint32_t tid);

/* Keeps the latest turn and the longest of the earlier ones. */
static inline void note_turn(struct work *work, uint64_t from, uint64_t to, uint32_t tid)
{
	if (work->latest_turn->to == from && work->latest_turn->tid == tid)
		work->latest_turn->to = to;
	else if (USUALLY(work->entry.turn_count < ENTRY_TURNS))
		*(work->latest_turn = &work->entry.turns[work->entry.turn_count++]) =
			(struct entry_turn){from, to, tid};
	else
		charges_replace_turn(work, from, to, tid);
}

static inline void note_active(struct work *work, struct active_span span)
{
	if (RARELY(work->last_active.tid != span.tid))
		charges_list_active(work, span.from, span.to, span.cpu_ns, span.tid);
	else
		work->last_active = span;
}

static inline void add_slice(struct owner owner, const struct slice *slice, uint32_t tid)
{
	struct work *work = owner.work;
	struct entry_event *entry = &work->entry;

	entry->used.wall_ns += slice_length(slice);
	entry->used.cpu_ns += slice->cpu_ns;
	entry->used.ready_ns += slice->ready_ns;
	entry->used.macros += slice->macros;
	entry->used.bytes_read += slice->bytes_read;
	entry->used.bytes_written += slice->bytes_written;
	if (slice->missed_macros)
		entry->missed_macros = true;
	if (RARELY(slice->rare))
		charges_add_rare(entry, slice->rare);
	if (owner.inferred)
		entry->inferred_ns += slice->cpu_ns;
	else
		work_depends_on(work, tid);
	if (RARELY(slice->began < entry->done))
		charges_add_before_reply(entry, *slice);
	if (slice->ended > slice->began) {
		if (!slice->asleep)
			note_active(work, (struct active_span){slice->began, slice->ended, slice->cpu_ns, tid});
		note_turn(work, slice->began, slice->ended, tid);
	}
	if (USUALLY(slice->ended > work->touched))
		work->touched = slice->ended;
	/* A message that has no reply takes as long as the server works on it. */
	if (RARELY(work->ending == EXCHANGE_ONE_WAY) && slice->began <= entry->done)
		work_stamp(work, slice->ended, 0);
}

static inline void remember(struct thread *thread, struct work *work, uint64_t until)
{
	struct past_owner *past = thread->latest;

	if (past->work.id != (work ? work->id : 0)) {
		past = thread->latest = past == &thread->history[HISTORY_LENGTH - 1] ? thread->history : past + 1;
		past->work = work_refer(work);
		past->timer_woke = work && work->unclaimed ? work->timer_woke : 0;
	}
	past->until = until;
}

/* Charges a slice, with the events held in it, to `owner` or to the function or marker that the thread is in. */
static inline void thread_charge(struct assembly *assembly, struct thread *thread, const struct slice *slice,
				 struct owner owner)
{
	/* Most transfers have no call part where no hook sees system calls begin. */
	if (slice->is_last && slice->ended == slice->began && !slice->macros && !slice->cpu_ns &&
	    !thread->pending.first)
		return;
	if (RARELY(thread->named))
		owner = (struct owner){thread->named, false};
	else
		owner.work = work_resolve(owner.work);

	struct work *work = owner.work;

	if (!work) {
		thread->account->between_ns += (int64_t)slice->cpu_ns;
	} else if (work->ended &&
		   RARELY((owner.inferred || work->entry.kind != ENTRY_REQUEST) && slice->ended > work->entry.done)) {
		const uint64_t entries_ns = charges_add_until_end(owner, *slice, thread->who.tid);

		thread->account->entries_ns += entries_ns;
		thread->account->between_ns += (int64_t)(slice->cpu_ns - entries_ns);
	} else {
		add_slice(owner, slice, thread->who.tid);
		if (RARELY(work->unclaimed))
			thread->account->between_ns += (int64_t)slice->cpu_ns;
		else
			thread->account->entries_ns += slice->cpu_ns;
	}
	if (slice->ended > slice->began && !slice->asleep)
		remember(thread, work, slice->ended);
	/* The last part takes all that is left: an interrupt's sample can be stamped later than the next event. */
	if (RARELY(thread->pending.first))
		pending_release(assembly, &thread->pending, owner, slice->is_last ? UINT64_MAX : slice->ended);
}

/* Charges both parts to the present owner. */
void thread_charge_all(struct assembly *assembly, struct thread *thread, struct slice_parts parts);

/* Gives unclaimed work to a request, now and from now on, and moves its CPU time in the ledger of the thread's process.
 */
void thread_claim(struct assembly *assembly, struct thread *thread, struct work *request, struct work *unclaimed);
