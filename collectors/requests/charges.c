/* The rarer steps in charging a slice, and the claiming of work. */
#include "collectors/requests/charges.h"

#include "collectors/requests/calls.h"

/* Past this many stretches, more are not looked at for overlap. */
#define MOST_ACTIVE_SPANS 256

void charges_replace_turn(struct work *work, uint64_t from, uint64_t to, uint32_t tid)
{
	struct entry_turn *turns = work->entry.turns;
	unsigned shortest = 0;

	for (unsigned i = 1; i < ENTRY_TURNS; i++)
		if (turns[i].to - turns[i].from < turns[shortest].to - turns[shortest].from)
			shortest = i;
	*(work->latest_turn = &turns[shortest]) = (struct entry_turn){from, to, tid};
}

void charges_list_active(struct work *work, uint64_t from, uint64_t to, uint64_t cpu_ns, uint32_t tid)
{
	const struct active_span span = {from, to, cpu_ns, tid};

	if (!work->active.count && !work->last_active.to) {
		work->last_active = span;
		return;
	}
	if (!work->active.count)
		*vec_add(&work->active) = work->last_active;
	if (work->active.count < MOST_ACTIVE_SPANS)
		*vec_add(&work->active) = span;
	work->last_active.tid = 0;
}

void charges_add_rare(struct entry_event *entry, const struct rare_counts *rare)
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
void charges_add_before_reply(struct entry_event *entry, struct slice slice)
{
	const struct slice part = slice_until(&slice, entry->done);

	entry->done_wall_ns += slice_length(&part);
	entry->done_cpu_ns += part.cpu_ns;
	entry->done_ready_ns += part.ready_ns;
}

/* Help after an entry's end is not taken. Returns the CPU time that is. */
uint64_t charges_add_until_end(struct owner owner, struct slice slice, uint32_t tid)
{
	if (slice.began >= owner.work->entry.done)
		return 0;
	const struct slice part = slice_until(&slice, owner.work->entry.done);

	add_slice(owner, &part, tid);
	return part.cpu_ns;
}

void thread_charge_all(struct assembly *assembly, struct thread *thread, struct slice_parts parts)
{
	thread_charge(assembly, thread, &parts.before, thread->context->current);
	thread_charge(assembly, thread, &parts.call, thread->context->current);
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
	if (request->active.count)
		request->last_active.tid = 0;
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
			*past = (struct past_owner){past->until, work_refer(request), 0};
	add_work(request, unclaimed);
	unclaimed->claimant = work_hold(request);
	calls_hand_over(unclaimed, request);
	pending_release(assembly, &unclaimed->pending, (struct owner){request, true}, UINT64_MAX);
}
