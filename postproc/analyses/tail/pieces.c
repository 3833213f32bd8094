/* Records claim time in rounds, the surest first. Each gets only what the rounds before it left free. */
#include "postproc/analyses/tail/pieces.h"

#include "formats/base/clock.h"

#include <string.h>
#include <sys/param.h>

#define LATE_NS NS_PER_MS /* anything that ends within this of another thing ends with it */

enum round {
	ROUND_QUEUE,
	ROUND_DELAYS,
	ROUND_CALLEES,	   /* calls, while the other side is known to have worked on them */
	ROUND_PLAIN_WAITS, /* those that are plainly for something else than a call's answer */
	ROUND_CALLS,
	ROUND_WAITS,
	ROUND_HELPERS,
	ROUND_GAPS,
	ROUNDS,
};

struct division {
	piece_list pieces; /* in order, with nothing between them */
	piece_list claims;
};

static struct division begin_division(uint64_t begin, uint64_t end)
{
	struct division division = {0};

	*vec_add(&division.pieces) = (struct piece){.begin = begin, .end = end, .density = 1};
	return division;
}

static void claim(struct division *division, enum piece_kind kind, const void *source, uint64_t begin, uint64_t end)
{
	if (begin < end)
		*vec_add(&division->claims) = (struct piece){begin, end, source, 1, kind, 0};
}

static int by_end(const void *a, const void *b)
{
	const struct piece *x = a, *y = b;

	return COMPARE(x->end, y->end) ?: COMPARE(y->begin, x->begin);
}

static void add_part(piece_list *list, struct piece piece, uint64_t begin, uint64_t end)
{
	piece.begin = begin;
	piece.end = end;
	if (begin < end)
		*vec_add(list) = piece;
}

/* Of claims that overlap, the one that ends last wins: of parallel branches, only that one added to elapsed time. */
static void end_round(struct division *division, unsigned round)
{
	struct piece *claims = division->claims.items;
	size_t count = division->claims.count, next = 0;
	uint64_t limit = UINT64_MAX;
	piece_list merged = {0};

	if (!count)
		return;
	sort_items(claims, count, sizeof *claims, by_end);
	for (size_t i = count; i-- > 0;) {
		claims[i].end = MIN(claims[i].end, limit);
		claims[i].begin = limit = MIN(claims[i].begin, limit);
		claims[i].round = round;
	}
	vec_for_each (piece, &division->pieces) {
		uint64_t from = piece->begin;

		while (next < count && claims[next].end <= from)
			next++;
		for (size_t i = next; piece->kind == PIECE_FREE && i < count && claims[i].begin < piece->end; i++) {
			if (claims[i].begin == claims[i].end)
				continue;
			add_part(&merged, *piece, from, claims[i].begin);
			add_part(&merged, claims[i], MAX(from, claims[i].begin), MIN(piece->end, claims[i].end));
			from = MIN(piece->end, claims[i].end);
		}
		add_part(&merged, *piece, from, piece->end);
	}
	free(division->pieces.items);
	division->pieces = merged;
	division->claims.count = 0;
}

static enum round round_of(const struct wait *wait)
{
	if (wait->class == WAIT_HELPER || wait->class == WAIT_AWAIT)
		return ROUND_HELPERS;
	if (wait->class == WAIT_LOCK)
		return wait->waker_entry || wait->reason ? ROUND_PLAIN_WAITS : ROUND_WAITS;
	return wait->class == WAIT_OTHER || wait->class == WAIT_TIMER ? ROUND_WAITS : ROUND_PLAIN_WAITS;
}

/* A short wait that was sampled stands for others, and so for no one time. A helper's that outlasts the reply held up
 * nothing. */
static void claim_waits(struct division *division, const struct job *job, enum round round)
{
	vec_for_each (wait, &job->waits) {
		bool outlasts = wait->fact.end > time_after(job->fact.end, LATE_NS) &&
				(wait->aside || wait->fact.tid != job->fact.tid);

		if (wait->weight == 1 && !outlasts && round_of(wait) == round)
			claim(division, PIECE_WAIT, wait, wait->fact.begin, wait->fact.end);
	}
	end_round(division, round);
}

