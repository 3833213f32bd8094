/* Keeps stretches of time in order. A new one is nearly always among the latest, so the search starts there. */
#include "collectors/analyses/ea_spans.h"

#include <string.h>

bool spans_claim(struct spans *spans, uint64_t from, uint64_t to)
{
	size_t place = spans->taken.count;

	for (; place > 0 && spans->taken.items[place - 1].to > from; place--)
		if (spans->taken.items[place - 1].from < to)
			return false;
	vec_add(&spans->taken);

	struct span *span = &spans->taken.items[place];

	memmove(span + 1, span, (spans->taken.count - 1 - place) * sizeof *span);
	*span = (struct span){from, to};
	return true;
}

void spans_close(struct spans *spans, uint64_t to)
{
	struct span *latest = &spans->taken.items[spans->taken.count - 1];

	latest->to = to > latest->from ? to : latest->from;
}

void spans_clear(struct spans *spans)
{
	free(spans->taken.items);
	*spans = (struct spans){0};
}
