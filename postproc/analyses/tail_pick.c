/* The tail analysis's first steps: finds each action's slowest 1% and its median tenth, and notes when they waited. */
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tail.h"

#include <string.h>

#define TYPICAL_FROM 0.45
#define TYPICAL_TO 0.55

/* These bound memory. Past them, a band is a random sample of its entries. */
#define MOST_SLOW_PICKS 100000.0
#define MOST_TYPICAL_PICKS 50000.0
#define LEAST_PICKS_OF_A_BAND 30.0

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static uint64_t queued_of(const struct record_entry *entry)
{
	return entry->queued_ns == TAPE_UNKNOWN ? 0 : entry->queued_ns;
}

static void split_elapsed(const struct record_entry *entry, uint64_t state_ns[STATES])
{
	state_ns[STATE_QUEUED] = less(queued_of(entry), entry->queued_ready_ns);
	state_ns[STATE_CPU] = less(entry->cpu_ns, entry->after_ns);
	state_ns[STATE_READY] = entry->ready_ns + (queued_of(entry) - state_ns[STATE_QUEUED]);
	state_ns[STATE_BLOCKED] = entry->blocked_ns;
	state_ns[STATE_ASIDE] = entry->aside_ns;
}

static inline struct tail_action *action_of(struct tail *tail, const struct cohort *cohort)
{
	struct tail_action **action = vec_at(&tail->by_cohort, cohort->index);

	if (!*action) {
		*action = tally_get(&tail->actions, KEY(KEY_NUMBER(cohort->kind), cohort->program, cohort->action),
				    sizeof **action);
		(*action)->cohort = cohort;
	}
	return *action;
}

static void list_if_slowest(struct tail_action *action, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	size_t place = action->slowest_count;

	while (place && action->slowest[place - 1].elapsed_ns < entry->elapsed_ns)
		place--;
	if (place == TAIL_SLOWEST_LISTED)
		return;
	action->slowest_count += action->slowest_count < TAIL_SLOWEST_LISTED;

	struct slow_entry *slow = &action->slowest[place];
	memmove(slow + 1, slow, (action->slowest_count - place - 1) * sizeof *slow);
	*slow = (struct slow_entry){event->run,	  event->context,    entry->entry, event->time,
				    entry->flags, entry->elapsed_ns, {0}};
	split_elapsed(entry, slow->state_ns);
}

void tail_measure(struct tail *tail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct tail_action *action = action_of(tail, event->context->cohort);

	list_if_slowest(action, event);
	if (entry->flags & ENTRY_SKEWING) {
		action->left_out += entry_weight(entry);
		return;
	}
	action->tally.count++;
	histogram_add(&action->elapsed, entry->elapsed_ns, entry_weight(entry));
}

static struct band_edge edge_at(const struct histogram *elapsed, uint64_t rank, uint64_t after, uint64_t last)
{
	uint32_t bucket = histogram_bucket_of_rank(elapsed, rank);
	uint64_t below = histogram_weight_below(elapsed, bucket), within = histogram_weight_in(elapsed, bucket);

	return (struct band_edge){bucket, (double)overlap_of(below, below + within, after, last) / (double)within, 0.5};
}

/* The band of ranks above `from` and up to `to`, as fractions. `chance` is what the budget of picks allows. */
static struct band plan_band(const struct tail_action *action, double from, double to, double chance)
{
	const struct histogram *elapsed = &action->elapsed;
	uint64_t after = (uint64_t)((long double)elapsed->total * from + 1e-6);
	uint64_t last = (uint64_t)((long double)elapsed->total * to + 1e-6);

	return (struct band){
		.low = edge_at(elapsed, after + 1, after, last),
		.high = edge_at(elapsed, last, after, last),
		.chance = fmin(1, fmax(chance, LEAST_PICKS_OF_A_BAND / ((double)action->tally.count * (to - from)))),
	};
}

bool tail_plan(struct tail *tail)
{
	double records = 0;

	map_for_each (struct tail_action, action, &tail->actions)
		records += action->tally.count >= TAIL_LEAST_ENTRIES ? (double)action->tally.count : 0;
	map_for_each (struct tail_action, action, &tail->actions) {
		if (action->tally.count < TAIL_LEAST_ENTRIES)
			continue;
		action->bands[BAND_SLOW] = plan_band(action, 0.99, 1, MOST_SLOW_PICKS / (records * 0.01));
		action->bands[BAND_TYPICAL] = plan_band(action, TYPICAL_FROM, TYPICAL_TO,
							MOST_TYPICAL_PICKS / (records * (TYPICAL_TO - TYPICAL_FROM)));
	}
	return records > 0;
}