/* When the answer was ready, if that is known and on the caller's clock. */
static uint64_t answered_at(const struct call *call)
{
	const struct callee *callee = &call->link->callee;

	return callee->run == call->fact.run ? MIN(time_after(callee->time, callee->elapsed_ns), call->fact.end)
					     : call->fact.end;
}

static void claim_calls(struct division *division, const struct job *job, enum round round)
{
	bool on_a_loop = job->state_ns[STATE_ASIDE] > job->state_ns[STATE_BLOCKED];

	vec_for_each (call, &job->calls) {
		uint64_t answered = answered_at(call);
		/* An answer that lay unread waited for the event loop, and not for the callee. */
		bool lay_unread = on_a_loop && call->fact.end - answered > LATE_NS;

		if (round == ROUND_CALLS || call->link->callee.run)
			claim(division, PIECE_CALL, call, call->fact.begin,
			      round == ROUND_CALLEES || lay_unread ? answered : call->fact.end);
	}
	end_round(division, round);
}

/* An entry is queued before its first turn, and aside between turns: it waits for the thread that takes it next. */
static void claim_gaps(struct division *division, const struct job *job)
{
	uint64_t since = job->read;

	vec_for_each (turn, &job->turns) {
		claim(division, PIECE_GAP, turn, since, turn->begin);
		since = MAX(since, turn->end);
	}
	claim(division, PIECE_GAP, job->turns.count ? &job->turns.items[job->turns.count - 1] : NULL, since,
	      job->fact.end);
	end_round(division, ROUND_GAPS);
}

static void divide_job(struct division *division, const struct job *job)
{
	claim(division, PIECE_QUEUE, job->turns.count ? job->turns.items : NULL, job->fact.begin, job->read);
	end_round(division, ROUND_QUEUE);
	vec_for_each (delay, &job->delays)
		claim(division, PIECE_DELAY, delay, delay->fact.begin, delay->fact.end);
	end_round(division, ROUND_DELAYS);
	claim_calls(division, job, ROUND_CALLEES);
	claim_waits(division, job, ROUND_PLAIN_WAITS);
	claim_calls(division, job, ROUND_CALLS);
	claim_waits(division, job, ROUND_WAITS);
	claim_waits(division, job, ROUND_HELPERS);
	if (job->state_ns[STATE_ASIDE])
		claim_gaps(division, job);
}

/* Shrinks a round's pieces to what is left of the time that the entry measured, and takes them from it. */
static void fit_round(struct pieces *pieces, unsigned rounds, double *first, double *second)
{
	double sum = 0, left = *first + (second ? *second : 0);

	vec_for_each (piece, pieces)
		sum += piece->kind != PIECE_FREE && (rounds >> piece->round & 1) ? piece_ns(piece) : 0;
	for (size_t i = 0; sum > left && i < pieces->count; i++)
		if (pieces->items[i].kind != PIECE_FREE && (rounds >> pieces->items[i].round & 1))
			pieces->items[i].density *= left / sum;
	sum = fmin(sum, left);
	if (second)
		*second -= fmax(0, sum - *first);
	*first = fmax(0, *first - sum);
}

static void fit_to_states(struct pieces *pieces, const struct job *job)
{
	double *left = pieces->mix, total = 0;
	bool on_a_loop = job->state_ns[STATE_ASIDE] > job->state_ns[STATE_BLOCKED];
	double *usual = &left[on_a_loop ? STATE_ASIDE : STATE_BLOCKED];
	double *other = &left[on_a_loop ? STATE_BLOCKED : STATE_ASIDE];
	double waits_ns[2] = {0};

	for (enum entry_state state = STATE_CPU; state < STATES; state++)
		left[state] = (double)job->state_ns[state];
	left[STATE_READY] = fmax(0, left[STATE_READY] - (double)job->queued_ready_ns);
	fit_round(pieces, 1 << ROUND_DELAYS, &left[STATE_READY], NULL);
	vec_for_each (piece, pieces)
		if (piece->kind == PIECE_WAIT && piece->round != ROUND_HELPERS)
			waits_ns[((const struct wait *)piece->source)->aside] += piece_ns(piece);

	/* Each wait says which state it was in. */
	double blocked = fmin(waits_ns[false], left[STATE_BLOCKED]), aside = fmin(waits_ns[true], left[STATE_ASIDE]);
	double spare = fmin(waits_ns[false] + waits_ns[true], left[STATE_BLOCKED] + left[STATE_ASIDE]);
	left[STATE_BLOCKED] -= blocked;
	left[STATE_ASIDE] -= aside;
	left[left[STATE_BLOCKED] > 0 ? STATE_BLOCKED : STATE_ASIDE] -= fmax(0, spare - blocked - aside);
	fit_round(pieces, 1 << ROUND_PLAIN_WAITS | 1 << ROUND_WAITS, &spare, NULL);
	fit_round(pieces, 1 << ROUND_CALLEES | 1 << ROUND_CALLS, usual, other);
	fit_round(pieces, 1 << ROUND_HELPERS, usual, other);
	fit_round(pieces, 1 << ROUND_GAPS, &left[STATE_ASIDE], NULL);
	for (enum entry_state state = 0; state < STATES; state++)
		total += left[state] = fmax(0, left[state]);
	for (enum entry_state state = 0; state < STATES; state++)
		left[state] = total > 0 ? left[state] / total : state == STATE_CPU;
}

