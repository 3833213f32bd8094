/* The tail analysis's last step: explains the picked entries' time from samples, waits and their neighbours' turns. */
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tail.h"

#define LEAST_SAMPLES 3 /* fewer than this in the slow entries name no function */

/* What held a thread for a while. */
struct holder {
	struct span_query query;
	struct tail *tail;
	const struct event *event;
	double weight;
};

static struct cause *cause_of(struct tail *tail, struct cause like)
{
	const struct frame *site = like.stack ? like.stack->call_site : NULL;
	const void *place = site && like.state == STATE_CPU ? (const void *)site->real.function : site;
	struct tally_key key =
		KEY(like.action, KEY_NUMBER(like.state * EVIDENCES + like.evidence), like.macro, like.behind, place);
	struct cause *cause = tally_get(&tail->causes, key, sizeof *cause);

	if (!cause->action) {
		like.tally = cause->tally;
		*cause = like;
	}
	return cause;
}

static struct cause *charge(struct tail *tail, const struct pick *pick, struct cause like, double ns)
{
	like.action = pick->action;

	struct cause *cause = cause_of(tail, like);
	cause->ns[pick->band] += ns * pick->weight;
	if (like.stack) {
		struct cause_stack *stack = tally_get(&tail->stacks, KEY(cause, like.stack), sizeof *stack);

		stack->ns[pick->band] += ns * pick->weight;
	}
	return cause;
}

static const struct pick *pick_of(const struct tail *tail, const struct event *event, uint64_t entry)
{
	return entry ? map_find(&tail->picks, &(struct pick_key){event->run, entry}, sizeof(struct pick_key)) : NULL;
}

static void find_waiters(struct holder *holder, uint64_t tid)
{
	struct tail *tail = holder->tail;
	const struct run *run = holder->event->run;

	if (tail->recent.run != run || tail->recent.tid != tid) {
		tail->recent.run = run;
		tail->recent.tid = tid;
		tail->recent.waiters = tally_find(&tail->threads, KEY(run, KEY_NUMBER(tid)));
	}
	if (tail->recent.waiters)
		spans_find(&tail->recent.waiters->spans, &holder->query);
}

static void blame_neighbour(const struct span_query *query, const struct span *span, uint64_t overlap)
{
	const struct holder *holder = (const struct holder *)query;
	const struct cohort *neighbour = holder->event->context->cohort;
	const struct pick *pick = span->owner;

	/* Entries of another kind are another view of the same time, and would count it twice. */
	if (neighbour->kind != pick->action->cohort->kind || holder->event->record->entry.entry == pick->entry)
		return;

	uint64_t hash = ((uintptr_t)pick->action * 31 + (uintptr_t)neighbour->action + span->tag) *
			UINT64_C(0x9e3779b97f4a7c15);
	struct cause **cause = &holder->tail->neighbour_causes[hash >> (64 - NEIGHBOUR_CACHE_BITS)];
	if (!*cause || (*cause)->action != pick->action || (*cause)->behind != neighbour->action ||
	    (*cause)->state != span->tag)
		*cause = cause_of(holder->tail, (struct cause){.action = pick->action,
							       .state = span->tag,
							       .evidence = EVIDENCE_NEIGHBOUR,
							       .behind = neighbour->action});
	(*cause)->ns[pick->band] += (double)overlap * holder->weight * pick->weight;
}

static void take_turns(struct tail *tail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	/* The neighbours that the hooks' rests miss held up only entries that were missed with them. */
	const double weight = (double)entry_weight(entry) / (double)(entry->shift_weight ?: 1);
	struct holder holder = {{.found = blame_neighbour}, tail, event, weight};

	for (size_t i = 0; i + 3 <= entry->turns.count; i += 3) {
		const uint64_t *turn = &entry->turns.items[i];

		holder.query.begin = event->time + turn[1];
		holder.query.end = holder.query.begin + turn[2];
		find_waiters(&holder, turn[0]);
	}
}

static void blame_thread(const struct span_query *query, const struct span *span, uint64_t overlap)
{
	const struct holder *holder = (const struct holder *)query;
	const struct event *event = holder->event;

	charge(holder->tail, span->owner,
	       (struct cause){
		       .state = span->tag, .evidence = EVIDENCE_THREAD, .macro = event->macro, .stack = event->stack},
	       (double)overlap * holder->weight);
}

static void take_wait(struct tail *tail, const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	uint64_t end = event->time + wait->elapsed_ns;

	if (!wait->entry || wait->shared) {
		find_waiters(&(struct holder){{event->time, end, blame_thread}, tail, event, (double)wait->weight},
			     wait->tid);
		return;
	}

	const struct pick *pick = pick_of(tail, event, wait->entry);
	uint64_t overlap = pick ? overlap_of(event->time, end, pick->begin, pick->end) : 0;
	if (overlap)
		charge(tail, pick,
		       (struct cause){.state = STATE_BLOCKED,
				      .evidence = EVIDENCE_OWN,
				      .macro = event->macro,
				      .stack = event->stack},
		       (double)wait->blocked_ns * (double)wait->weight * (double)overlap / (double)wait->elapsed_ns);
}

