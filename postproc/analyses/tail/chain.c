/* Merges like steps, and lets samples divide the time that was only measured. */
#include "postproc/analyses/tail/chain.h"

#include "postproc/analyses/tail/site.h"

#include <sys/param.h>

struct cause_key {
	const struct cause *parent;
	const void *identity;
	struct deed deed;
};

static struct cause *cause_under(struct chain *chain, struct cause *parent, const struct deed *deed,
				 const void *identity)
{
	struct cause_key key = {parent, identity, *deed};
	bool added;

	/* One call can find one entry blocked and the next set aside. */
	key.deed.state = deed->kind == STEP_CALL ? STATE_BLOCKED : deed->state;

	struct cause *cause = map_get(&chain->causes, &key, sizeof key, sizeof *cause, &added);
	if (added) {
		*cause = (struct cause){.deed = *deed,
					.parent = parent,
					.order = map_count(&chain->causes),
					.depth = parent->depth + 1};
		*vec_add(&parent->children) = cause;
	}
	return cause;
}

static void end_count(struct call_counts *counts)
{
	if (counts->pending)
		histogram_add(&counts->made, counts->pending, 1);
	counts->pending = 0;
}

static void count_call(struct cause *cause, enum band_kind band, uint64_t story)
{
	cause->calls = cause->calls ?: xcalloc(BANDS, sizeof *cause->calls);
	if (cause->calls[band].story != story)
		end_count(&cause->calls[band]);
	cause->calls[band].story = story;
	cause->calls[band].pending++;
}

static void note_time(struct cause *cause, const struct step *step)
{
	uint64_t begin = step->when.begin + step->shift, end = step->when.end + step->shift;

	if (!cause->steps++) {
		cause->begin = begin;
		cause->party = step->when;
	}
	cause->begin = MIN(cause->begin, begin);
	cause->end = MAX(cause->end, end);
	cause->spread |= step->spread;
}

static void charge(struct chain *chain, struct cause *cause, const struct step *step, enum band_kind band, double ns)
{
	(step->sampled ? cause->sampled_ns : cause->ns)[band] += ns;
	cause->all_ns += ns;
	cause->inferred_ns += step->inferred ? ns : 0;
	cause->aside_ns += step->deed.state == STATE_ASIDE ? ns : 0;
	cause->samples += step->deed.kind == STEP_CPU && step->stack && band == BAND_SLOW;
	note_time(cause, step);
	if (!step->stack && !step->macro && !step->file)
		return;

	struct variant *variant =
		tally_get(&chain->variants, KEY(cause, step->stack, step->macro, step->file), sizeof *variant);
	variant->cause = cause;
	variant->stack = step->stack;
	variant->macro = step->macro;
	variant->file = step->file;
	(step->sampled ? variant->sampled_ns : variant->ns)[band] += ns;
}

/* What keeps a step apart from those like it, if anything. A call stays whole, though other steps cut it in pieces. */
static const void *identity_of(const struct chain *chain, const struct step *step)
{
	const struct fact *call = step->deed.kind == STEP_CALL ? step->source : NULL;

	if (chain->apart_from_ns <= 0)
		return NULL;
	if (call)
		return (double)(call->end - call->begin) >= chain->apart_from_ns ? call : NULL;
	return step->ns >= chain->apart_from_ns && !step->spread && step->deed.kind != STEP_CPU ? step : NULL;
}

void chain_add(struct chain *chain, const struct story *story, enum band_kind band, double weight)
{
	AUTO_FREE struct cause **causes = xcalloc(story->steps.count, sizeof *causes);

	chain->stories[band]++;
	for (size_t i = 0; i < story->steps.count; i++) {
		const struct step *step = &story->steps.items[i];

		causes[i] = i ? cause_under(chain, causes[step->parent], &step->deed, identity_of(chain, step))
			      : &chain->root;
		if (step->counted)
			count_call(causes[i], band, chain->stories[band]);
		else
			charge(chain, causes[i], step, band, step->ns * weight);
	}
	chain->root.deed = story->steps.items[0].deed;
}

