/* Loads the records that the windows need, and indexes them. */
#include "postproc/analyses/tail/evidence.h"

#include "formats/base/bounds.h"
#include "formats/base/clock.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tail/site.h"
#include "postproc/replay/replay.h"

#include <string.h>
#include <sys/param.h>

/* An entry's records come before it. With more than this, a pass of its own first finds which entries are wanted. */
#define MOST_RECORDS_KEPT_UNSEEN 200000

#define CLOCK_ERROR_NS (20 * NS_PER_MS)	       /* between runs, after their clocks are set against each other */
#define WAIT_AGAIN_NS (2 * NS_PER_MS)	       /* a thread that waits again so soon was woken for nothing */
#define LONGEST_GAP_IN_RUN_NS (20 * NS_PER_MS) /* of samples: their thread can wait for a CPU meanwhile */

static uint64_t queued_of(const struct record_entry *entry)
{
	return entry->queued_ns == TAPE_UNKNOWN ? 0 : entry->queued_ns;
}

void split_elapsed(const struct record_entry *entry, uint64_t state_ns[STATES])
{
	state_ns[STATE_QUEUED] = excess_of(queued_of(entry), entry->queued_ready_ns);
	state_ns[STATE_CPU] = excess_of(entry->cpu_ns, entry->after_ns);
	state_ns[STATE_READY] = entry->ready_ns + (queued_of(entry) - state_ns[STATE_QUEUED]);
	state_ns[STATE_BLOCKED] = entry->blocked_ns;
	state_ns[STATE_ASIDE] = entry->aside_ns;
}

void evidence_count(struct evidence *evidence, const struct event *event)
{
	evidence->records += event->record->type != RECORD_ENTRY && event->record->type != RECORD_SAMPLE;
}

void evidence_want(struct evidence *evidence, const struct run *run, uint64_t begin, uint64_t end)
{
	*vec_add(&evidence->windows.list) = (struct span){.begin = begin, .end = end, .owner = run};
}

void evidence_begin(struct evidence *evidence)
{
	uint64_t margin = evidence->scope->replay->runs.count > 1 ? CLOCK_ERROR_NS : 1;

	vec_for_each (window, &evidence->windows.list) {
		int64_t ahead = links_clock_ahead(evidence->scope->links, window->owner);

		window->begin = excess_of(window->begin - ahead, margin);
		window->end = time_after(window->end - ahead, margin);
	}
	spans_merge(&evidence->windows);
}

static bool is_in_a_window(struct evidence *evidence, const struct fact *fact)
{
	int64_t ahead = links_clock_ahead(evidence->scope->links, fact->run);

	return spans_touch(&evidence->windows, fact->begin - ahead, fact->end - ahead);
}

struct job *evidence_job(const struct evidence *evidence, const struct run *run, uint64_t entry)
{
	return entry ? map_find(&evidence->jobs, (const uint64_t[]){run->index, entry}, 2 * sizeof entry) : NULL;
}

struct thread *evidence_thread(const struct evidence *evidence, const struct run *run, uint64_t tid)
{
	return tally_find(&evidence->threads, KEY(run, KEY_NUMBER(tid)));
}

struct process *evidence_process(const struct evidence *evidence, const struct run *run, const struct context *context)
{
	return tally_find(&evidence->processes, KEY(run, KEY_NUMBER(context->serial), KEY_NUMBER(context->pid)));
}

static struct thread *thread_of(struct evidence *evidence, const struct fact *fact, uint64_t tid)
{
	struct thread *thread = tally_get(&evidence->threads, KEY(fact->run, KEY_NUMBER(tid)), sizeof *thread);

	thread->context = fact->context;
	return thread;
}

static struct process *process_of(struct evidence *evidence, const struct fact *fact)
{
	return tally_get(&evidence->processes,
			 KEY(fact->run, KEY_NUMBER(fact->context->serial), KEY_NUMBER(fact->context->pid)),
			 sizeof(struct process));
}

static struct fact fact_of(const struct event *event, uint64_t entry, uint64_t tid, uint64_t ns)
{
	/* A process that serves nobody has its waits under its own entry, which is none to follow. */
	entry = is_transaction(event->context->cohort->kind) ? entry : 0;
	return (struct fact){event->run, event->context, entry, tid, event->time, time_after(event->time, ns)};
}

static int by_turn_begin(const void *a, const void *b)
{
	return COMPARE(((const struct turn *)a)->begin, ((const struct turn *)b)->begin);
}

