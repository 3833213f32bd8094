/* A breakdown by host, for reports that merge the tapes of several. */
#include "postproc/analyses/histogram.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/profile.h"
#include "postproc/replay/replay.h"

struct host {
	struct tally sampled;
	uint64_t runs, covered_ns, lost, macros, entries;
	bool has_samples, has_macros, has_entries;
};

/* The transactions of one action on one host. Its tally weighs their CPU time. */
struct host_action {
	struct tally tally;
	struct histogram elapsed;
};

struct hosts {
	const struct scope *scope;
	struct map hosts, actions, host_actions;
	struct host **by_run;
	VEC(struct host_action *) by_cohort;
	double sampled_ns;
};

static void open_hosts(void *state, const struct scope *scope)
{
	struct hosts *hosts = state;

	hosts->scope = scope;
	hosts->by_run = xcalloc(scope->replay->runs.count, sizeof *hosts->by_run);
	vec_for_each (at, &scope->replay->runs) {
		const struct run *run = *at;
		struct host *host = hosts->by_run[run->index] = tally_get(&hosts->hosts, KEY(run->host), sizeof *host);

		host->runs++;
		host->has_samples |= run_collected(run, "ei");
		host->has_macros |= run_collected(run, "ma");
		host->has_entries |= run_collected(run, "rc");
	}
}

static void take_transaction(struct hosts *hosts, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	const struct cohort *cohort = event->context->cohort;
	struct host_action **known = vec_at(&hosts->by_cohort, cohort->index);

	if (!*known) {
		const void *action =
			tally_get(&hosts->actions, KEY(cohort->program, cohort->action), sizeof(struct tally));

		*known = tally_get(&hosts->host_actions, KEY(action, cohort->host), sizeof **known);
	}
	(*known)->tally.weight += (double)entry->cpu_ns * (double)entry_weight(entry);
	histogram_add(&(*known)->elapsed, entry->elapsed_ns, entry_weight(entry));
}

static void take_event(void *state, const struct event *event)
{
	struct hosts *hosts = state;
	struct host *host = hosts->by_run[event->run->index];
	const struct record *record = event->record;

	if (record->type == RECORD_SAMPLE) {
		tally_merge(&host->sampled, sample_tally(event));
		hosts->sampled_ns += sample_tally(event).weight;
	} else if (record->type == RECORD_TALLY) {
		host->macros += record->tally.count;
	} else if (record->type == RECORD_LOSS) {
		host->lost += record->loss.count;
	} else {
		host->entries += entry_weight(&record->entry);
		if (is_transaction(event->context->cohort->kind) && !(record->entry.flags & ENTRY_SKEWING))
			take_transaction(hosts, event);
	}
}

static bool end_pass(void *state)
{
	struct hosts *hosts = state;
	const struct scope *scope = hosts->scope;

	vec_for_each (run, &scope->replay->runs)
		hosts->by_run[(*run)->index]->covered_ns +=
			replay_covered_ns(scope->replay, *run, scope->from, scope->to);
	map_for_each (struct host_action, host_action, &hosts->host_actions)
		tally_merge((struct tally *)tally_part(host_action, 0),
			    (struct tally){.count = 1, .weight = host_action->tally.weight});
	return false;
}

static void close_hosts(void *state)
{
	struct hosts *hosts = state;

	map_for_each (struct host_action, host_action, &hosts->host_actions)
		histogram_clear(&host_action->elapsed);
	map_clear(&hosts->hosts);
	map_clear(&hosts->actions);
	map_clear(&hosts->host_actions);
	free(hosts->by_run);
	free(hosts->by_cohort.items);
}

static const struct column host_columns[] = {
	{"host", "HOST", 0},
	{"runs", "RUNS", COLUMN_TOTAL},
	{"seconds", "SECONDS", 0},
	{"samples", "SAMPLES", COLUMN_TOTAL | COLUMN_SPARSE},
	{"percent", "PCT", COLUMN_TOTAL | COLUMN_SPARSE},
	{"macros", "MACROS", COLUMN_TOTAL | COLUMN_SPARSE},
	{"entries", "ENTRIES", COLUMN_TOTAL | COLUMN_SPARSE},
	{"lost", "LOST", COLUMN_TOTAL},
};

static void host_rows(void *state, struct rows *out)
{
	const struct hosts *hosts = state;
	AUTO_FREE void **ranked = tally_ranked(&hosts->hosts);

	ranked_for_each (struct host, host, ranked)
		ROW(out, cell_text(tally_part(host, 0)), cell_count(host->runs),
		    cell_real((double)host->covered_ns / 1e9),
		    cell_count(host->has_samples ? host->sampled.count : TAPE_UNKNOWN),
		    cell_percent(host->sampled.weight, host->has_samples ? hosts->sampled_ns : 0),
		    cell_count(host->has_macros ? host->macros : TAPE_UNKNOWN),
		    cell_count(host->has_entries ? host->entries : TAPE_UNKNOWN), cell_count(host->lost));
}

static const struct column action_columns[] = {
	{"program", "", COLUMN_GROUP},
	{"action", "", COLUMN_GROUP},
	{"host", "HOST", 0},
	{"other_hosts", NULL, COLUMN_HIDES_ZERO},
	{"entries", "ENTRIES", COLUMN_TOTAL},
	{"cpu_ns", "AVG CPU", 0},
	{"p50_ns", "P50", 0},
	{"p99_ns", "P99", COLUMN_BAR},
	{"max_ns", "MAX", 0},
};

static void action_rows(void *state, struct rows *out)
{
	AUTO_FREE void **ranked = tally_ranked_in_groups(&((const struct hosts *)state)->host_actions);

	ranked_for_each (struct host_action, host_action, ranked) {
		const struct tally *action = tally_part(host_action, 0);
		const struct histogram *elapsed = &host_action->elapsed;

		ROW(out, cell_text(tally_part(action, 0)), cell_text(tally_part(action, 1)),
		    cell_text(tally_part(host_action, 1)), cell_count(action->count - 1), cell_count(elapsed->total),
		    cell_signed_ns(host_action->tally.weight / (double)elapsed->total),
		    cell_ns(histogram_percentile(elapsed, 50)), cell_ns(histogram_percentile(elapsed, 99)),
		    cell_ns(elapsed->max));
	}
}

static const struct table tables[] = {
	{
		.name = "hosts.summary",
		.title = "BY HOST",
		TABLE_COLUMNS(host_columns),
		.brief_rows = 20,
		.brief_least = 2,
		.rows = host_rows,
	},
	{
		.name = "hosts.actions",
		.title = "ACTIONS BY HOST",
		TABLE_COLUMNS(action_columns),
		.brief_rows = 6,
		.brief_groups = 4,
		.rows = action_rows,
	},
};

const struct analysis hosts_report = {
	.state_size = sizeof(struct hosts),
	.open = open_hosts,
	.close = close_hosts,
	.listener =
		{
			.records = RECORD_BIT(RECORD_SAMPLE) | RECORD_BIT(RECORD_TALLY) | RECORD_BIT(RECORD_ENTRY) |
				   RECORD_BIT(RECORD_LOSS),
			.event = take_event,
			.end_pass = end_pass,
		},
	ANALYSIS_TABLES(tables),
};
