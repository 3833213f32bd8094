/* Begins and ends entries, and delivers each when it is complete. */
#include "collectors/requests/calls.h"
#include "collectors/requests/parallel.h"
#include "collectors/requests/pending.h"
#include "collectors/requests/threads.h"

#include <string.h>

static inline struct work *take_spare(struct assembly *assembly, uint64_t id, const struct who *who, uint64_t time)
{
	struct work *work = assembly->spare_work;

	if (RARELY(!work))
		work = xcalloc(1, sizeof *work);
	assembly->spare_work = work->claimant;
	work->claimant = NULL;
	work->id = id;
	work->holders = 1;
	work->touched = time;
	work->last_active.tid = who->tid;
	work->latest_turn = work->entry.turns;
	work->entry.event.type = EVENT_ENTRY;
	work->entry.event.time = time;
	work->entry.event.entry = id;
	work->entry.event.who = *who;
	work->entry.exit = EXIT_NONE;
	return work;
}

struct work *work_begin(struct assembly *assembly, enum entry_kind kind, uint64_t id, const struct who *who,
			uint64_t time)
{
	const uint32_t weight = assembly->setup.entry_weight;
	struct work *work = take_spare(assembly, id ?: 2 * ++assembly->requests + 1, who, time);

	work->label.kind = work->entry.kind = kind;
	work->entry.weight = RARELY(weight > 1) && arc4random_uniform(weight) ? 0 : weight;
	return work;
}

struct work *work_begin_unclaimed(struct assembly *assembly, const struct who *who, uint64_t time)
{
	struct work *work = take_spare(assembly, UNCLAIMED_ID | ++assembly->unclaimed, who, time);

	work->unclaimed = true;
	return work;
}

void work_add_awaited(struct work *work, uint32_t tid)
{
	uint32_t *known = work->awaited;

	while (*known != tid && *known && known < work->awaited + AWAITED_THREADS - 1)
		known++;
	*known = tid;
}

void work_end(struct assembly *assembly, struct work *work, enum exchange_ending ending, uint64_t time)
{
	if (RARELY(ending != EXCHANGE_ANSWERED || !work->entry.done))
		work_stamp(work, time, 0);
	thread_has_answered(assembly, work);
	if (RARELY(work->calls))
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

	if (RARELY(work->active.count))
		parallel_discount(work);
	work->entry.flags |= flags_of(work);
	assembly->setup.deliver(assembly->setup.context, &work->entry.event, &claim);
}

void work_finish(struct assembly *assembly, struct work *work)
{
	struct work *claimant = work->claimant;

	if (RARELY(work->pending.first))
		pending_release(assembly, &work->pending, (struct owner){0}, UINT64_MAX);
	if (!work->unclaimed && work->ending != EXCHANGE_WITHDRAWN)
		deliver(assembly, work);
	label_clear(&work->label);
	if (RARELY(work->active.items || work->contents)) {
		free(work->active.items);
		free(work->contents);
	}
	memset(work, 0, sizeof *work);
	work->claimant = assembly->spare_work;
	assembly->spare_work = work;
	work_release(assembly, claimant);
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
