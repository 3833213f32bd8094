/*
 * A lock's waker is its last holder. Going back from the wake-up, that holder had the lock since its own wait for it
 * ended, and whoever ended that wait had it before, and so on through a convoy.
 */
#include "postproc/analyses/tail/holders.h"

#include <string.h>
#include <sys/param.h>

#define LONGEST_CONVOY 1000
#define LEAST_BUSY_SHARE 0.5 /* of a wait, for a thread that merely ended it to be its cause */

/* One wait's holders, in the finding. */
struct hunt {
	struct story *story;
	size_t index;
	const struct wait *wait; /* the step's own */
	uint64_t begin, end;	 /* the part of it that has no holder yet */
	enum wait_class class;
};

static struct step *add_holder(struct hunt *hunt, enum step_kind kind, uint64_t since)
{
	struct step *step = story_add(hunt->story, hunt->index, kind, since, hunt->end);

	step->deed.class = hunt->class;
	hunt->end = since;
	return step;
}

/* A holder that waited where this wait or one above it did was in the same queue. */
static bool is_in_the_convoy(const struct hunt *hunt, const struct wait *wait)
{
	if (wait->waker != WAKER_THREAD || wait->weight > 1 || wait->class == WAIT_HELPER)
		return false;
	for (const struct step *step = &hunt->story->steps.items[hunt->index]; step->depth > 0;
	     step = &hunt->story->steps.items[step->parent]) {
		const struct wait *own = step->deed.kind == STEP_WAIT ? step->source : NULL;

		if (own && own->class == wait->class &&
		    (own->class == WAIT_GIL ||
		     (own->stack && wait->stack && own->stack->call_site == wait->stack->call_site &&
		      own->macro == wait->macro)))
			return true;
	}
	return false;
}

static const struct wait *later_of(const struct hunt *hunt, const struct job *job, const struct wait *latest)
{
	for (size_t i = job ? job->waits.count : 0; i-- > 0;) {
		const struct wait *wait = &job->waits.items[i];

		if (wait->fact.end <= (latest ? latest->fact.end : hunt->begin))
			break;
		if (wait->fact.end < hunt->end && is_in_the_convoy(hunt, wait))
			return wait;
	}
	return latest;
}

/* The wait in which the holder, or a request that it sent, got the lock; NULL if it did not have to wait. */
static const struct wait *wait_to_acquire(const struct hunt *hunt, const struct job *holder)
{
	const struct wait *latest = later_of(hunt, holder, NULL);

	vec_for_each (call, &holder->calls)
		if (call->link->callee.run == hunt->wait->fact.run && call->fact.run == hunt->wait->fact.run &&
		    call->fact.end > hunt->begin && call->fact.begin < hunt->end)
			latest = later_of(hunt,
					  evidence_job(hunt->story->evidence, call->fact.run, call->link->callee.entry),
					  latest);
	return latest;
}

static bool ends_a_transaction(const struct job *job)
{
	const char *action = job->fact.context->cohort->action ?: "";

	return !strcmp(action, "COMMIT") || !strcmp(action, "ROLLBACK") || !strcmp(action, "END") ||
	       !strcmp(action, "UNLOCK");
}

/* Since when the holder's sender had been using the holder's process, if that was before the holder began; else 0. */
static uint64_t session_begin(const struct job *sender, const struct job *holder)
{
	vec_for_each (call, &sender->calls) {
		const struct callee *callee = &call->link->callee;

		if (callee->run == holder->fact.run && callee->context->serial == holder->fact.context->serial &&
		    callee->time < holder->fact.begin && call->link->address == holder->parent->address)
			return callee->time;
	}
	return 0;
}

struct turn_search {
	struct span_query query;
	const struct job **latest;
};

static void note_turn(const struct span_query *query, const struct span *span, __attribute__((unused)) uint64_t overlap)
{
	const struct job **latest = ((const struct turn_search *)query)->latest, *job = span->owner;

	if (job->fact.end <= query->end && job->fact.end > query->begin && job->fact.begin < query->end &&
	    (!*latest || job->fact.end > (*latest)->fact.end))
		*latest = job;
}

/* With its client not on the tape, a transaction is its session's statements, and the silences between them. */
static const struct wait *add_transaction(struct hunt *hunt, const struct job *last)
{
	struct thread *thread = evidence_thread(hunt->story->evidence, last->fact.run, last->fact.tid);

	for (unsigned i = 0; hunt->begin < hunt->end && i < LONGEST_CONVOY; i++) {
		const struct job *job = NULL;

		if (thread)
			spans_find(&thread->turns,
				   &(struct turn_search){{hunt->begin, hunt->end, note_turn}, &job}.query);

		uint64_t since = job ? job->fact.end : hunt->begin;
		if (since < hunt->end) {
			struct step *session = add_holder(hunt, STEP_HOLDER, since);
			const struct fact when = session->when;

			session->deed.program = last->fact.context->cohort->program;
			session->deed.address = last->fact.context->peer;
			session->inferred = true;
			story_add(hunt->story, hunt->story->steps.count - 1, STEP_IDLE, when.begin, when.end);
		}
		if (!job || ends_a_transaction(job))
			break;

		const struct wait *acquired = wait_to_acquire(hunt, job);
		struct step *step = add_holder(hunt, STEP_HOLDER,
					       acquired ? acquired->fact.end : MAX(hunt->begin, job->fact.begin));
		step_set_party(step, job);
		step->inferred = true;
		if (acquired)
			return acquired;
	}
	return NULL;
}

