/* What a report covers. */
#include "postproc/analyses/analysis.h"

#include "postproc/replay/replay.h"

#include <inttypes.h>

double scope_seconds(const struct scope *scope)
{
	return (double)replay_covered_ns(scope->replay, NULL, scope->from, scope->to) / 1e9;
}

char *scope_explain_emptiness(const struct scope *scope)
{
	if (scope->matched)
		return NULL;
	if (!scope->events)
		return xstrdup(
			"nothing was recorded: the run's selection matched nothing, or what it matched did no work");

	AUTO_FREE char *selection = selection_describe(scope->selection);
	bool cut = scope->from || scope->to != UINT64_MAX;
	return xasprintf("the selection matched nothing: none of %" PRIu64 " records meets %s%s%s", scope->events,
			 selection, *selection && cut ? " and " : "", cut ? "the times given" : "");
}