const struct piece *pieces_seek(const struct pieces *pieces, uint64_t time)
{
	size_t low = 0, high = pieces->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pieces->items[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return &pieces->items[low];
}

static bool tells_more_than(const struct wait *wait, const struct wait *other)
{
	return !other ||
	       (COMPARE(other->stack->call_site->runtime, wait->stack->call_site->runtime)
			?: COMPARE(wait->fact.end - wait->fact.begin, other->fact.end - other->fact.begin)) > 0;
}

/* A call has no stack, but the wait for its answer does. */
static void find_sites_of_calls(const struct pieces *pieces, const struct job *job)
{
	vec_for_each (wait, &job->waits) {
		const struct piece *piece =
			pieces_seek(pieces, wait->fact.begin + (wait->fact.end - wait->fact.begin) / 2);

		if (!wait->stack || piece == pieces->items + pieces->count || piece->kind != PIECE_CALL)
			continue;

		struct call *call = (struct call *)piece->source;
		if (round_of(wait) != ROUND_PLAIN_WAITS && tells_more_than(wait, call->wait))
			call->wait = wait;
	}
}

const struct pieces *pieces_of_job(struct job *job)
{
	if (job->pieces)
		return job->pieces;

	struct division division = begin_division(job->fact.begin, job->fact.end);
	divide_job(&division, job);

	size_t size = division.pieces.count * sizeof(struct piece);
	job->pieces = xcalloc(1, sizeof *job->pieces + size);
	job->pieces->count = division.pieces.count;
	if (size)
		memcpy(job->pieces->items, division.pieces.items, size);
	free(division.pieces.items);
	free(division.claims.items);
	fit_to_states(job->pieces, job);
	find_sites_of_calls(job->pieces, job);
	return job->pieces;
}

struct search {
	struct span_query query;
	struct division *division;
	enum piece_kind kind;
	const struct job *waiter;
	uint64_t tid;
};

/* A pool's thread that waits for work, or a scheduler's that naps, holds nobody up. */
static bool is_idle(const struct wait *wait)
{
	bool in_runtime = !wait->stack || wait->stack->call_site->runtime;
	const char *macro = wait->macro ?: "futex";

	if (wait->shared || (wait->class != WAIT_OTHER && wait->class != WAIT_SLEEP && wait->class != WAIT_LOCK))
		return false;
	if (wait->class != WAIT_OTHER)
		return in_runtime && !(wait->class == WAIT_LOCK && wait->waker_entry);
	return in_runtime || strstr(macro, "futex") || strstr(macro, "poll") || strstr(macro, "select") ||
	       strstr(macro, "accept") || strstr(macro, "io_uring");
}

static bool holds_up(const struct search *search, const struct fact *fact)
{
	const struct job *waiter = search->waiter;

	switch (search->kind) {
	case PIECE_TURN:
		/* Entries of another kind are another view of the same time. */
		return !waiter ||
		       (fact != &waiter->fact && fact->context->cohort->kind == waiter->fact.context->cohort->kind);
	case PIECE_WAIT:
		return !is_idle((const struct wait *)fact) && ((const struct wait *)fact)->waker_tid != search->tid;
	case PIECE_PAUSE:
		return true;
	default:
		return !fact->entry || (waiter && fact->entry == waiter->fact.entry && search->kind == PIECE_DELAY);
	}
}

static void claim_span(const struct span_query *query, const struct span *span,
		       __attribute__((unused)) uint64_t overlap)
{
	const struct search *search = (const struct search *)query;

	if (holds_up(search, span->owner))
		claim(search->division, search->kind, span->owner, span->begin, span->end);
}

static void claim_spans(struct search search, enum piece_kind kind, struct spans *spans)
{
	search.kind = kind;
	spans_find(spans, &search.query);
	end_round(search.division, 0);
}

piece_list pieces_of_thread(const struct evidence *evidence, const struct fact *thread, const struct job *waiter)
{
	struct division division = begin_division(thread->begin, thread->end);
	const struct search search = {
		{thread->begin, thread->end, claim_span}, &division, .waiter = waiter, .tid = thread->tid};
	struct thread *records = evidence_thread(evidence, thread->run, thread->tid);
	struct process *process = evidence_process(evidence, thread->run, thread->context);

	if (records) {
		claim_spans(search, PIECE_DELAY, &records->delays);
		claim_spans(search, PIECE_TURN, &records->turns);
		claim_spans(search, PIECE_WAIT, &records->waits);
		claim_spans(search, PIECE_SAMPLE, &records->samples);
	}
	if (process) {
		claim_spans(search, PIECE_PAUSE, &process->pauses);
		if (waiter && thread->end <= waiter->read)
			claim_spans(search, PIECE_WAIT, &process->gil_waits);
	}
	free(division.claims.items);
	return division.pieces;
}

struct collector_search {
	struct span_query query;
	const struct sample **found;
};

static void note_collecting(const struct span_query *query, const struct span *span,
			    __attribute__((unused)) uint64_t overlap)
{
	if (is_garbage_collection(((const struct sample *)span->owner)->stack))
		*((const struct collector_search *)query)->found = span->owner;
}

/* Only a wait with no other explanation is put down to a pause. */
static bool may_be_stopped(const struct wait *wait)
{
	if (wait->class == WAIT_SAFEPOINT)
		return true;
	return (wait->class == WAIT_OTHER || wait->class == WAIT_LOCK) && !wait->reason && !wait->waker_entry &&
	       (wait->waker == WAKER_THREAD || wait->waker == WAKER_UNKNOWN) &&
	       (!wait->macro || !strcmp(wait->macro, "futex"));
}

/* No timer is served while another entry holds the thread, so the turn that such a wait ends with held it up. */
static void claim_last_turn(const struct evidence *evidence, struct division *division, const struct wait *wait)
{
	struct thread *thread = evidence_thread(evidence, wait->fact.run, wait->fact.tid);
	const struct job *waiter = evidence_job(evidence, wait->fact.run, wait->fact.entry);
	uint64_t since = wait->fact.end - MIN(wait->fact.end, LATE_NS);

	if (thread && waiter)
		claim_spans((struct search){{since, wait->fact.end, claim_span}, division, .waiter = waiter},
			    PIECE_TURN, &thread->turns);
}

piece_list pieces_of_wait(const struct evidence *evidence, const struct wait *wait, uint64_t begin, uint64_t end)
{
	struct division division = begin_division(begin, end);
	struct process *process =
		may_be_stopped(wait) ? evidence_process(evidence, wait->fact.run, wait->fact.context) : NULL;

	if (process) {
		struct thread *waker = evidence_thread(evidence, wait->fact.run, wait->waker_tid);
		const struct sample *found = NULL;
		struct collector_search search = {{wait->fact.begin, wait->fact.end, note_collecting}, &found};

		if (wait->class == WAIT_SAFEPOINT || waker)
			spans_find(wait->class == WAIT_SAFEPOINT ? &process->samples : &waker->samples, &search.query);
		if (found)
			claim(&division, PIECE_PAUSE, found, begin, end);
		claim_spans((struct search){{begin, end, claim_span}, .division = &division}, PIECE_PAUSE,
			    &process->pauses);
	}
	if (wait->class == WAIT_TIMER && wait->inferred)
		claim_last_turn(evidence, &division, wait);
	claim(&division, PIECE_WAIT, wait, begin, end);
	end_round(&division, 0);
	free(division.claims.items);
	return division.pieces;
}
