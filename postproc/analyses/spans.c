/* An interval tree with no pointers: the spans are sorted, and the middle of any stretch of them is its root. */
#include "postproc/analyses/spans.h"

static int by_begin(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->begin, ((const struct span *)b)->begin);
}

static uint64_t note_latest_ends(struct span *spans, size_t count)
{
	if (count == 0)
		return 0;

	struct span *root = spans + count / 2;
	uint64_t before = note_latest_ends(spans, count / 2), after = note_latest_ends(root + 1, (count - 1) / 2);
	uint64_t below = before > after ? before : after;
	return root->latest_end = root->end > below ? root->end : below;
}

void spans_index(struct spans *spans)
{
	sort_items(spans->list.items, spans->list.count, sizeof *spans->list.items, by_begin);
	note_latest_ends(spans->list.items, spans->list.count);
}

static void search(const struct span *spans, size_t count, const struct span_query *query)
{
	while (count && spans[count / 2].latest_end > query->begin) {
		const struct span *root = spans + count / 2;

		if (root->begin >= query->end) {
			count /= 2;
			continue;
		}
		if (count > 1 && spans[count / 4].latest_end > query->begin)
			search(spans, count / 2, query);

		uint64_t overlap = overlap_of(root->begin, root->end, query->begin, query->end);
		if (overlap)
			query->found(query, root, overlap);
		spans = root + 1;
		count = (count - 1) / 2;
	}
}

void spans_find(const struct spans *spans, const struct span_query *query)
{
	search(spans->list.items, spans->list.count, query);
}