/* A fraction that is as good as random, but the same on every reading of the tape (SplitMix64's finalizer). */
static double lot_of(uint64_t seed)
{
	seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
	seed = (seed ^ seed >> 27) * 0x94d049bb133111eb;
	return (double)((seed ^ seed >> 31) >> 11) * 0x1p-53;
}

static bool band_takes(struct band *band, const struct record_entry *entry, uint32_t bucket)
{
	if (bucket < band->low.bucket || bucket > band->high.bucket || band->chance == 0)
		return false;
	if (bucket == band->low.bucket || bucket == band->high.bucket) {
		struct band_edge *edge = bucket == band->low.bucket ? &band->low : &band->high;

		edge->owed += edge->share;
		if (edge->owed < 1)
			return false;
		edge->owed -= 1;
	}
	return lot_of(entry->time + entry->entry) < band->chance;
}

static void add_wait_for_thread(struct tail *tail, const struct event *event, uint64_t tid, struct span span)
{
	if (span.end <= span.begin)
		return;

	struct thread_waiters *waiters = tally_get(&tail->threads, KEY(event->run, KEY_NUMBER(tid)), sizeof *waiters);
	*vec_add(&waiters->spans.list) = span;
}

struct turn {
	uint64_t tid, offset, length;
};

static int by_offset(const void *a, const void *b)
{
	return COMPARE(((const struct turn *)a)->offset, ((const struct turn *)b)->offset);
}

/* An entry is queued before its first turn, and aside between turns: it waits for the thread that takes it next. */
static void note_waits_for_threads(struct tail *tail, const struct event *event, const struct pick *pick)
{
	const struct record_entry *entry = &event->record->entry;
	size_t count = entry->turns.count / 3;
	AUTO_FREE struct turn *turns = xcalloc(count + 1, sizeof *turns);

	if (count)
		memcpy(turns, entry->turns.items, count * sizeof *turns);
	sort_items(turns, count, sizeof *turns, by_offset);
	turns[count] = (struct turn){count ? turns[count - 1].tid : entry->tid, entry->elapsed_ns, 0};
	add_wait_for_thread(
		tail, event, turns[0].tid,
		(struct span){.begin = event->time, .end = pick->begin, .owner = pick, .tag = STATE_QUEUED});

	uint64_t idle_since = pick->begin;
	for (size_t i = 0; entry->aside_ns && i <= count; i++) {
		uint64_t begin = event->time + turns[i].offset, until = begin < pick->end ? begin : pick->end;

		add_wait_for_thread(
			tail, event, turns[i].tid,
			(struct span){.begin = idle_since, .end = until, .owner = pick, .tag = STATE_ASIDE});
		idle_since = begin + turns[i].length > idle_since ? begin + turns[i].length : idle_since;
	}
}

static void add_pick(struct tail *tail, const struct event *event, struct tail_action *action, enum band_kind kind)
{
	const struct record_entry *entry = &event->record->entry;
	struct band *band = &action->bands[kind];
	double weight = (double)entry_weight(entry);
	uint64_t state_ns[STATES];
	bool added;
	struct pick *pick = map_get(&tail->picks, &(struct pick_key){event->run, entry->entry}, sizeof(struct pick_key),
				    sizeof *pick, &added);

	split_elapsed(entry, state_ns);
	band->picked++;
	band->weight += weight;
	band->elapsed_ns += weight * (double)entry->elapsed_ns;
	for (enum tail_state state = 0; state < STATES; state++)
		band->state_ns[state] += weight * (double)state_ns[state];
	if (!added)
		return;
	*pick = (struct pick){
		action, kind, weight, entry->entry, event->time + queued_of(entry), event->time + entry->elapsed_ns};
	note_waits_for_threads(tail, event, pick);
}

void tail_pick(struct tail *tail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct tail_action *action = action_of(tail, event->context->cohort);
	uint32_t bucket = histogram_bucket(entry->elapsed_ns);

	if (entry->flags & ENTRY_SKEWING)
		return;
	for (enum band_kind kind = 0; kind < BANDS; kind++)
		if (band_takes(&action->bands[kind], entry, bucket))
			add_pick(tail, event, action, kind);
}
