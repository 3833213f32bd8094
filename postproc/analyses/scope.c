/* What a report covers. */
#include "postproc/analyses/analysis.h"

#include "postproc/replay/replay.h"

#include <inttypes.h>

struct subject context_subject(const struct context *context)
{
	const struct cohort *cohort = context->cohort;

	return (struct subject){
		.program = cohort->program,
		.executable = context->executable,
		.owner = cohort->owner,
		.cgroup = cohort->cgroup_path,
		.pid = context->pid,
		.ancestors = context->ancestors,
		.kind = cohort->kind,
		.action = cohort->action,
		.peer = context->peer,
	};
}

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