static void take_sample(struct tail *tail, const struct event *event)
{
	const struct pick *pick = pick_of(tail, event, event->record->sample.entry);

	if (!pick || event->time > pick->end)
		return;

	struct cause *cause =
		charge(tail, pick, (struct cause){.state = STATE_CPU, .evidence = EVIDENCE_OWN, .stack = event->stack},
		       1000 * (double)event->record->sample.weight_us);
	cause->tally.count += pick->band == BAND_SLOW;
	pick->action->bands[pick->band].samples++;
}

void tail_blame(struct tail *tail, const struct event *event)
{
	if (event->record->type == RECORD_ENTRY)
		take_turns(tail, event);
	else if (event->record->type == RECORD_WAIT)
		take_wait(tail, event);
	else
		take_sample(tail, event);
}

/* An action's causes in one state. Its sums become the factors that fit them to the measured time. */
struct fit {
	struct tally tally;
	double ns[BANDS][EVIDENCES];
};

static struct fit *fit_of(struct map *fits, const struct tail_action *action, enum tail_state state)
{
	return tally_get(fits, KEY(action, KEY_NUMBER(state)), sizeof(struct fit));
}

/*
 * Samples only say how the measured CPU time divides, so they are stretched over all of it. Other evidence explains
 * at most what is left by the evidence before it. Returns what nothing explains.
 */
static double fit_evidence(double sums[EVIDENCES], const struct tail_action *action, enum band_kind band,
			   enum tail_state state)
{
	double left = action->bands[band].state_ns[state];

	for (enum evidence evidence = EVIDENCE_OWN; evidence < EVIDENCES; evidence++) {
		double explained = fmin(sums[evidence], left);

		if (sums[evidence] <= 0)
			continue;
		if (state == STATE_CPU)
			explained = action->bands[BAND_SLOW].samples >= LEAST_SAMPLES ? left : 0;
		sums[evidence] = explained / sums[evidence];
		left -= explained;
	}
	sums[EVIDENCE_NONE] = 1;
	return left;
}

static void fit_action(struct tail *tail, struct map *fits, struct tail_action *action)
{
	for (enum tail_state state = 0; state < STATES; state++) {
		struct cause *rest = cause_of(tail, (struct cause){.action = action, .state = state});

		for (enum band_kind band = 0; band < BANDS; band++)
			rest->ns[band] = fit_evidence(fit_of(fits, action, state)->ns[band], action, band, state);
	}
	action->excess_ns = band_mean(&action->bands[BAND_SLOW]) - band_mean(&action->bands[BAND_TYPICAL]);
}

static void choose_stacks(struct tail *tail)
{
	map_for_each (struct cause_stack, stack, &tail->stacks) {
		struct cause *cause = (struct cause *)tally_part(stack, 0);
		const struct cause_stack *best = tally_find(&tail->stacks, KEY(cause, cause->stack));

		if (stack->ns[BAND_SLOW] > best->ns[BAND_SLOW])
			cause->stack = tally_part(stack, 1);
	}
}

/* Where markers follow the work that requests hand on, theirs is the finding, so that time does not rank a request. */
static void rank_actions(struct tail *tail)
{
	bool has_markers = false;

	map_for_each (struct tail_action, action, &tail->actions) {
		action->tally.weight = action->excess_ns;
		has_markers |= action->cohort->kind == ENTRY_MARKER && tail_can_tell(action);
	}
	map_for_each (struct cause, cause, &tail->causes)
		if (has_markers && is_handed_on(cause) && cause->tally.weight > 0)
			cause->action->tally.weight = fmax(1, cause->action->excess_ns - cause->tally.weight);
}

void tail_settle(struct tail *tail)
{
	AUTO_MAP fits = {0};

	map_for_each (struct cause, cause, &tail->causes)
		for (enum band_kind band = 0; band < BANDS; band++)
			fit_of(&fits, cause->action, cause->state)->ns[band][cause->evidence] += cause->ns[band];
	map_for_each (struct tail_action, action, &tail->actions)
		if (tail_can_tell(action))
			fit_action(tail, &fits, action);
	choose_stacks(tail);
	map_for_each (struct cause, cause, &tail->causes) {
		const struct fit *fit = fit_of(&fits, cause->action, cause->state);

		for (enum band_kind band = 0; tail_can_tell(cause->action) && band < BANDS; band++)
			cause->scale[band] = fit->ns[band][cause->evidence] / cause->action->bands[band].weight;
		for (enum band_kind band = 0; band < BANDS; band++)
			cause->ns[band] *= cause->scale[band];
		cause->tally.weight = cause->ns[BAND_SLOW] - cause->ns[BAND_TYPICAL];
	}
	rank_actions(tail);
}
