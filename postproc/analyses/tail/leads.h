/* Chooses the few causes of a chain that a reader should be told, and joins their words. */
#pragma once

#include "postproc/analyses/tail/chain.h"

#define NOTABLE_SHARE 0.02     /* of the excess, for the default report to show a cause */
#define SECOND_CAUSE_SHARE 0.2 /* for the sentence to name it too */

/* What a chain is asked to explain. */
enum measure {
	MEASURE_EXCESS,
	MEASURE_MEDIAN,
};

/* A cause, or the total of a state that is split among several. */
struct lead {
	const struct cause *cause; /* NULL for a total */
	char *words;
	unsigned depth; /* 0 for the entry's own */
	double share;	/* of the whole */
	bool alone;	/* it is its parent's only lead */
};

/* Depth first. */
typedef VEC(struct lead) lead_list;

lead_list leads_choose(const struct scope *scope, const struct chain *chain, enum measure measure);
void leads_clear(lead_list *leads);
#define AUTO_LEADS __attribute__((cleanup(leads_clear))) lead_list

/* "99% of the excess is waiting for ..., which was ...", where `whole` is "the excess". */
void leads_write_sentence(FILE *out, const lead_list *leads, const char *whole);

/* The same in at most `most` lines, which is 2 or more, each of which ends with a newline. */
void leads_write_lines(FILE *out, const lead_list *leads, unsigned most);