/* A transaction's lock is let go by its last statement, but held for the request that sent them all. */
static const struct wait *add_sender(struct hunt *hunt, const struct job *sender, const struct job *holder,
				     uint64_t since)
{
	const struct wait *acquired = wait_to_acquire(hunt, sender);
	struct step *step = add_holder(hunt, STEP_HOLDER, acquired ? acquired->fact.end : MAX(since, hunt->begin));
	int64_t shift = links_callee_shift(hunt->story->evidence->scope->links, holder->parent);
	uint64_t length = step->when.end - step->when.begin;

	step_set_party(step, sender);
	step->deed.host = sender->fact.run->host != holder->fact.run->host ? sender->fact.run->host : NULL;
	step->when.run = sender->fact.run;
	step->when.begin += shift;
	step->when.end = time_after(step->when.begin, length);
	step->shift -= shift;
	return acquired;
}

/* Returns the wait in which this holder got the lock, if that lies within the hunt's time. */
static const struct wait *add_entry(struct hunt *hunt, const struct job *holder)
{
	const struct link *parent = holder->parent;
	const struct job *sender = parent ? evidence_job(hunt->story->evidence, parent->run, parent->entry) : NULL;
	const struct wait *acquired = wait_to_acquire(hunt, holder);
	bool covers = acquired || holder->fact.begin <= hunt->begin;
	uint64_t since = sender && (!covers || ends_a_transaction(holder)) ? session_begin(sender, holder) : 0;

	if (ends_a_transaction(holder) && hunt->class == WAIT_OTHER)
		hunt->class = WAIT_LOCK;
	if (since && since < hunt->end && hunt->class == WAIT_LOCK)
		return add_sender(hunt, sender, holder, since);

	/* It may have let go after its reply, but then nothing says that its thread's earlier time was its own. */
	since = acquired ? acquired->fact.end : MAX(hunt->begin, holder->read);
	if (since < hunt->end)
		step_set_party(add_holder(hunt, STEP_HOLDER, since), holder);
	return acquired || !ends_a_transaction(holder) ? acquired : add_transaction(hunt, holder);
}

static bool was_busy(const struct hunt *hunt, const struct fact *thread)
{
	piece_list pieces = pieces_of_thread(hunt->story->evidence, thread, NULL);
	double busy = 0;

	vec_for_each (piece, &pieces)
		busy += piece->kind == PIECE_FREE ? 0 : piece_ns(piece);
	free(pieces.items);
	return busy >= LEAST_BUSY_SHARE * (double)(thread->end - thread->begin);
}

static void add_thread(struct hunt *hunt, const struct wait *woken)
{
	const struct thread *thread = evidence_thread(hunt->story->evidence, woken->fact.run, woken->waker_tid);
	const struct fact when = {
		woken->fact.run, thread ? thread->context : woken->fact.context, 0, woken->waker_tid, hunt->begin,
		hunt->end};

	if (hunt->class != WAIT_LOCK && (hunt->class == WAIT_GIL || !was_busy(hunt, &when)))
		return;

	struct step *step = add_holder(hunt, STEP_HOLDER, hunt->begin);
	step->deed.program = woken->waker_program ?: thread ? thread->context->cohort->program : NULL;
	step->deed.flags = DEED_NO_ENTRY;
	step->when = when;
}

/* Its thread says nothing of what it did before, since it may have had any or none. */
static void add_goroutine(struct hunt *hunt, const struct wait *woken)
{
	struct step *step = add_holder(hunt, STEP_HOLDER, hunt->begin);

	step->deed.program = woken->fact.context->cohort->program;
	step->deed.flags = DEED_GOROUTINE;
	step->deed.place = place_of_stack(woken->waker_stack);
	step->stack = woken->waker_stack;
	step->when.context = woken->fact.context;
	step->when.tid = woken->waker_tid;
}

static const struct wait *add_holding_entry(struct hunt *hunt, const struct wait *woken, const struct job *holder)
{
	const size_t first = hunt->story->steps.count;
	const struct wait *acquired = add_entry(hunt, holder);

	for (size_t i = first; woken->waker_stack && i < hunt->story->steps.count; i++)
		hunt->story->steps.items[i].inferred = true;
	return acquired;
}

