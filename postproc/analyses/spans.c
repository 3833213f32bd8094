/* The spans are sorted by their beginnings. A search goes back from the query's end, and jumps those that are over. */
#include "postproc/analyses/spans.h"

#include <sys/param.h>

static int by_begin(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->begin, ((const struct span *)b)->begin);
}

/* Of the first `count` spans, the last that ends after `time`, counted from 1; 0 if none does. */
static size_t last_open_at(const struct span *spans, size_t count, uint64_t time)
{
	while (count && spans[count - 1].end <= time)
		count = spans[count - 1].outlasted_by;
	return count;
}

void spans_index(struct spans *spans)
{
	struct span *items = spans->list.items;

	sort_items(items, spans->list.count, sizeof *items, by_begin);
	for (size_t i = 0; i < spans->list.count; i++)
		items[i].outlasted_by = last_open_at(items, i, items[i].end);
}

/* How many spans begin before `time`. It looks near the last answer, in steps that double. */
static size_t count_begun(const struct spans *spans, uint64_t time)
{
	const struct span *items = spans->list.items;
	size_t count = spans->list.count, low = spans->begun, high = low;

	for (size_t step = 1; low && items[low - 1].begin >= time; step *= 2) {
		high = low - 1;
		low -= MIN(step, low);
	}
	for (size_t step = 1; high < count && items[high].begin < time; step *= 2) {
		low = high + 1;
		high += MIN(step, count - high);
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle].begin < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void spans_merge(struct spans *spans)
{
	struct span *items = spans->list.items;
	size_t kept = 0;

	sort_items(items, spans->list.count, sizeof *items, by_begin);
	for (size_t i = 0; i < spans->list.count; i++) {
		if (kept && items[i].begin <= items[kept - 1].end)
			items[kept - 1].end = MAX(items[kept - 1].end, items[i].end);
		else
			items[kept++] = (struct span){.begin = items[i].begin, .end = items[i].end};
	}
	spans->list.count = kept;
	spans_index(spans);
}

bool spans_touch(struct spans *spans, uint64_t begin, uint64_t end)
{
	spans->begun = count_begun(spans, end);
	return last_open_at(spans->list.items, spans->begun, begin) != 0;
}

void spans_find(struct spans *spans, const struct span_query *query)
{
	const struct span *items = spans->list.items;
	size_t count = spans->begun = count_begun(spans, query->end);

	while ((count = last_open_at(items, count, query->begin))) {
		const struct span *span = &items[--count];
		uint64_t overlap = overlap_of(span->begin, span->end, query->begin, query->end);

		if (overlap)
			query->found(query, span, overlap);
	}
}
