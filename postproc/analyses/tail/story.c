/* Tells a story breadth first: each step is given its children in turn, clipped to its own time. */
#include "postproc/analyses/tail/story.h"

#include "postproc/analyses/tail/holders.h"
#include "postproc/analyses/tail/site.h"

#include <sys/param.h>

#define MOST_STEPS 200000

struct step *story_add(struct story *story, size_t parent, enum step_kind kind, uint64_t begin, uint64_t end)
{
	struct step *step = vec_add(&story->steps);
	const struct step *above = &story->steps.items[parent];
	double length = (double)(above->when.end - above->when.begin);

	*step = (struct step){
		.deed = {.kind = kind, .state = above->deed.state},
		.parent = parent,
		.depth = above->depth + 1,
		.ns = length > 0 ? (double)(end - begin) * above->ns / length : 0,
		.when = {above->when.run, above->when.context, 0, 0, begin, end},
		.shift = above->shift,
	};
	return step;
}

void step_set_party(struct step *step, const struct job *job)
{
	step->deed.program = job->fact.context->cohort->program;
	step->deed.action = job->fact.context->cohort->action;
	step->deed.statement = job->statement;
	step->when.context = job->fact.context;
	step->when.entry = job->fact.entry;
}

/* Adds `ns` of the parent's own time, at no one place in it. */
static struct step *add_spread(struct story *story, size_t parent, enum step_kind kind, enum entry_state state,
			       double ns)
{
	const struct fact when = story->steps.items[parent].when;
	struct step *step = story_add(story, parent, kind, when.begin, when.end);

	step->ns *= when.end > when.begin ? ns / (double)(when.end - when.begin) : 0;
	step->deed.state = state;
	step->spread = true;
	return step;
}

static void describe_sample(struct step *step, const struct sample *sample)
{
	const struct function *function = sample->stack->call_site->real.function;

	step->stack = sample->stack;
	step->deed.activity = sample->stack->activity;
	/* A runtime's own work is one cause, in however many of its functions. */
	if (!sample->stack->activity || !sample->stack->call_site->runtime)
		step->deed.place = (struct place){function->module->name, function->name, function->object, 0};
}

static void add_sample(struct story *story, size_t parent, const struct sample *sample)
{
	struct step *step =
		add_spread(story, parent, STEP_CPU, STATE_CPU, (double)(sample->fact.end - sample->fact.begin));

	describe_sample(step, sample);
	step->sampled = true;
}

struct place place_of_stack(const struct stack *stack)
{
	const struct source_line *line = site_of(stack).line;

	return (struct place){stack->call_site->module->name, line->function->name, line->file, line->line};
}

static void describe_wait(struct step *step, const struct wait *wait)
{
	/* A thread is stopped for these wherever it happens to be. */
	bool anywhere = wait->class == WAIT_GIL || wait->class == WAIT_SAFEPOINT || wait->class == WAIT_GARBAGE;

	step->deed.class = wait->class;
	step->deed.flags |= wait->class == WAIT_OTHER && wait->waker == WAKER_TIMER ? DEED_TIMED_OUT : 0;
	step->deed.macro = anywhere ? NULL : wait->macro;
	step->deed.reason = anywhere ? NULL : wait->reason;
	step->deed.activity = wait->stack && !anywhere ? wait->stack->activity : NULL;
	step->deed.place = wait->stack && !anywhere ? place_of_stack(wait->stack) : (struct place){0};
	step->stack = wait->stack;
	step->macro = wait->macro;
	step->file = wait->class == WAIT_LOCK ? NULL : wait->file;
	step->inferred |= wait->inferred;
	step->source = wait;
}

static void describe_call(const struct story *story, struct step *step, const struct call *call)
{
	const struct callee *callee = &call->link->callee;

	if (callee->run) {
		step->deed.host = callee->run->host != call->fact.run->host ? callee->run->host : NULL;
		step->deed.program = callee->context->cohort->program;
		step->deed.action = callee->context->cohort->action;
		step->deed.statement = callee->statement;
		step->when.entry = callee->entry;
	} else {
		step->deed.address = call->link->address;
		step->deed.program = links_server(story->evidence->scope->links, call->link);
		step->deed.flags |= DEED_OUTSIDER;
	}
	step->stack = call->wait ? call->wait->stack : NULL;
	step->macro = call->wait ? call->wait->macro : NULL;
	step->inferred = call->link->inferred;
	step->source = call;
}

static struct step *add_piece(struct story *story, size_t parent, const struct piece *piece, enum entry_state state)
{
	static const enum step_kind kinds[] = {
		[PIECE_DELAY] = STEP_READY, [PIECE_WAIT] = STEP_WAIT,  [PIECE_CALL] = STEP_CALL,
		[PIECE_TURN] = STEP_BEHIND, [PIECE_SAMPLE] = STEP_CPU, [PIECE_PAUSE] = STEP_PAUSE,
	};
	struct step *step = story_add(story, parent, kinds[piece->kind], piece->begin, piece->end);