static const struct wait *add_waker(struct hunt *hunt, const struct wait *woken)
{
	const struct job *holder = evidence_job(hunt->story->evidence, woken->fact.run, woken->waker_entry);

	if (woken->waker == WAKER_OUTSIDER) {
		struct step *step = add_holder(hunt, STEP_HOLDER, hunt->begin);

		step->deed.program = woken->waker_program;
		step->deed.cgroup = woken->waker_cgroup;
		step->deed.flags = DEED_OUTSIDER;
	} else if (woken->waker == WAKER_THREAD && holder) {
		return add_holding_entry(hunt, woken, holder);
	} else if (woken->waker == WAKER_THREAD && woken->waker_stack) {
		add_goroutine(hunt, woken);
	} else if (woken->waker == WAKER_THREAD && woken->waker_entry) {
		struct step *step = add_holder(hunt, STEP_HOLDER, hunt->begin);

		step->deed.program = woken->waker_program;
		step->when.entry = woken->waker_entry;
	} else if (woken->waker == WAKER_THREAD) {
		add_thread(hunt, woken);
	}
	return NULL;
}

struct runner_search {
	struct span_query query;
	struct hunt *hunt;
	const struct sample **runner; /* of the stretch that ends at the hunt's end */
};

static void add_runner(struct hunt *hunt, const struct sample *runner, uint64_t since)
{
	const struct job *job = evidence_job(hunt->story->evidence, runner->fact.run, runner->fact.entry);
	struct step *step = add_holder(hunt, STEP_HOLDER, since);

	step->deed.program = runner->fact.context->cohort->program;
	step->deed.action = runner->fact.context->cohort->action;
	step->deed.statement = job ? job->statement : NULL;
	step->deed.flags = runner->fact.entry ? 0 : DEED_NO_ENTRY;
	step->when.context = runner->fact.context;
	step->when.entry = runner->fact.entry;
	step->when.tid = runner->fact.tid;
	step->inferred = step->by_samples = true;
}

/* Samples are found latest first. */
static void note_runner(const struct span_query *query, const struct span *span,
			__attribute__((unused)) uint64_t overlap)
{
	const struct runner_search *search = (const struct runner_search *)query;
	const struct sample *sample = span->owner, *runner = *search->runner;

	if (sample->fact.tid == search->hunt->wait->fact.tid || is_waiting_for_gil(sample->stack) ||
	    sample->fact.end > query->end)
		return;
	if (runner && (runner->fact.tid != sample->fact.tid || runner->fact.entry != sample->fact.entry) &&
	    sample->fact.end < search->hunt->end)
		add_runner(search->hunt, runner, sample->fact.end);
	*search->runner = sample;
}

/* A wait for the GIL mostly ends by a time-out, with no waker. Whoever ran in that process meanwhile had it. */
static void add_runners(struct hunt *hunt)
{
	struct process *process =
		evidence_process(hunt->story->evidence, hunt->wait->fact.run, hunt->wait->fact.context);
	const struct sample *runner = NULL;

	if (process)
		spans_find(&process->samples,
			   &(struct runner_search){{hunt->begin, hunt->end, note_runner}, hunt, &runner}.query);
	if (runner && hunt->begin < hunt->end)
		add_runner(hunt, runner, hunt->begin);
}

void tell_holders(struct story *story, size_t index)
{
	const struct step *step = &story->steps.items[index];
	const struct wait *woken = step->source;
	struct hunt hunt = {story, index, woken, step->when.begin, step->when.end, woken->class};

	if (hunt.class != WAIT_LOCK && hunt.class != WAIT_GIL && hunt.class != WAIT_OTHER)
		return;
	for (unsigned i = 0; woken && hunt.begin < hunt.end && i < LONGEST_CONVOY; i++)
		woken = add_waker(&hunt, woken);
	if (hunt.class == WAIT_GIL && hunt.begin < hunt.end)
		add_runners(&hunt);
	if (hunt.begin < hunt.end && (hunt.class != WAIT_OTHER || hunt.end < story->steps.items[index].when.end))
		add_holder(&hunt, STEP_NOBODY_KNOWN, hunt.begin);
}

void tell_rivals(struct story *story, size_t index)
{
	const struct delay *delay = story->steps.items[index].source;
	const struct fact when = story->steps.items[index].when;
	const struct job *job = evidence_job(story->evidence, when.run, delay->holder_entry);
	const struct thread *thread = evidence_thread(story->evidence, when.run, delay->holder_tid);
	const char *program = delay->holder_program ?: thread ? thread->context->cohort->program : NULL;

	if (delay->throttled) {
		story_add(story, index, STEP_THROTTLED, when.begin, when.end)->deed.cgroup =
			delay->fact.context->cohort->cgroup;
		return;
	}
	if (!job && !program)
		return;

	struct step *step = story_add(story, index, STEP_RIVAL, when.begin, when.end);
	step->ns *= (double)delay->held_ns / (double)(delay->fact.end - delay->fact.begin);
	step->deed.program = program;
	if (!delay->holder_tid) {
		step->deed.cgroup =
			delay->holder_cgroup != delay->fact.context->cohort->cgroup_path ? delay->holder_cgroup : NULL;
		step->deed.flags = DEED_OUTSIDER;
		return;
	}
	if (job)
		step_set_party(step, job);
	step->deed.flags = delay->holder_entry ? 0 : DEED_NO_ENTRY;
	step->when.entry = delay->holder_entry;
	step->when.tid = delay->holder_tid;
	step->by_samples = true;
}
