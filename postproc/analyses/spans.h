/* A set of time spans that finds those which overlap another, in logarithmic time. */
#pragma once

#include "formats/base/memory.h"

#include <stdint.h>

struct span {
	uint64_t begin, end;
	const void *owner;
	unsigned tag;
	uint64_t latest_end; /* in its subtree */
};

/* Empty when zeroed. Its owner adds to `list`, indexes it once, and frees it. */
struct spans {
	VEC(struct span) list;
};

void spans_index(struct spans *spans);

struct span_query {
	uint64_t begin, end;
	void (*found)(const struct span_query *query, const struct span *span, uint64_t overlap);
};

/* Calls `found` for each span that shares some time with the query. */
void spans_find(const struct spans *spans, const struct span_query *query);

static inline uint64_t overlap_of(uint64_t begin, uint64_t end, uint64_t other_begin, uint64_t other_end)
{
	uint64_t from = begin > other_begin ? begin : other_begin, to = end < other_end ? end : other_end;

	return to > from ? to - from : 0;
}
