/* Applies the selection once to each context, and the limits of time to each event. */
#include "postproc/report/event_filter.h"

#include "postproc/replay/replay.h"

/* What the selection makes of a context, worked out when it is first met. */
enum verdict {
	VERDICT_KNOWN = 1 << 0,
	VERDICT_EVENTS = 1 << 1,
	VERDICT_ENTRIES = 1 << 2,
};

struct event_filter {
	const struct scope *scope;
	uint8_t verdicts[]; /* by context */
};

struct event_filter *event_filter_new(const struct scope *scope)
{
	struct event_filter *event_filter =
		xcalloc(1, sizeof *event_filter + map_count(&scope->replay->catalog.contexts));

	event_filter->scope = scope;
	return event_filter;
}

static uint8_t verdict_on(const struct selection *selection, const struct context *context)
{
	const struct subject subject = context_subject(context);

	return VERDICT_KNOWN | (selection_matches_event(selection, &subject) ? VERDICT_EVENTS : 0) |
	       (selection_matches_entry(selection, &subject) ? VERDICT_ENTRIES : 0);
}

void event_filter_mark(struct event_filter *event_filter, struct event *events, size_t count)
{
	const struct scope scope = *event_filter->scope;
	enum record_type type = events->record->type;
	enum verdict wanted = type == RECORD_ENTRY || type == RECORD_CAUGHT ? VERDICT_ENTRIES : VERDICT_EVENTS;

	for (struct event *event = events; event < events + count; event++) {
		event->selected = scope_covers(&scope, event->time);
		if (!event->selected || !event->context)
			continue;

		uint8_t *verdict = &event_filter->verdicts[event->context->index];
		if (!*verdict)
			*verdict = verdict_on(scope.selection, event->context);
		event->selected = *verdict & wanted;
	}
}