static void take_entry(struct evidence *evidence, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	const struct fact fact = fact_of(event, entry->entry, entry->tid, entry->elapsed_ns);
	struct fact reach = fact;
	size_t count = entry->turns.count / 3;
	bool added;

	/* It can hold a thread after its reply. */
	for (const uint64_t *turn = entry->turns.items; count && turn < entry->turns.items + 3 * count; turn += 3)
		reach.end = MAX(reach.end, time_after(time_after(event->time, turn[1]), turn[2]));
	if (!is_in_a_window(evidence, &reach))
		return;
	/* A thread's own entry may be all that says whose it was. */
	if (event->context->cohort->kind == ENTRY_THREAD)
		thread_of(evidence, &fact, entry->tid);
	if (!is_transaction(event->context->cohort->kind))
		return;

	struct job *job = map_get(&evidence->jobs, (const uint64_t[]){event->run->index, entry->entry},
				  2 * sizeof entry->entry, sizeof *job + count * sizeof(struct turn), &added);
	if (!added)
		return;
	*job = (struct job){
		.fact = fact,
		.read = MIN(time_after(event->time, queued_of(entry)), fact.end),
		.flags = entry->flags,
		/* The neighbours that the hooks' rests miss held up only entries that were missed with them. */
		.weight = entry_weight(entry) / (entry->shift_weight ?: 1) ?: 1,
		.queued_ready_ns = MIN(entry->queued_ready_ns, queued_of(entry)),
		.status = event_text(event, entry->status),
		.statement = event_text(event, entry->statement),
		.parent = links_parent(evidence->scope->links, event),
		.turns = {(struct turn *)(job + 1), count},
	};
	split_elapsed(entry, job->state_ns);
	for (size_t i = 0; i < count; i++) {
		const uint64_t *turn = &entry->turns.items[3 * i];
		uint64_t begin = time_after(event->time, turn[1]);

		job->turns.items[i] = (struct turn){turn[0], begin, time_after(begin, turn[2])};
	}
	sort_items(job->turns.items, count, sizeof(struct turn), by_turn_begin);
}

static bool has_two_passes(const struct evidence *evidence)
{
	return evidence->records > MOST_RECORDS_KEPT_UNSEEN;
}

/* An entry's time can be divided only with all of its records, those outside the windows too. */
static bool is_wanted(struct evidence *evidence, const struct fact *fact)
{
	if (fact->entry && (!has_two_passes(evidence) || evidence_job(evidence, fact->run, fact->entry)))
		return true;
	return is_in_a_window(evidence, fact);
}

static void take_wait(struct evidence *evidence, const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	uint64_t ns = wait->aside ? wait->elapsed_ns : MIN(wait->blocked_ns, wait->elapsed_ns);
	const struct fact fact = fact_of(event, wait->shared ? 0 : wait->entry, wait->tid, ns);

	if (is_wanted(evidence, &fact))
		*vec_add(&evidence->waits) = (struct wait){
			.fact = fact,
			.stack = stack_if_known(event->stack),
			.waker_stack = event_stack(event, wait->waker_stack),
			.macro = event->macro,
			.reason = event_text(event, wait->reason),
			.file = event_text(event, wait->file),
			.waker_program = event_text(event, wait->waker_program),
			.waker_cgroup = event_text(event, wait->waker_cgroup),
			.waker_tid = wait->waker_tid,
			.waker_entry = wait->waker_entry,
			.weight = wait->weight ?: 1,
			.waker = wait->waker <= WAKER_INTERRUPT ? wait->waker : WAKER_UNKNOWN,
			.class = classify_wait(event),
			.aside = wait->aside,
			.shared = wait->shared,
			.inferred = wait->inferred,
		};
}

static void take_delay(struct evidence *evidence, const struct event *event)
{
	const struct record_delay *delay = &event->record->delay;
	const struct fact fact = fact_of(event, delay->entry, delay->tid, delay->elapsed_ns);

	if (is_wanted(evidence, &fact))
		*vec_add(&evidence->delays) = (struct delay){
			.fact = fact,
			.holder_program = event_text(event, delay->holder_program),
			.holder_cgroup = event_text(event, delay->holder_cgroup),
			.held_ns = MIN(delay->held_ns, delay->elapsed_ns),
			.holder_tid = delay->holder_tid,
			.holder_entry = delay->holder_entry,
			.throttled = delay->throttled,
		};
}

static void take_call(struct evidence *evidence, const struct event *event)
{
	const struct record_call *call = &event->record->call;
	const struct fact fact = fact_of(event, call->entry, call->tid, call->elapsed_ns);
	const struct link *link =
		call->entry && is_wanted(evidence, &fact) ? links_of_call(evidence->scope->links, event) : NULL;

	if (link)
		*vec_add(&evidence->calls) = (struct call){.fact = fact, .link = link};
}

