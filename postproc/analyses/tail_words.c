/* Puts the tail analysis's findings into words. */
#include "formats/text/quantity.h"
#include "postproc/analyses/tail.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>
#include <string.h>

#define FEW_SLOW_ENTRIES 5

/* "commit_log (log.c:88)" */
static char *describe_site(const struct frame *site)
{
	const struct source_line *source = &site->real;

	if (!source->file || !source->line)
		return xstrdup(source->function->name);

	const char *slash = strrchr(source->file, '/');
	return xasprintf("%s (%s:%" PRIu64 ")", source->function->name, slash ? slash + 1 : source->file, source->line);
}

char *tail_describe_cause(const struct tail *tail, const struct cause *cause)
{
	static const char *const unexplained[STATES] = {
		[STATE_QUEUED] = "queued before its read, behind nothing that was recorded",
		[STATE_CPU] = "on CPU, in functions that too few samples show",
		[STATE_READY] = "waiting for a CPU",
		[STATE_BLOCKED] = "blocked, in no macro that was recorded",
		[STATE_ASIDE] = "set aside, for work that txprof cannot follow: an upstream, a timer or a pool",
	};
	const char *waiting = cause->state == STATE_QUEUED ? "queued" : "set aside";
	const char *macro = cause->macro ?: "an unknown macro";
	AUTO_FREE char *site = cause->stack ? describe_site(cause->stack->call_site) : NULL;

	if (cause->evidence == EVIDENCE_NEIGHBOUR)
		return xasprintf("%s behind %s", waiting, cause->behind ?: "an entry with no action");
	if (cause->evidence == EVIDENCE_THREAD)
		return xasprintf("%s while its thread was in %s from %s", waiting, macro, site);
	if (cause->evidence == EVIDENCE_OWN)
		return cause->state == STATE_CPU ? xasprintf("on CPU in %s", site)
						 : xasprintf("blocked in %s from %s", macro, site);
	if (cause->state == STATE_CPU && !replay_collected(tail->scope->replay, "ei"))
		return xstrdup("on CPU (run ei,rc to see where)");
	return xstrdup(unexplained[cause->state]);
}

static char *describe_excess(const struct tail *tail, const struct tail_action *action, struct cause *const *causes)
{
	if (action->excess_ns < 1)
		return xstrdup("the slowest take no longer than the rest");

	AUTO_FREE char *first = tail_describe_cause(tail, causes[0]);
	double percent = fmin(100, 100 * cause_share(causes[0]));
	if (!causes[1] || causes[1]->action != action || cause_share(causes[1]) < SECOND_CAUSE_SHARE)
		return xasprintf("%.0f%% of the excess is %s", percent, first);

	AUTO_FREE char *second = tail_describe_cause(tail, causes[1]);
	return xasprintf("%.0f%% of the excess is %s, and %.0f%% %s", percent, first,
			 fmin(100, 100 * cause_share(causes[1])), second);
}

static char *name_action(const struct tail *tail, const struct tail_action *action)
{
	const struct cohort *cohort = action->cohort;
	const char *name = cohort->action ?: "(no action)";

	map_for_each (struct tail_action, other, &tail->actions)
		if (other != action && other->cohort->action == cohort->action)
			return xasprintf("%s (%s %s)", name, cohort->program ?: "unknown",
					 entry_kind_name(cohort->kind));
	return xstrdup(name);
}

char *tail_describe_action(const struct tail *tail, const struct tail_action *action, struct cause *const *causes)
{
	AUTO_FREE char *name = name_action(tail, action);
	uint64_t slow = action->bands[BAND_SLOW].picked;

	if (!tail_can_tell(action))
		return xasprintf("%s: too few to tell (%" PRIu64 " of the %d entries that it takes)", name,
				 action->tally.count, TAIL_LEAST_ENTRIES);

	AUTO_FREE char *excess = describe_excess(tail, action, causes);
	AUTO_FREE char *caution = slow < FEW_SLOW_ENTRIES ? xasprintf("; this rests on only %" PRIu64 " slow %s", slow,
								      slow == 1 ? "entry" : "entries")
							  : NULL;
	return xasprintf("%s: p99 %s, median %s; %s%s", name,
			 format_duration(histogram_percentile(&action->elapsed, 99)).text,
			 format_duration(histogram_percentile(&action->elapsed, 50)).text, excess, caution ?: "");
}
