/* Adds stories up into a tree of causes, with the time of each in an action's slow entries and in its median ones. */
#pragma once

#include "postproc/analyses/histogram.h"
#include "postproc/analyses/tail/story.h"

enum band_kind {
	BAND_SLOW,
	BAND_TYPICAL,
	BANDS,
};

/* How often the entries of a band made one kind of call. */
struct call_counts {
	struct histogram made; /* by those that made any */
	uint64_t story, pending;
};

/* Steps that are alike, under one cause. Its times are sums until chain_settle, and then means for an entry. */
struct cause {
	struct deed deed;
	struct cause *parent;
	VEC(struct cause *) children; /* once settled, largest excess first */
	size_t order;
	unsigned depth;
	double ns[BANDS], sampled_ns[BANDS], scale[BANDS]; /* `scale` took its samples' weights to means */
	double inferred_ns, aside_ns, all_ns;		   /* of both bands, never scaled */
	uint64_t samples;				   /* in the slow entries */
	struct call_counts *calls;			   /* one a band; NULL unless it is a call */

	/* Its heaviest variant. `usual` says that the line, library call and file of that are those of most of it. */
	const struct stack *stack;
	const char *macro, *file;
	bool usual;

	/* For one story's timeline: by the first step's clock, and of the first of its `steps`. */
	uint64_t begin, end, steps;
	struct fact party;
	bool spread;
};

/* A cause's time in one stack. */
struct variant {
	struct tally tally;
	struct cause *cause;
	const struct stack *stack;
	const char *macro, *file;
	double ns[BANDS], sampled_ns[BANDS];
};

/* Empty when zeroed. */
struct chain {
	struct cause root;
	struct map causes, variants;
	uint64_t stories[BANDS];
	double apart_from_ns; /* if not 0, a step this long is a cause of its own, and is merged with none */
	double scale[BANDS];
};

void chain_add(struct chain *chain, const struct story *story, enum band_kind band, double weight);

/* Scales each band to its mean elapsed time. With under `least_samples`, no function is named for CPU time. */
void chain_settle(struct chain *chain, const double mean_ns[BANDS], unsigned least_samples);

void chain_clear(struct chain *chain);

static inline double cause_excess(const struct cause *cause)
{
	return cause->ns[BAND_SLOW] - cause->ns[BAND_TYPICAL];
}

static inline bool cause_is_inferred(const struct cause *cause)
{
	return 2 * cause->inferred_ns > cause->all_ns;
}

static inline double variant_mean(const struct chain *chain, const struct variant *variant, enum band_kind band)
{
	return variant->ns[band] * chain->scale[band] + variant->sampled_ns[band] * variant->cause->scale[band];
}

/* The median number of that call in a band's entries. For the slow band it is of the entries that made any. */
uint64_t cause_calls(const struct chain *chain, const struct cause *cause, enum band_kind band);

/* The next cause after `cause`, depth first; NULL at the end. With `descend` false, its own children are skipped. */
const struct cause *cause_next(const struct cause *cause, bool descend);

const char *state_name(enum entry_state state);

/* A word for the kind of cause, such as "call" or "lock". */
const char *cause_kind_name(const struct cause *cause);
