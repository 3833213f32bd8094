/* Adds up entries by action and by statement. */
#include "postproc/analyses/rc_groups.h"

#include "postproc/analyses/columns.h"
#include "postproc/analyses/marks.h"

static void absorb_period(void *into, void *from)
{
	struct period *sum = into, *period = from;

	histogram_merge(&sum->elapsed, &period->elapsed);
	histogram_clear(&period->elapsed);
	sum->cpu_ns += period->cpu_ns;
}

static const struct bin_type period_bins = {sizeof(struct period), absorb_period};

void detail_open(void *state, const struct scope *scope)
{
	((struct detail *)state)->scope = scope;
}

/* Returns whether the entry is a plain one. */
static bool add_entry(struct group *group, const struct record_entry *entry)
{
	struct figures **figures = entry->flags & ENTRY_SKEWING ? &group->marked : &group->plain;
	const uint64_t weight = entry_weight(entry);

	if (!*figures)
		*figures = figures_new();
	figures_add(*figures, entry);
	tally_merge(&group->tally, (struct tally){.count = 1, .weight = (double)entry->cpu_ns * (double)weight});
	group->inferred_ns += (double)entry->inferred_ns * (double)weight;
	group->errors += entry->flags & ENTRY_FAILED ? weight : 0;
	group->shows_errors |= entry_shows_failure(entry);
	return figures == &group->plain;
}

static void take_statement(struct detail *detail, const struct group *action, const struct event *event)
{
	const char *statement = event_text(event, event->record->entry.statement);
	struct group *group = tally_get(&detail->statements, KEY(action, statement), sizeof *group);

	group->cohort = action->cohort;
	group->statement = statement;
	add_entry(group, &event->record->entry);
}

static void take_entry(struct detail *detail, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	const struct cohort *cohort = event->context->cohort;
	struct group **known = vec_at(&detail->by_cohort, cohort->index);

	if (!*known) {
		*known = tally_get(&detail->groups, COHORT_KEY(cohort), sizeof **known);
		(*known)->cohort = cohort;
	}

	struct group *group = *known;
	if (add_entry(group, entry) && is_transaction(cohort->kind)) {
		struct period *period = timeline_bin(&group->timeline, &period_bins, detail->scope, event->time);

		histogram_add(&period->elapsed, entry->elapsed_ns, entry_weight(entry));
		period->cpu_ns += (double)entry->cpu_ns * (double)entry_weight(entry);
	}
	if (entry->statement)
		take_statement(detail, group, event);
}

static void take_ledger(struct detail *detail, const struct event *event)
{
	const struct record_ledger *ledger = &event->record->ledger;
	const struct cohort *cohort = event->context->cohort;
	const struct tally followed = {.weight = (double)ledger->kernel_cpu_ns - (double)ledger->rested_cpu_ns};
	struct program_cpu *cpu =
		tally_add(&detail->programs, KEY(cohort->cgroup, cohort->program), sizeof *cpu, followed);

	cpu->between_ns += (double)ledger->between_cpu_ns;
}

void detail_take(void *state, const struct event *event)
{
	if (event->record->type == RECORD_ENTRY)
		take_entry(state, event);
	else if (event->record->type == RECORD_LEDGER)
		take_ledger(state, event);
	else
		calibration_take(&((struct detail *)state)->calibration, event);
}

static void count_transactions(struct detail *detail, const struct group *group)
{
	struct program_cpu *cpu = tally_find(&detail->programs, KEY(group->cohort->cgroup, group->cohort->program));

	if (cpu && is_transaction(group->cohort->kind))
		cpu->transactions +=
			(group->plain ? group->plain->weight : 0) + (group->marked ? group->marked->weight : 0);
}

bool detail_end_pass(void *state)
{
	struct detail *detail = state;
	uint64_t widest = 0;

	map_for_each (struct group, group, &detail->groups) {
		figures_finish(group->plain);
		figures_finish(group->marked);
		count_transactions(detail, group);
		widest = group->timeline.width > widest ? group->timeline.width : widest;
	}
	map_for_each (struct group, group, &detail->groups)
		timeline_widen(&group->timeline, &period_bins, widest);
	map_for_each (struct group, group, &detail->statements) {
		figures_finish(group->plain);
		figures_finish(group->marked);
	}
	return false;
}

static void clear_groups(struct map *groups)
{
	map_for_each (struct group, group, groups) {
		figures_free(group->plain);
		figures_free(group->marked);
		for (size_t i = 0; i < group->timeline.count; i++)
			histogram_clear(&((struct period *)group->timeline.bins)[i].elapsed);
		free(group->timeline.bins);
	}
	map_clear(groups);
}

void detail_close(void *state)
{
	struct detail *detail = state;

	clear_groups(&detail->groups);
	clear_groups(&detail->statements);
	map_clear(&detail->programs);
	free(detail->by_cohort.items);
}
