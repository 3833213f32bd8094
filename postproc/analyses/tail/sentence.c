/* An action's finding as one sentence. */
#include "formats/text/quantity.h"
#include "postproc/analyses/tail/asides.h"

#include <inttypes.h>

static char *name_action(const struct tail *tail, const struct tail_action *action)
{
	const struct cohort *cohort = action->cohort;
	const char *name = cohort->action ?: "(no action)";

	map_for_each (struct tail_action, other, &tail->actions)
		if (other != action && other->cohort->action == cohort->action &&
		    other->cohort->program == cohort->program)
			return xasprintf("%s (%s)", name, entry_kind_name(cohort->kind));
	return xstrdup(name);
}

char *tail_describe_action(const struct tail *tail, const struct tail_action *action)
{
	AUTO_FREE char *name = name_action(tail, action);
	const char *program = action->cohort->program ?: "an unknown program";

	if (!tail_can_tell(action))
		return xasprintf("%s: too few to tell (%" PRIu64 " of the %d entries that it takes) in %s", name,
				 action->tally.count, TAIL_LEAST_ENTRIES, program);

	AUTO_LEADS leads = leads_choose(tail->scope, &action->chain, MEASURE_EXCESS);
	char *text;
	size_t size;
	FILE *out = xopen_memstream(&text, &size);

	fprintf(out, "%s: in %s, p99 %s, median %s; ", name, program,
		format_duration(histogram_percentile(&action->elapsed, 99)).text,
		format_duration(histogram_percentile(&action->elapsed, 50)).text);
	if (tail_excess(action) < 1) {
		fputs("the slowest take no longer than the rest", out);
	} else {
		write_extra_calls(out, action, "", "; ");
		leads_write_sentence(out, &leads, "the excess");
		fputs(leads.count ? "" : "the cause is unknown", out);
		write_asides(out, action, &leads, "; ", "");
	}
	fclose(out);
	return text;
}