	step->ns *= piece->density;
	step->deed.state = piece->kind == PIECE_DELAY ? STATE_READY : state;
	step->source = piece->source;
	if (piece->kind == PIECE_WAIT)
		describe_wait(step, piece->source);
	else if (piece->kind == PIECE_CALL)
		describe_call(story, step, piece->source);
	else if (piece->kind == PIECE_TURN)
		step_set_party(step, piece->source);
	else if (piece->kind == PIECE_SAMPLE)
		describe_sample(step, piece->source);
	step->inferred |= piece->kind == PIECE_PAUSE;
	return step;
}

static void add_wait(struct story *story, size_t parent, const struct piece *piece, enum entry_state state,
		     unsigned flags)
{
	const struct wait *wait = piece->source;
	piece_list parts = pieces_of_wait(story->evidence, wait, piece->begin, piece->end);

	vec_for_each (part, &parts) {
		part->density = piece->density;

		struct step *step = add_piece(story, parent, part, state);
		if (part->kind == PIECE_TURN)
			continue;
		step->stack = wait->stack;
		step->macro = wait->macro;
		step->deed.flags |= part->kind == PIECE_WAIT ? flags : 0;
	}
	free(parts.items);
}

/* How much of a wait for a thread is known to be in each state. What its records explain is taken from it. */
struct thread_time {
	enum entry_state state;
	double ns, ready_ns;
};

static void fit_to_thread_time(piece_list *pieces, struct thread_time *time)
{
	double delays = 0, others = 0, length = 0;

	vec_for_each (piece, pieces) {
		/* With sampled entries, each neighbour stands for those that were not recorded. */
		piece->density = piece->kind == PIECE_TURN ? (double)((const struct job *)piece->source)->weight : 1;
		delays += piece->kind == PIECE_DELAY ? piece_ns(piece) : 0;
		others += piece->kind != PIECE_DELAY && piece->kind != PIECE_FREE ? piece_ns(piece) : 0;
		length += (double)(piece->end - piece->begin);
	}

	double total = time->ns + time->ready_ns, delayed = delays * (length > 0 ? fmin(1, total / length) : 0);
	double room = fmax(0, total - fmax(delayed, time->ready_ns));
	vec_for_each (piece, pieces)
		piece->density *= piece->kind == PIECE_DELAY ? delayed / delays : others > room ? room / others : 1;
	time->ready_ns = fmax(0, time->ready_ns - delayed);
	time->ns = fmax(0, room - others);
}

static void tell_thread(struct story *story, size_t parent, const struct fact *thread, const struct job *waiter,
			struct thread_time *time)
{
	piece_list pieces = pieces_of_thread(story->evidence, thread, waiter);
	unsigned flags = waiter ? DEED_OF_THREAD : 0;

	fit_to_thread_time(&pieces, time);
	vec_for_each (piece, &pieces) {
		if (piece->kind == PIECE_WAIT)
			add_wait(story, parent, piece, time->state, flags);
		else if (piece->kind != PIECE_FREE)
			add_piece(story, parent, piece, time->state)->deed.flags |=
				piece->kind == PIECE_SAMPLE ? flags : 0;
	}
	free(pieces.items);
}

static void tell_wait_for_thread(struct story *story, size_t parent, const struct job *job, const struct piece *piece,
				 double left[STATES])
{
	const struct turn *turn = piece->source;
	const struct fact thread = {job->fact.run, job->fact.context, 0, turn ? turn->tid : job->fact.tid,
				    piece->begin,  piece->end};
	struct thread_time time = {STATE_ASIDE, piece_ns(piece), 0};

	if (piece->kind == PIECE_QUEUE) {
		double ready = fmin(1, (double)job->queued_ready_ns / (double)(job->read - job->fact.begin));

		time = (struct thread_time){STATE_QUEUED, piece_ns(piece) * (1 - ready), piece_ns(piece) * ready};
	}
	tell_thread(story, parent, &thread, job, &time);
	left[time.state] += time.ns;
	left[STATE_READY] += time.ready_ns;
}