static void take_sample(struct evidence *evidence, const struct event *event)
{
	const struct record_sample *sample = &event->record->sample;
	struct fact fact = fact_of(event, sample->entry, sample->tid, 0);

	fact.begin = excess_of(fact.end, MIN(sample->weight_us, UINT32_MAX) * NS_PER_US);
	if (is_in_a_window(evidence, &fact))
		*vec_add(&evidence->samples) = (struct sample){fact, event->stack};
}

void evidence_take(struct evidence *evidence, const struct event *event)
{
	static void (*const takers[])(struct evidence *, const struct event *) = {
		[RECORD_ENTRY] = take_entry, [RECORD_WAIT] = take_wait,	    [RECORD_DELAY] = take_delay,
		[RECORD_CALL] = take_call,   [RECORD_SAMPLE] = take_sample,
	};

	if (!has_two_passes(evidence) || (event->record->type == RECORD_ENTRY) == (evidence->pass == 0))
		takers[event->record->type](evidence, event);
}

static int by_owner_and_end(const void *a, const void *b)
{
	const struct fact *x = a, *y = b;

	return COMPARE(x->run->index, y->run->index)
		       ?: COMPARE(x->entry, y->entry)
		       ?: COMPARE(x->entry ? 0 : x->tid, y->entry ? 0 : y->tid)
		       ?: COMPARE(x->end, y->end) ?: COMPARE(x->tid, y->tid);
}

/* Sorts one of the evidence's lists, and gives each job its part of it. */
#define SHARE_OUT(evidence, list)                                                                                      \
	do {                                                                                                           \
		sort_items((evidence)->list.items, (evidence)->list.count, sizeof *(evidence)->list.items,             \
			   by_owner_and_end);                                                                          \
		vec_for_each (item, &(evidence)->list) {                                                               \
			struct job *job = evidence_job(evidence, item->fact.run, item->fact.entry);                    \
                                                                                                                       \
			if (job && !job->list.count++)                                                                 \
				job->list.items = item;                                                                \
		}                                                                                                      \
	} while (0)

static void add_span(struct spans *spans, const struct fact *fact)
{
	*vec_add(&spans->list) = (struct span){.begin = fact->begin, .end = fact->end, .owner = fact};
}

static bool goes_on_in(const struct wait *wait, const struct wait *next)
{
	return wait->fact.run == next->fact.run && wait->fact.entry == next->fact.entry &&
	       wait->fact.tid == next->fact.tid && wait->stack && next->stack &&
	       wait->stack->call_site == next->stack->call_site && wait->macro == next->macro &&
	       wait->reason == next->reason && (wait->class == WAIT_GIL) == (next->class == WAIT_GIL) &&
	       excess_of(next->fact.begin, wait->fact.end) <= WAIT_AGAIN_NS;
}

/* One wait can be several, cut by time-outs and stray wake-ups. What ended the last is what they were all for. */
static void join_pieces_of_waits(struct evidence *evidence)
{
	for (size_t i = evidence->waits.count; i-- > 1;) {
		struct wait *wait = &evidence->waits.items[i - 1], *next = wait + 1;
		bool is_lock = wait->class == WAIT_LOCK || wait->class == WAIT_GIL;
		bool was_released = wait->waker == WAKER_THREAD && (is_lock || wait->waker_entry);

		if (was_released || (!is_lock && wait->class != WAIT_OTHER) || !goes_on_in(wait, next))
			continue;
		wait->waker = next->waker;
		wait->waker_tid = next->waker_tid;
		wait->waker_entry = next->waker_entry;
		wait->waker_stack = next->waker_stack;
		wait->waker_program = next->waker_program;
		wait->waker_cgroup = next->waker_cgroup;
		wait->class = is_lock ? wait->class : next->class;
	}
}

/* Collection that runs beside the application stops nobody, so a sample of an entry's own work ends a pause. */
static void find_pauses(struct process *process)
{
	struct span pause = {0};

	vec_for_each (span, &process->samples.list) {
		const struct sample *sample = span->owner;
		bool collecting = is_garbage_collection(sample->stack);

		if (pause.owner &&
		    (collecting ? excess_of(span->begin, pause.end) > LONGEST_GAP_IN_RUN_NS : sample->fact.entry)) {
			if (pause.tag > 1)
				*vec_add(&process->pauses.list) = pause;
			pause = (struct span){0};
		}
		if (collecting)
			pause = (struct span){pause.owner ? pause.begin : span->begin, span->end, sample, pause.tag + 1,
					      0};
	}
	if (pause.tag > 1)
		*vec_add(&process->pauses.list) = pause;
}