static bool is_remainder(const struct cause *cause, enum entry_state state)
{
	if (cause->deed.state != state)
		return false;
	return cause->deed.kind == STEP_UNEXPLAINED ||
	       (cause->deed.kind == STEP_CPU && !cause->deed.place.function && !cause->deed.activity);
}

/* CPU samples only say how the measured time divides, so they are stretched over it. Sampled waits may explain less. */
static void divide_remainder(struct cause *parent, enum entry_state state, enum band_kind band, unsigned least_samples)
{
	double remainder = 0, sampled = 0;
	uint64_t samples = 0;

	vec_for_each (at, &parent->children) {
		remainder += is_remainder(*at, state) ? (*at)->ns[band] : 0;
		sampled += (*at)->deed.state == state ? (*at)->sampled_ns[band] : 0;
		samples += (*at)->deed.state == state ? (*at)->samples : 0;
	}
	if (sampled <= 0 || remainder <= 0 || (state == STATE_CPU && samples < least_samples))
		return;

	double explained = state == STATE_CPU ? remainder : fmin(sampled, remainder);
	vec_for_each (at, &parent->children) {
		struct cause *cause = *at;

		if (is_remainder(cause, state)) {
			cause->ns[band] *= 1 - explained / remainder;
		} else if (cause->deed.state == state) {
			cause->scale[band] = explained / sampled;
			cause->ns[band] += cause->sampled_ns[band] * cause->scale[band];
		}
	}
}

static void divide_remainders(struct cause *parent, unsigned least_samples)
{
	for (enum band_kind band = 0; parent->children.count && band < BANDS; band++)
		for (enum entry_state state = 0; state < STATES; state++)
			divide_remainder(parent, state, band, least_samples);
}

static double variant_weight(const struct chain *chain, const struct variant *variant)
{
	/* The median entries only break ties. */
	return variant_mean(chain, variant, BAND_SLOW) + 1e-9 * variant_mean(chain, variant, BAND_TYPICAL);
}

/* Variants that would be described in the same words. */
struct wording {
	struct tally tally;
	const struct variant *heaviest;
};

static void choose_variants(struct chain *chain)
{
	AUTO_MAP wordings = {0};
	AUTO_MAP totals = {0};

	map_for_each (struct variant, variant, &chain->variants) {
		const struct site site = variant->stack ? site_of(variant->stack) : (struct site){0};
		struct tally amount = {.weight = variant_weight(chain, variant)};
		struct wording *wording = tally_add(
			&wordings,
			KEY(variant->cause, site.line ? site.line->function->name : NULL, site.library, variant->file),
			sizeof *wording, amount);

		tally_add(&totals, KEY(variant->cause), sizeof(struct tally), amount);
		if (!wording->heaviest || amount.weight > variant_weight(chain, wording->heaviest))
			wording->heaviest = variant;
	}

	AUTO_FREE void **ranked = tally_ranked(&wordings);
	ranked_for_each (struct wording, wording, ranked) {
		const struct variant *variant = wording->heaviest;
		struct cause *cause = variant->cause;
		struct tally *total = tally_get(&totals, KEY(cause), sizeof *total);

		if (total->count++)
			continue;
		cause->stack = variant->stack;
		cause->macro = variant->macro;
		cause->file = variant->file;
		cause->usual = 2 * wording->tally.weight >= total->weight;
	}
}

static int by_excess(const void *a, const void *b)
{
	const struct cause *x = *(struct cause *const *)a, *y = *(struct cause *const *)b;

	return COMPARE(cause_excess(y), cause_excess(x)) ?: COMPARE(x->order, y->order);
}

static int by_begin(const void *a, const void *b)
{
	const struct cause *x = *(struct cause *const *)a, *y = *(struct cause *const *)b;

	return COMPARE(x->spread, y->spread) ?: (x->spread ? 0 : COMPARE(x->begin, y->begin)) ?: by_excess(a, b);
}

static void sort_children(const struct chain *chain, struct cause *cause)
{
	sort_items(cause->children.items, cause->children.count, sizeof *cause->children.items,
		   chain->apart_from_ns > 0 ? by_begin : by_excess);
	for (size_t i = 0; i < cause->children.count; i++)
		cause->children.items[i]->order = i;
}

