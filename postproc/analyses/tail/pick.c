/* Finds each action's slowest 1% and its median tenth, and adds up their stories. */
#include "formats/base/clock.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tail/tail.h"

#include <string.h>

#define TYPICAL_FROM 0.45
#define TYPICAL_TO 0.55

/* Of an action with too few entries to compare, those are followed that reach both of these. */
#define LEAST_LONG_NS (20 * NS_PER_MS)
#define LEAST_LONG_SHARE 0.25 /* of its longest */

#define LEAST_SAMPLES 3 /* fewer than this in the slow entries name no function */

/* These bound memory. Past them, a random sample of a band's entries stands for it in the chains. */
#define MOST_PICKS_OF_A_BAND 1000.0
#define MOST_PICKS_OF_ALL_ACTIONS 10000.0
#define LEAST_PICKS_OF_A_BAND 30.0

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

static struct slow_entry slow_entry_of(const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct slow_entry slow = {
		.run = event->run,
		.context = event->context,
		.entry = entry->entry,
		.time = event->time,
		.flags = entry->flags,
		.elapsed_ns = entry->elapsed_ns,
		.status = event_text(event, entry->status),
		.statement = event_text(event, entry->statement),
	};

	split_elapsed(entry, slow.state_ns);
	return slow;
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
	*slow = slow_entry_of(event);
}

static void count_text(struct map *tallies, const char *text, uint64_t count)
{
	tally_add(tallies, KEY(text), sizeof(struct tally), (struct tally){.count = count, .weight = (double)count});
}

static void count_failure(struct tail_action *action, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;

	count_text(&action->failures, event_text(event, entry->status), entry_weight(entry));
	if (!action->slowest_failure.run || entry->elapsed_ns > action->slowest_failure.elapsed_ns)
		action->slowest_failure = slow_entry_of(event);
	action->failed += entry_weight(entry);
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
	if (entry->flags & ENTRY_FAILED)
		count_failure(action, event);
	action->cpu_ns += (double)entry_weight(entry) * (double)entry->cpu_ns;
	action->tally.count++;
	histogram_add(&action->elapsed, entry->elapsed_ns, entry_weight(entry));
}

static struct band_edge edge_at(const struct histogram *elapsed, uint64_t rank, uint64_t after, uint64_t last)
{
	uint32_t bucket = histogram_bucket_of_rank(elapsed, rank);
	uint64_t below = histogram_weight_below(elapsed, bucket), within = histogram_weight_in(elapsed, bucket);

	return (struct band_edge){bucket, (double)overlap_of(below, below + within, after, last) / (double)within, 0.5};
}

/* The band of ranks above `from` and up to `to`, as fractions. `records` are those of all the actions. */
static struct band plan_band(const struct tail_action *action, double from, double to, double records)
{
	const struct histogram *elapsed = &action->elapsed;
	uint64_t after = (uint64_t)((long double)elapsed->total * from + 1e-6);
	uint64_t last = (uint64_t)((long double)elapsed->total * to + 1e-6);
	double own = (double)action->tally.count * (to - from);
	double chance = fmin(MOST_PICKS_OF_A_BAND / own, MOST_PICKS_OF_ALL_ACTIONS / (records * (to - from)));

	return (struct band){
		.low = edge_at(elapsed, after + 1, after, last),
		.high = edge_at(elapsed, last, after, last),
		.chance = fmin(1, fmax(chance, LEAST_PICKS_OF_A_BAND / own)),
		.least_ns = fmax(1, (double)histogram_percentile(elapsed, 100 * from)),
	};
}

static struct band plan_long_band(const struct tail_action *action, double records)
{
	double least_ns = fmax(LEAST_LONG_NS, LEAST_LONG_SHARE * (double)action->elapsed.max);

	return (struct band){
		.low = {histogram_bucket((uint64_t)least_ns), 1, 0},
		.high = {UINT32_MAX, 1, 0},
		.chance = fmin(1, MOST_PICKS_OF_ALL_ACTIONS / records),
		.least_ns = least_ns,
	};
}

void tail_plan(struct tail *tail)
{
	double records = 0, rare_records = 0;

	map_for_each (struct tail_action, action, &tail->actions)
		*(action->tally.count >= TAIL_LEAST_ENTRIES ? &records : &rare_records) += (double)action->tally.count;
	map_for_each (struct tail_action, action, &tail->actions) {
		if (action->slowest_failure.run)
			evidence_want(&tail->evidence, action->slowest_failure.run, action->slowest_failure.time,
				      time_after(action->slowest_failure.time, action->slowest_failure.elapsed_ns));
		if (action->tally.count < TAIL_LEAST_ENTRIES) {
			action->bands[BAND_SLOW] = plan_long_band(action, fmax(1, rare_records));
			continue;
		}
		action->bands[BAND_SLOW] = plan_band(action, 0.99, 1, records);
		action->bands[BAND_TYPICAL] = plan_band(action, TYPICAL_FROM, TYPICAL_TO, records);
	}
}

