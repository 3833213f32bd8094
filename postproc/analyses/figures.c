/* Adds entries into a histogram for each metric. */
#include "postproc/analyses/figures.h"

struct figures *figures_new(void)
{
	struct figures *figures = xcalloc(1, sizeof *figures);

	for (unsigned metric = 0; metric < METRIC_COUNT; metric++)
		figures->streaks[metric].value = TAPE_UNKNOWN;
	return figures;
}

static inline void begin_streak(struct figures *figures, unsigned metric, uint64_t value)
{
	struct streak *streak = &figures->streaks[metric];

	if (streak->value != TAPE_UNKNOWN)
		histogram_add(&figures->spreads[metric], streak->value, figures->weight - streak->since);
	*streak = (struct streak){value, figures->weight};
}

void figures_finish(struct figures *figures)
{
	for (unsigned metric = 0; figures && metric < METRIC_COUNT; metric++)
		begin_streak(figures, metric, TAPE_UNKNOWN);
}

void figures_add(struct figures *figures, const struct record_entry *entry)
{
#pragma GCC unroll 32
	for (unsigned metric = 0; metric < METRIC_COUNT; metric++) {
		const struct histogram *spread = &figures->spreads[metric];
		uint64_t value = metric_value(metric, entry);

		if (value == figures->streaks[metric].value)
			continue;
		begin_streak(figures, metric, value);
		if (value != TAPE_UNKNOWN && (value > spread->max || !spread->total))
			figures->elapsed_of_max[metric] = entry->elapsed_ns;
	}
	figures->records++;
	figures->weight += entry_weight(entry);
	figures->flags |= entry->flags;
}

void figures_free(struct figures *figures)
{
	for (unsigned metric = 0; figures && metric < METRIC_COUNT; metric++)
		histogram_clear(&figures->spreads[metric]);
	free(figures);
}