/* Of records in order of their ends, the first that ends at `time` or later. */
static size_t seek_fact(const void *items, size_t count, size_t size, uint64_t time)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (((const struct fact *)((const char *)items + middle * size))->end < time)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration */
#define for_each_ending_in(item, slice, window)                                                                        \
	for (size_t item##_at = seek_fact((slice)->items, (slice)->count, sizeof *(slice)->items, (window).begin);     \
	     item##_at < (slice)->count && (slice)->items[item##_at].fact.end <= (window).end; item##_at++)            \
		for (const __typeof__(*(slice)->items) *item = &(slice)->items[item##_at]; item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

static enum entry_state state_of_call(const struct job *job)
{
	return job->state_ns[STATE_ASIDE] > job->state_ns[STATE_BLOCKED] ? STATE_ASIDE : STATE_BLOCKED;
}

/* The records that take no time of their own: samples, sampled waits, and the count of calls. */
static void tell_samples_and_counts(struct story *story, size_t parent, struct job *job, struct fact window)
{
	const struct pieces *pieces = pieces_of_job(job);

	for_each_ending_in(sample, &job->samples, window) add_sample(story, parent, sample);
	for_each_ending_in(wait, &job->waits, window)
	{
		const struct piece *piece =
			pieces_seek(pieces, wait->fact.begin + (wait->fact.end - wait->fact.begin) / 2);

		if (wait->weight == 1 || piece == pieces->items + pieces->count || piece->kind == PIECE_CALL)
			continue;

		struct step *step = add_spread(story, parent, STEP_WAIT, wait->aside ? STATE_ASIDE : STATE_BLOCKED,
					       (double)(wait->fact.end - wait->fact.begin) * (double)wait->weight);
		describe_wait(step, wait);
		step->sampled = true;
	}
	for_each_ending_in(call, &job->calls, window)
	{
		struct step *step = add_spread(story, parent, STEP_CALL, state_of_call(job), 0);

		describe_call(story, step, call);
		step->counted = true;
	}
}

static void tell_job(struct story *story, size_t parent, struct job *job)
{
	const struct pieces *pieces = pieces_of_job(job);
	struct fact window = story->steps.items[parent].when;
	double whole = (double)(window.end - window.begin), left[STATES] = {0};

	window.begin = MAX(window.begin, job->fact.begin);
	window.end = MAX(window.begin, MIN(window.end, job->fact.end));

	double unclaimed = (double)(window.end - window.begin), outside = whole - unclaimed;
	for (const struct piece *at = pieces_seek(pieces, window.begin);
	     at < pieces->items + pieces->count && at->begin < window.end; at++) {
		struct piece piece = *at;

		piece.begin = MAX(piece.begin, window.begin);
		piece.end = MIN(piece.end, window.end);
		if (piece.kind == PIECE_FREE || piece_ns(&piece) <= 0)
			continue;
		unclaimed -= piece_ns(&piece);
		if (piece.kind == PIECE_QUEUE || piece.kind == PIECE_GAP)
			tell_wait_for_thread(story, parent, job, &piece, left);
		else if (piece.kind == PIECE_WAIT)
			add_wait(story, parent, &piece,
				 ((const struct wait *)piece.source)->aside ? STATE_ASIDE : STATE_BLOCKED, 0);
		else
			add_piece(story, parent, &piece, state_of_call(job));
	}
	/* A neighbour can keep its thread after its reply. */
	if (story->steps.items[parent].deed.kind != STEP_CALL) {
		left[STATE_CPU] += outside;
		window.end = story->steps.items[parent].when.end;
	} else if (outside > 0) {
		add_spread(story, parent, STEP_TRANSIT, STATE_BLOCKED, outside);
	}
	for (enum entry_state state = 0; state < STATES; state++) {
		enum step_kind kind = state == STATE_CPU     ? STEP_CPU
				      : state == STATE_READY ? STEP_READY
							     : STEP_UNEXPLAINED;
		double ns = left[state] + fmax(0, unclaimed) * pieces->mix[state];

		if (ns >= 0.5)
			add_spread(story, parent, kind, state, ns)->deed.flags =
				kind == STEP_UNEXPLAINED && (job->flags & ENTRY_LOSSY) ? DEED_LOSSY : 0;
	}
	tell_samples_and_counts(story, parent, job, window);
}

struct sample_search {
	struct span_query query;
	struct story *story;
	size_t parent;
};

static void add_found_sample(const struct span_query *query, const struct span *span,
			     __attribute__((unused)) uint64_t overlap)
{
	const struct sample_search *search = (const struct sample_search *)query;
	const struct sample *sample = span->owner;

	if (sample->fact.entry == search->story->steps.items[search->parent].when.entry)
		add_sample(search->story, search->parent, sample);
}

static void tell_by_samples(struct story *story, size_t parent)
{
	const struct fact when = story->steps.items[parent].when;
	struct thread *thread = evidence_thread(story->evidence, when.run, when.tid);

	if (thread)
		spans_find(&thread->samples,
			   &(struct sample_search){{when.begin, when.end, add_found_sample}, story, parent}.query);
	add_spread(story, parent, STEP_CPU, STATE_CPU, (double)(when.end - when.begin));
}

struct goroutine_search {
	struct span_query query;
	struct story *story;
	size_t parent;
	double *ns;
};

static void add_sample_of_goroutine(const struct span_query *query, const struct span *span, uint64_t overlap)
{
	const struct goroutine_search *search = (const struct goroutine_search *)query;
	const struct function *function = search->story->steps.items[search->parent].stack->call_site->real.function;
	const struct sample *sample = span->owner;
	const struct stack *at = sample->stack;

	while (at && at->frame->real.function != function)
		at = at->caller;
	if (!at || sample->fact.entry)
		return;
	add_sample(search->story, search->parent, sample);
	search->story->steps.items[search->story->steps.count - 1].inferred = true;
	*search->ns += (double)overlap;
}

/* A goroutine with no request has no waits on the tape. Samples within the function that let go are taken as its own.
 */
static void tell_goroutine(struct story *story, size_t parent)
{
	const struct fact when = story->steps.items[parent].when;
	struct process *process = evidence_process(story->evidence, when.run, when.context);
	const double whole = (double)(when.end - when.begin);
	double ns = 0;

	if (process)
		spans_find(
			&process->samples,
			&(struct goroutine_search){{when.begin, when.end, add_sample_of_goroutine}, story, parent, &ns}
				 .query);
	if (ns > 0)
		add_spread(story, parent, STEP_CPU, STATE_CPU, fmin(ns, whole));
	if (ns < whole)
		add_spread(story, parent, STEP_UNEXPLAINED, STATE_BLOCKED, whole - ns)->deed.flags = DEED_GOROUTINE;
}

static void tell_lone_thread(struct story *story, size_t parent)
{
	const struct fact when = story->steps.items[parent].when;
	struct thread_time time = {STATE_BLOCKED, (double)(when.end - when.begin), 0};

	tell_thread(story, parent, &when, NULL, &time);
	if (time.ns >= 0.5)
		add_spread(story, parent, STEP_UNEXPLAINED, STATE_BLOCKED, time.ns)->deed.flags = DEED_NO_ENTRY;
}

static bool is_told_above(const struct story *story, const struct step *step)
{
	for (const struct step *above = step; above->depth > 0;) {
		above = &story->steps.items[above->parent];
		if (above->when.entry == step->when.entry && above->when.run == step->when.run)
			return true;
	}
	return false;
}

static void tell_party(struct story *story, size_t index)
{
	const struct step step = story->steps.items[index];
	struct job *job = evidence_job(story->evidence, step.when.run, step.when.entry);

	if (step.deed.flags & DEED_GOROUTINE)
		tell_goroutine(story, index);
	else if (step.by_samples)
		tell_by_samples(story, index);
	else if (!step.when.entry)
		tell_lone_thread(story, index);
	else if (!job || is_told_above(story, &step))
		story_add(story, index, job ? STEP_CYCLE : STEP_LOST, step.when.begin, step.when.end);
	else
		tell_job(story, index, job);
}

/* From here on the step's time is by the callee's clock. */
static void enter_callee(struct story *story, struct step *step)
{
	const struct link *link = ((const struct call *)step->source)->link;
	int64_t shift = links_callee_shift(story->evidence->scope->links, link);
	uint64_t length = step->when.end - step->when.begin;

	step->when.run = link->callee.run;
	step->when.context = link->callee.context;
	step->when.begin -= shift;
	step->when.end = time_after(step->when.begin, length);
	step->shift += shift;
}

static bool leads_on(const struct step *step)
{
	if (step->spread || step->ns < 1 || (step->deed.flags & DEED_OUTSIDER))
		return false;
	return step->deed.kind == STEP_WAIT || step->deed.kind == STEP_READY || step->deed.kind == STEP_CALL ||
	       step->deed.kind == STEP_BEHIND || step->when.entry || step->when.tid;
}

static void give_children(struct story *story, size_t index)
{
	struct step *step = &story->steps.items[index];

	if (step->deed.kind == STEP_CALL)
		enter_callee(story, step);
	if (step->deed.kind == STEP_WAIT)
		tell_holders(story, index);
	else if (step->deed.kind == STEP_READY)
		tell_rivals(story, index);
	else if (step->depth >= STORY_DEPTH || story->steps.count > MOST_STEPS)
		story_add(story, index, STEP_TOO_DEEP, step->when.begin, step->when.end);
	else
		tell_party(story, index);
}

void story_tell(struct story *story, struct job *job)
{
	story->steps.count = 0;

	struct step *first = vec_add(&story->steps);
	*first = (struct step){.ns = (double)(job->fact.end - job->fact.begin), .when = job->fact};
	step_set_party(first, job);
	tell_job(story, 0, job);
	for (size_t i = 1; i < story->steps.count; i++)
		if (leads_on(&story->steps.items[i]))
			give_children(story, i);
}