/* A fraction that is as good as random, but the same on every reading of the tape (SplitMix64's finalizer). */
static double lot_of(uint64_t seed)
{
	seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9;
	seed = (seed ^ seed >> 27) * 0x94d049bb133111eb;
	return (double)((seed ^ seed >> 31) >> 11) * 0x1p-53;
}

static bool band_takes(struct band *band, uint32_t bucket)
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
	return true;
}

static void add_to_band(struct tail *tail, const struct event *event, struct tail_action *action, enum band_kind kind)
{
	const struct record_entry *entry = &event->record->entry;
	struct band *band = &action->bands[kind];
	double weight = (double)entry_weight(entry);
	/* One very slow entry can outweigh the rest, and must not be missed. */
	double chance = fmin(1, band->chance * fmax(1, (double)entry->elapsed_ns / band->least_ns));

	band->records++;
	band->weight += weight;
	band->elapsed_ns += weight * (double)entry->elapsed_ns;
	if (entry->statement)
		count_text(&band->statements, event_text(event, entry->statement), 1);
	if (entry->flags & ENTRY_FAILED) {
		count_text(&band->failures, event_text(event, entry->status), 1);
		band->failed++;
	}
	if (lot_of(entry->time + entry->entry) >= chance)
		return;
	band->picked++;
	*vec_add(&tail->picks) = (struct pick){action, event->run, entry->entry, weight / chance, kind};
	evidence_want(&tail->evidence, event->run, event->time, time_after(event->time, entry->elapsed_ns));
}

void tail_pick(struct tail *tail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct tail_action *action = action_of(tail, event->context->cohort);
	uint32_t bucket = histogram_bucket(entry->elapsed_ns);

	if (entry->flags & ENTRY_SKEWING)
		return;
	for (enum band_kind kind = 0; kind < BANDS; kind++)
		if (band_takes(&action->bands[kind], bucket))
			add_to_band(tail, event, action, kind);
}

void tail_note_sample(struct tail *tail, const struct event *event)
{
	struct tail_action *action = *vec_at(&tail->by_cohort, event->context->cohort->index);
	const char *name = event->stack->activity ?: event->stack->call_site->real.function->name;

	if (action)
		tally_add(&action->functions, KEY(name), sizeof(struct tally),
			  (struct tally){.count = 1, .weight = (double)event->record->sample.weight_us});
}

void tail_note_caller(struct tail *tail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;

	if (entry->link && !(entry->flags & ENTRY_SKEWING) && links_parent(tail->scope->links, event))
		action_of(tail, event->context->cohort)->called += entry_weight(entry);
}

/* Where markers follow the work that requests hand on, theirs is the finding, so that time does not rank a request. */
static void rank_actions(struct tail *tail)
{
	bool has_markers = false;

	map_for_each (struct tail_action, action, &tail->actions)
		has_markers |= action->cohort->kind == ENTRY_MARKER && tail_can_tell(action);
	map_for_each (struct tail_action, action, &tail->actions) {
		action->tally.weight = tail_can_tell(action) ? tail_excess(action) : 0;
		vec_for_each (cause, &action->chain.root.children)
			if (has_markers && tail_can_tell(action) && action->cohort->kind == ENTRY_REQUEST &&
			    (*cause)->deed.kind == STEP_UNEXPLAINED && (*cause)->deed.state == STATE_ASIDE &&
			    cause_excess(*cause) > 0)
				action->tally.weight = fmax(1, action->tally.weight - cause_excess(*cause));
	}
}

void tail_settle(struct tail *tail)
{
	struct story story = {.evidence = &tail->evidence};

	vec_for_each (pick, &tail->picks) {
		struct job *job = evidence_job(&tail->evidence, pick->run, pick->entry);

		if (!job)
			continue;
		story_tell(&story, job);
		chain_add(&pick->action->chain, &story, pick->band, pick->weight);
	}
	free(story.steps.items);
	map_for_each (struct tail_action, action, &tail->actions) {
		double mean_ns[BANDS] = {0};

		for (enum band_kind band = 0; band < BANDS; band++)
			mean_ns[band] = action->bands[band].weight > 0 ? band_mean(&action->bands[band]) : 0;
		chain_settle(&action->chain, mean_ns, LEAST_SAMPLES);
	}
	rank_actions(tail);
}
