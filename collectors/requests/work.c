/* Adds up an entry's slices, and delivers it when it is complete. */
#include "collectors/requests/calls.h"
#include "collectors/requests/parallel.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/threads.h"

#include <string.h>

#define UNCLAIMED_ID (UINT64_C(1) << 63)
/* Past this many stretches, more are not looked at for overlap. */
#define MOST_ACTIVE_SPANS 256

static struct work *take_spare(struct assembly *assembly, uint64_t id, const struct who *who, uint64_t time)
{
	struct work *work = assembly->spare_work;

	if (work)
		assembly->spare_work = work->claimant;
	else
		work = xrealloc(NULL, 1, sizeof *work);
	memset(work, 0, sizeof *work);
	work->id = id;
	work->holders = 1;
	work->touched = time;
	work->entry.event = (struct event){EVENT_ENTRY, .time = time, .entry = id, .who = *who};
	work->entry.exit = EXIT_NONE;
	return work;
}

struct work *work_begin(struct assembly *assembly, enum entry_kind kind, uint64_t id, const struct who *who,
			uint64_t time)
{
	const uint32_t weight = assembly->setup.entry_weight;
	struct work *work = take_spare(assembly, id ?: 2 * ++assembly->requests + 1, who, time);

	work->label.kind = work->entry.kind = kind;
	work->entry.weight = weight <= 1 || arc4random_uniform(weight) == 0 ? weight : 0;
	return work;
}

struct work *work_begin_unclaimed(struct assembly *assembly, const struct who *who, uint64_t time)
{
	struct work *work = take_spare(assembly, UNCLAIMED_ID | ++assembly->unclaimed, who, time);

	work->unclaimed = true;
	return work;
}

/* Keeps the latest turn and the longest of the earlier ones. */
static inline void note_turn(struct work *work, struct entry_turn turn)
{
	struct entry_turn *turns = work->entry.turns, *latest = &turns[work->latest_turn];
	unsigned shortest = 0;

	if (latest->to == turn.from && latest->tid == turn.tid) {
		latest->to = turn.to;
		return;
	}
	if (work->latest_turn + 1 < ENTRY_TURNS && !latest[1].to) {
		turns[work->latest_turn += latest->to != 0] = turn;
		return;
	}
	for (unsigned i = 1; i < ENTRY_TURNS; i++)
		if (turns[i].to - turns[i].from < turns[shortest].to - turns[shortest].from)
			shortest = i;
	turns[work->latest_turn = shortest] = turn;
}

static void note_active(struct work *work, struct active_span span)
{
	if (!work->active.count && work->last_active.tid && work->last_active.tid != span.tid)
		*vec_add(&work->active) = work->last_active;
	if (work->active.count && work->active.count < MOST_ACTIVE_SPANS)
		*vec_add(&work->active) = span;
	work->last_active = span;
}

void work_depends_on(struct work *work, uint32_t tid)
{
	uint32_t *known = work->awaited;

	while (known < work->awaited + AWAITED_THREADS - 1 && *known && *known != tid)
		known++;
	*known = tid;
}

static void add_usage(struct usage *sum, const struct usage *more)
{
	__u64 *sums = (__u64 *)sum;

#pragma GCC unroll 16
	for (size_t i = 0; i < USAGE_FIGURES; i++)
		sums[i] += ((const __u64 *)more)[i];
}

/* The part of a slice that lies before `time`. The thread is taken to have run first, and waited for a CPU later. */
static struct slice slice_until(const struct slice *slice, uint64_t time)
{
	struct slice part = *slice;

	part.ended = least_of(slice->ended, time);
	part.used.wall_ns = excess_of(part.ended, part.began);
	part.used.cpu_ns = least_of(part.used.cpu_ns, part.used.wall_ns);
	part.used.ready_ns = least_of(part.used.ready_ns, part.used.wall_ns - part.used.cpu_ns);
	return part;
}

/* Another thread's slice may be reported only after the reply that it led to. */
static void add_before_reply(struct entry_event *entry, const struct slice *slice)
{
	const struct slice part = slice_until(slice, entry->done);

	entry->done_wall_ns += part.used.wall_ns;
	entry->done_cpu_ns += part.used.cpu_ns;
	entry->done_ready_ns += part.used.ready_ns;
}

uint64_t work_charge(struct owner owner, const struct slice *slice, uint32_t tid)
{
	struct work *work = owner.work;
	struct entry_event *entry = &work->entry;
	struct slice part;

	if (work->ended && slice->ended > entry->done && (owner.inferred || entry->kind != ENTRY_REQUEST)) {
		if (slice->began >= entry->done)
			return 0;
		part = slice_until(slice, entry->done);
		slice = &part;
	}
	add_usage(&entry->used, &slice->used);
	if (!owner.inferred)
		work_depends_on(work, tid);
	if (slice->began < entry->done)
		add_before_reply(entry, slice);
	entry->inferred_ns += owner.inferred ? slice->used.cpu_ns : 0;
	entry->missed_macros |= slice->missed_macros;
	entry->lost_steps += slice->lost_steps;
	entry->flags |= slice->lost_events ? ENTRY_LOSSY : 0;
	if (slice->ended > slice->began) {
		if (!slice->asleep)
			note_active(work, (struct active_span){slice->began, slice->ended, slice->used.cpu_ns, tid});
		note_turn(work, (struct entry_turn){slice->began, slice->ended, tid});
	}
	work->touched = slice->ended > work->touched ? slice->ended : work->touched;
	/* A message that has no reply takes as long as the server works on it. */
	if (work->ended && work->ending == EXCHANGE_ONE_WAY && slice->began <= entry->done)
		work_stamp(work, slice->ended, 0);
	return slice->used.cpu_ns;
}

