/* Keeps a timeline's bins few, at widths that people count in. */
#include "postproc/analyses/timeline.h"

#include "formats/base/clock.h"
#include "postproc/replay/replay.h"

#include <string.h>

#define MOST_BINS 16
#define MOST_BINS_ASKED_FOR 100000 /* with --interval */

/* Each is a multiple of the one before, so that bins merge whole. */
static const uint64_t widths_ms[] = {10,    50,	    100,    500,     1000,    5000,	10000,	  30000,
				     60000, 300000, 600000, 1800000, 3600000, 10800000, 21600000, 86400000};

static uint64_t next_width(const struct scope *scope, uint64_t width)
{
	for (size_t i = 0; !scope->interval && i < ARRAY_SIZE(widths_ms); i++)
		if (widths_ms[i] * NS_PER_MS > width)
			return widths_ms[i] * NS_PER_MS;
	return width ? 2 * width : scope->interval;
}

void timeline_widen(struct timeline *timeline, const struct bin_type *type, uint64_t width)
{
	if (timeline->count && width > timeline->width) {
		uint64_t factor = width / timeline->width, first = timeline->first / factor;
		size_t count = (timeline->first + timeline->count - 1) / factor - first + 1;
		char *bins = xcalloc(count, type->size);

		for (size_t i = 0; i < timeline->count; i++)
			type->absorb(bins + ((timeline->first + i) / factor - first) * type->size,
				     (char *)timeline->bins + i * type->size);
		free(timeline->bins);
		*timeline = (struct timeline){.first = first, .count = count, .bins = bins};
	}
	timeline->width = width;
}

static void reach(struct timeline *timeline, const struct bin_type *type, const struct scope *scope, uint64_t offset)
{
	uint64_t first, last;

	if (!timeline->count) {
		uint64_t width = next_width(scope, 0);

		*timeline = (struct timeline){width, offset / width, 1, xcalloc(1, type->size)};
		return;
	}
	for (;; timeline_widen(timeline, type, next_width(scope, timeline->width))) {
		uint64_t slot = offset / timeline->width;

		first = slot < timeline->first ? slot : timeline->first;
		last = slot >= timeline->first + timeline->count ? slot : timeline->first + timeline->count - 1;
		if (last - first < (scope->interval ? MOST_BINS_ASKED_FOR : MOST_BINS))
			break;
	}

	size_t count = last - first + 1, before = timeline->first - first;
	char *bins = xrealloc(timeline->bins, count, type->size);
	if (before) {
		memmove(bins + before * type->size, bins, timeline->count * type->size);
		memset(bins, 0, before * type->size);
	}
	memset(bins + (before + timeline->count) * type->size, 0, (count - before - timeline->count) * type->size);
	*timeline = (struct timeline){timeline->width, first, count, bins};
}

void *timeline_bin(struct timeline *timeline, const struct bin_type *type, const struct scope *scope, uint64_t time)
{
	uint64_t offset = scope_offset(scope, time);

	if (!timeline->count || offset / timeline->width - timeline->first >= timeline->count)
		reach(timeline, type, scope, offset);
	return (char *)timeline->bins + (offset / timeline->width - timeline->first) * type->size;
}

double timeline_covered_seconds(const struct timeline *timeline, const struct scope *scope, size_t bin)
{
	uint64_t from = scope->origin + (timeline->first + bin) * timeline->width, to = from + timeline->width;

	return (double)replay_covered_ns(scope->replay, NULL, from > scope->from ? from : scope->from,
					 to < scope->to ? to : scope->to) /
	       1e9;
}
