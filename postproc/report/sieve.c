/* Applies the selection once to each context, and the limits of time to each event. */
#include "postproc/report/sieve.h"

#include "postproc/replay/replay.h"

/* What the selection makes of a context, worked out when it is first met. */
enum verdict {
	VERDICT_KNOWN = 1 << 0,
	VERDICT_EVENTS = 1 << 1,
	VERDICT_ENTRIES = 1 << 2,
};

struct sieve {
	const struct scope *scope;
	uint8_t verdicts[]; /* by context */
};

struct sieve *sieve_new(const struct scope *scope)
{
	struct sieve *sieve = xcalloc(1, sizeof *sieve + map_count(&scope->replay->catalog.contexts));

	sieve->scope = scope;
	return sieve;
}

static uint8_t verdict_on(const struct selection *selection, const struct context *context)
{
	const struct cohort *cohort = context->cohort;
	const struct subject subject = {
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

	return VERDICT_KNOWN | (selection_matches_event(selection, &subject) ? VERDICT_EVENTS : 0) |
	       (selection_matches_entry(selection, &subject) ? VERDICT_ENTRIES : 0);
}

void sieve_mark(struct sieve *sieve, struct event *events, size_t count)
{
	const struct scope scope = *sieve->scope;
	enum record_type type = events->record->type;
	enum verdict wanted = type == RECORD_ENTRY || type == RECORD_CAUGHT ? VERDICT_ENTRIES : VERDICT_EVENTS;

	for (struct event *event = events; event < events + count; event++) {
		event->selected = scope_covers(&scope, event->time);
		if (!event->selected || !event->context)
			continue;

		uint8_t *verdict = &sieve->verdicts[event->context->index];
		if (!*verdict)
			*verdict = verdict_on(scope.selection, event->context);
		event->selected = *verdict & wanted;
	}
}
