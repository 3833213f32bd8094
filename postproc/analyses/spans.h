/* A set of time spans that finds those which overlap another. It is fastest when each query is near the last. */
#pragma once

#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct span {
	uint64_t begin, end;
	const void *owner;
	unsigned tag;
	uint32_t outlasted_by; /* the nearest span before it that ends later, counted from 1; 0 if none does */
};

/* Empty when zeroed. Its owner adds to `list`, indexes it once, and frees it. */
struct spans {
	VEC(struct span) list;
	size_t begun; /* how many began before the last query's end */
};

void spans_index(struct spans *spans);

/* Indexes the spans after joining those that overlap, which loses their owners. */
void spans_merge(struct spans *spans);

/* Whether some span overlaps the time from `begin` to `end`, or holds it if the two are equal. */
bool spans_touch(struct spans *spans, uint64_t begin, uint64_t end);

struct span_query {
	uint64_t begin, end;
	void (*found)(const struct span_query *query, const struct span *span, uint64_t overlap);
};

/* Calls `found` for each span that shares some time with the query. */
void spans_find(struct spans *spans, const struct span_query *query);

static inline uint64_t overlap_of(uint64_t begin, uint64_t end, uint64_t other_begin, uint64_t other_end)
{
	uint64_t from = begin > other_begin ? begin : other_begin, to = end < other_end ? end : other_end;

	return to > from ? to - from : 0;
}