static bool is_one_run(const struct sample *sample, const struct sample *next)
{
	return sample->fact.run == next->fact.run && sample->fact.entry == next->fact.entry &&
	       sample->fact.tid == next->fact.tid && !is_waiting_for_gil(next->stack) &&
	       excess_of(next->fact.begin, sample->fact.end) <= LONGEST_GAP_IN_RUN_NS;
}

/*
 * A thread's waits for the GIL are not recorded until it has read its request. In a process that has a GIL, whatever
 * was queued while an entry ran is taken to have waited for that.
 */
static void infer_waits_for_gil(struct evidence *evidence)
{
	const struct sample *samples = evidence->samples.items;

	vec_for_each (wait, &evidence->waits)
		if (wait->class == WAIT_GIL)
			process_of(evidence, &wait->fact)->has_gil = true;
	for (size_t first = 0, last = 0; first < evidence->samples.count; first = ++last) {
		const struct fact *fact = &samples[first].fact;
		const struct process *process = evidence_process(evidence, fact->run, fact->context);

		if (!process || !process->has_gil || !fact->entry || is_waiting_for_gil(samples[first].stack))
			continue;
		while (last + 1 < evidence->samples.count && is_one_run(&samples[last], &samples[last + 1]))
			last++;
		*vec_add(&evidence->inferred_waits) = (struct wait){
			.fact = {fact->run, fact->context, 0, 0, fact->begin, samples[last].fact.end},
			.waker = WAKER_THREAD,
			.waker_tid = fact->tid,
			.waker_entry = fact->entry,
			.weight = 1,
			.class = WAIT_GIL,
			.inferred = true,
		};
	}
	vec_for_each (wait, &evidence->inferred_waits)
		add_span(&process_of(evidence, &wait->fact)->gil_waits, &wait->fact);
}

static void index_by_thread(struct evidence *evidence)
{
	map_for_each (struct job, job, &evidence->jobs)
		vec_for_each (turn, &job->turns)
			*vec_add(&thread_of(evidence, &job->fact, turn->tid)->turns.list) =
				(struct span){.begin = turn->begin, .end = turn->end, .owner = job};
	vec_for_each (wait, &evidence->waits) {
		/* A pool's thread that waits for the GIL can be taken to work for the entry that let it go. */
		if (!wait->aside && (!wait->fact.entry || wait->class == WAIT_GIL))
			add_span(&thread_of(evidence, &wait->fact, wait->fact.tid)->waits, &wait->fact);
	}
	vec_for_each (delay, &evidence->delays)
		add_span(&thread_of(evidence, &delay->fact, delay->fact.tid)->delays, &delay->fact);
	vec_for_each (sample, &evidence->samples) {
		add_span(&thread_of(evidence, &sample->fact, sample->fact.tid)->samples, &sample->fact);
		add_span(&process_of(evidence, &sample->fact)->samples, &sample->fact);
	}
}

bool evidence_end_pass(struct evidence *evidence)
{
	if (evidence->pass++ == 0 && has_two_passes(evidence))
		return true;
	SHARE_OUT(evidence, waits);
	SHARE_OUT(evidence, delays);
	SHARE_OUT(evidence, samples);
	SHARE_OUT(evidence, calls);
	join_pieces_of_waits(evidence);
	infer_waits_for_gil(evidence);
	index_by_thread(evidence);
	map_for_each (struct thread, thread, &evidence->threads) {
		spans_index(&thread->turns);
		spans_index(&thread->waits);
		spans_index(&thread->delays);
		spans_index(&thread->samples);
	}
	map_for_each (struct process, process, &evidence->processes) {
		spans_index(&process->samples);
		spans_index(&process->gil_waits);
		find_pauses(process);
		spans_index(&process->pauses);
	}
	return false;
}

void evidence_clear(struct evidence *evidence)
{
	map_for_each (struct job, job, &evidence->jobs)
		free(job->pieces);
	map_for_each (struct thread, thread, &evidence->threads) {
		free(thread->turns.list.items);
		free(thread->waits.list.items);
		free(thread->delays.list.items);
		free(thread->samples.list.items);
	}
	map_for_each (struct process, process, &evidence->processes) {
		free(process->samples.list.items);
		free(process->gil_waits.list.items);
		free(process->pauses.list.items);
	}
	map_clear(&evidence->jobs);
	map_clear(&evidence->threads);
	map_clear(&evidence->processes);
	free(evidence->windows.list.items);
	free(evidence->waits.items);
	free(evidence->inferred_waits.items);
	free(evidence->delays.items);
	free(evidence->samples.items);
	free(evidence->calls.items);
}