void chain_settle(struct chain *chain, const double mean_ns[BANDS], unsigned least_samples)
{
	divide_remainders(&chain->root, least_samples);
	map_for_each (struct cause, cause, &chain->causes)
		divide_remainders(cause, least_samples);
	for (enum band_kind band = 0; band < BANDS; band++) {
		chain->scale[band] = chain->root.ns[band] > 0 ? mean_ns[band] / chain->root.ns[band] : 0;
		chain->root.ns[band] = mean_ns[band];
		map_for_each (struct cause, cause, &chain->causes) {
			cause->ns[band] *= chain->scale[band];
			cause->scale[band] *= chain->scale[band];
			if (cause->calls)
				end_count(&cause->calls[band]);
			if (cause->deed.kind == STEP_CALL && cause->all_ns > 0)
				cause->deed.state = 2 * cause->aside_ns > cause->all_ns ? STATE_ASIDE : STATE_BLOCKED;
		}
	}
	choose_variants(chain);
	sort_children(chain, &chain->root);
	map_for_each (struct cause, cause, &chain->causes)
		sort_children(chain, cause);
}

void chain_clear(struct chain *chain)
{
	map_for_each (struct cause, cause, &chain->causes) {
		for (enum band_kind band = 0; cause->calls && band < BANDS; band++)
			histogram_clear(&cause->calls[band].made);
		free(cause->calls);
		free(cause->children.items);
	}
	free(chain->root.children.items);
	map_clear(&chain->causes);
	map_clear(&chain->variants);
	*chain = (struct chain){0};
}

uint64_t cause_calls(const struct chain *chain, const struct cause *cause, enum band_kind band)
{
	const struct histogram *made = cause->calls ? &cause->calls[band].made : NULL;

	if (!made || !made->total)
		return 0;

	double without = band == BAND_SLOW ? 0 : (double)(chain->stories[band] - made->total);
	double rank = ((double)made->total - without) / 2;
	return rank > 0 ? histogram_percentile(made, 100 * rank / (double)made->total) : 0;
}

const struct cause *cause_next(const struct cause *cause, bool descend)
{
	if (descend && cause->children.count)
		return cause->children.items[0];
	for (; cause->parent; cause = cause->parent)
		if (cause->order + 1 < cause->parent->children.count)
			return cause->parent->children.items[cause->order + 1];
	return NULL;
}

const char *state_name(enum entry_state state)
{
	static const char *const names[STATES] = {"queued", "cpu", "ready", "blocked", "aside"};

	return names[state];
}

const char *cause_kind_name(const struct cause *cause)
{
	static const char *const kinds[] = {
		[STEP_ENTRY] = "entry",		[STEP_CPU] = "cpu",
		[STEP_READY] = "ready",		[STEP_CALL] = "call",
		[STEP_BEHIND] = "behind",	[STEP_PAUSE] = "garbage collection",
		[STEP_UNEXPLAINED] = "unknown", [STEP_TRANSIT] = "transit",
		[STEP_IDLE] = "idle",		[STEP_LOST] = "unknown",
		[STEP_TOO_DEEP] = "too deep",	[STEP_CYCLE] = "cycle",
		[STEP_HOLDER] = "holder",	[STEP_RIVAL] = "rival",
		[STEP_THROTTLED] = "throttled", [STEP_NOBODY_KNOWN] = "unknown",
	};
	static const char *const waits[] = {
		[WAIT_OTHER] = "wait",
		[WAIT_SLEEP] = "sleep",
		[WAIT_TIMER] = "timer",
		[WAIT_DISK] = "disk",
		[WAIT_MEMORY] = "memory",
		[WAIT_LOCK] = "lock",
		[WAIT_GIL] = "GIL",
		[WAIT_GARBAGE] = "garbage collection",
		[WAIT_SAFEPOINT] = "safepoint",
		[WAIT_HELPER] = "helper",
		[WAIT_AWAIT] = "await",
	};

	return cause->deed.kind == STEP_WAIT ? waits[cause->deed.class] : kinds[cause->deed.kind];
}