void work_stamp(struct work *work, uint64_t time, uint64_t late_ns)
{
	struct entry_event *entry = &work->entry;

	late_ns = least_of(late_ns, excess_of(time, entry->event.time + 1));
	if (time - late_ns < entry->done)
		return;
	entry->done = time - late_ns;
	entry->done_wall_ns = excess_of(entry->used.wall_ns, late_ns);
	entry->done_cpu_ns = entry->used.cpu_ns;
	entry->done_ready_ns = excess_of(entry->used.ready_ns, late_ns);
}

void work_claim(struct assembly *assembly, struct work *request, struct work *unclaimed)
{
	struct entry_event *to = &request->entry;
	const struct entry_event *from = &unclaimed->entry;

	add_usage(&to->used, &from->used);
	to->inferred_ns += from->inferred_ns;
	to->missed_macros |= from->missed_macros;
	to->lost_steps += from->lost_steps;
	to->flags |= from->flags & ENTRY_LOSSY;
	for (const struct entry_turn *turn = from->turns; turn < from->turns + ENTRY_TURNS; turn++)
		if (turn->to > turn->from)
			note_turn(request, *turn);
	vec_for_each (span, &unclaimed->active)
		*vec_add(&request->active) = *span;
	for (size_t i = 0; i < AWAITED_THREADS && unclaimed->awaited[i]; i++)
		work_depends_on(request, unclaimed->awaited[i]);
	request->touched = unclaimed->touched > request->touched ? unclaimed->touched : request->touched;
	unclaimed->claimant = work_hold(request);
	calls_hand_over(unclaimed, request);
	pending_release(assembly, &unclaimed->pending, (struct owner){request, true}, UINT64_MAX);
}

void work_end(struct assembly *assembly, struct work *work, enum exchange_ending ending, uint64_t time)
{
	if (ending != EXCHANGE_ANSWERED || !work->entry.done)
		work_stamp(work, time, 0);
	thread_has_answered(assembly, work);
	calls_finish_all(assembly, work);
	work->ended = true;
	work->ending = ending;
}

static unsigned flags_of(const struct work *work)
{
	const struct exchange *exchange = &work->label.exchange;
	const bool unanswered = work->ending == EXCHANGE_UNANSWERED && !(work->entry.flags & ENTRY_UNFINISHED);

	return (unanswered ? ENTRY_UNANSWERED : 0) | (work->ending == EXCHANGE_ONE_WAY ? ENTRY_ONE_WAY : 0) |
	       (exchange->lossy ? ENTRY_LOSSY : 0) | (exchange->more_commands ? ENTRY_MORE_COMMANDS : 0) |
	       (exchange->handshake ? ENTRY_HANDSHAKE : 0) | (exchange->failed ? ENTRY_FAILED : 0) |
	       (exchange->by_turns ? ENTRY_BY_TURNS : 0);
}

static void deliver(struct assembly *assembly, struct work *work)
{
	const struct claim claim = {&work->label, work->id, .entry_weight = work->entry.weight};

	if (work->active.count)
		parallel_discount(work);
	work->entry.flags |= flags_of(work);
	assembly->setup.deliver(assembly->setup.context, &work->entry.event, &claim);
}

/* Returns the work that it held, if any. */
__attribute__((noinline)) static struct work *finish(struct assembly *assembly, struct work *work)
{
	struct work *claimant = work->claimant;

	if (work->pending.first)
		pending_release(assembly, &work->pending, (struct owner){0}, UINT64_MAX);
	if (!work->unclaimed && work->ending != EXCHANGE_WITHDRAWN)
		deliver(assembly, work);
	label_clear(&work->label);
	free(work->active.items);
	free(work->contents);
	work->id = 0;
	work->claimant = assembly->spare_work;
	assembly->spare_work = work;
	return claimant;
}

void work_release(struct assembly *assembly, struct work *work)
{
	while (work && !--work->holders)
		work = finish(assembly, work);
}

void work_search(struct work *work, const text_list *texts, const uint8_t *bytes, size_t length, uint64_t size)
{
	if (work->label.has_contents || work->label.contents_cut)
		return;
	length = least_of(length, SEARCHED_BYTES - work->contents_length);
	work->contents = xrealloc(work->contents, work->contents_length + length + 1, 1);
	memcpy(work->contents + work->contents_length, bytes, length);
	work->contents_length += length;
	vec_for_each (text, texts)
		work->label.has_contents |= memmem(work->contents, work->contents_length, *text, strlen(*text)) != NULL;
	work->label.contents_cut = !work->label.has_contents && length < size;
}

void work_free_spares(struct assembly *assembly)
{
	while (assembly->spare_work) {
		struct work *work = assembly->spare_work;

		assembly->spare_work = work->claimant;
		free(work);
	}
}
