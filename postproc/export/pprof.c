/* --format pprof: CPU samples, waits and macros' call sites, added up by stack and labelled with whose they are. */
#include "formats/base/clock.h"
#include "postproc/analyses/profile.h"
#include "postproc/export/pprof_writer.h"
#include "postproc/render/format.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>

/* What a profile measures: a tally's weight or its count, over one type of record. */
static const struct measure {
	const char *name, *unit, *collected_by;
	enum record_type record;
	bool weight;
} measures[] = {
	{"cpu", "nanoseconds", "ei", RECORD_SAMPLE, true},   {"samples", "count", "ei", RECORD_SAMPLE, false},
	{"blocked", "nanoseconds", "rc", RECORD_WAIT, true}, {"waits", "count", "rc", RECORD_WAIT, false},
	{"macros", "count", "ma", RECORD_SITE, false},
};

/* The parts of a sum's key. */
enum {
	PART_RECORD,
	PART_STACK,
	PART_COHORT,
	PART_MACRO,
	PART_DETAIL,
};

/* And of its detail's. */
enum {
	DETAIL_WAITING,
	DETAIL_STATUS,
	DETAIL_STATEMENT,
};

/* An entry's record follows its samples, so its labels take two more passes. */
enum pprof_pass {
	PASS_SURVEY, /* its sums stand if no entry has a status or a statement */
	PASS_LABEL,
	PASS_SUM,
};

struct entry_labels {
	struct tally tally;
	const char *status, *statement;
};

struct sums {
	const struct document *document;
	enum pprof_pass pass;
	bool has_labels;
	struct map by_stack, details;
	struct map entries; /* struct entry_labels by run and id, for those that have samples or waits */
	uint64_t lost;
};

static void open_sums(void *state, const struct document *document)
{
	((struct sums *)state)->document = document;
}

static void take_entry(struct sums *sums, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	struct entry_labels *labels =
		sums->pass == PASS_LABEL ? tally_find(&sums->entries, KEY(event->run, KEY_NUMBER(entry->entry))) : NULL;

	sums->has_labels |= entry->status || entry->statement;
	if (labels) {
		labels->status = event_text(event, entry->status);
		labels->statement = event_text(event, entry->statement);
	}
}

static void take_event(void *state, const struct event *event)
{
	struct sums *sums = state;
	const struct record *record = event->record;
	const char *waiting = NULL;
	uint64_t entry = 0;
	struct tally amount;

	if (record->type == RECORD_ENTRY)
		take_entry(sums, event);
	if (record->type == RECORD_ENTRY || sums->pass == PASS_LABEL)
		return;
	if (record->type == RECORD_LOSS) {
		sums->lost += sums->pass == PASS_SURVEY ? record->loss.count : 0;
		return;
	}
	if (record->type == RECORD_SAMPLE) {
		amount = sample_tally(event);
		entry = record->sample.entry;
	} else if (record->type == RECORD_SITE) {
		amount = (struct tally){.count = record->site.weight};
	} else {
		const struct record_wait *wait = &record->wait;

		amount = wait_tally(wait);
		entry = wait->entry;
		waiting = wait->shared ? "shared" : wait->entry ? "entry" : "idle";
	}

	const struct entry_labels *labels =
		tally_get(&sums->entries, KEY(event->run, KEY_NUMBER(entry)), sizeof *labels);
	const void *detail =
		tally_get(&sums->details, KEY(waiting, labels->status, labels->statement), sizeof(struct tally));
	tally_add(&sums->by_stack,
		  KEY(KEY_NUMBER(record->type), event->stack, event->context->cohort, event->macro, detail),
		  sizeof(struct tally), amount);
}

static bool end_pass(void *state)
{
	struct sums *sums = state;

	if (!sums->has_labels || sums->pass++ == PASS_SUM)
		return false;
	map_clear(&sums->by_stack);
	return true;
}

/* The module that holds the call sites of most stacks, or NULL. */
static const struct module *main_module(const struct sums *sums)
{
	AUTO_MAP modules = {0};

	map_for_each (struct tally, sum, &sums->by_stack) {
		const struct stack *stack = tally_part(sum, PART_STACK);

		tally_add(&modules, KEY(stack->call_site->module), sizeof(struct tally), (struct tally){.weight = 1});
	}

	AUTO_FREE void **ranked = tally_ranked(&modules);
	return ranked[0] ? tally_part(ranked[0], 0) : NULL;
}

static void write_sum(struct pprof_writer *writer, const struct tally *sum, const struct measure *const *chosen)
{
	const struct cohort *cohort = tally_part(sum, PART_COHORT);
	const void *detail = tally_part(sum, PART_DETAIL);
	const struct pprof_label labels[] = {
		{"action", cohort->action},
		{"owner", cohort->owner},
		{"program", cohort->program},
		{"cgroup", cohort->cgroup},
		{"host", cohort->host},
		{"macro", tally_part(sum, PART_MACRO)},
		{"waiting", tally_part(detail, DETAIL_WAITING)},
		{"status", tally_part(detail, DETAIL_STATUS)},
		{"statement", tally_part(detail, DETAIL_STATEMENT)},
	};
	uint64_t values[ARRAY_SIZE(measures)] = {0};

	for (size_t i = 0; chosen[i]; i++)
		if (KEY_NUMBER(chosen[i]->record) == tally_part(sum, PART_RECORD))
			values[i] = chosen[i]->weight ? (uint64_t)fmin(sum->weight, 0x1p62) : sum->count;
	pprof_add_sample(writer, tally_part(sum, PART_STACK), values, labels, ARRAY_SIZE(labels));
}

static void add_fault(void *writer, const char *text)
{
	pprof_add_comment(writer, text);
}

static int write_profile(void *state, __attribute__((unused)) struct error *err)
{
	const struct sums *sums = state;
	const struct scope *scope = sums->document->scope;
	const struct measure *chosen[ARRAY_SIZE(measures) + 1] = {0}; /* NULL ends it */
	const struct module *program = main_module(sums);
	struct pprof_writer *writer = pprof_begin(sums->document->out);
	uint64_t date = sums->document->date;

	for (size_t i = 0, count = 0; i < ARRAY_SIZE(measures); i++) {
		if (replay_collected(scope->replay, measures[i].collected_by)) {
			chosen[count++] = &measures[i];
			pprof_add_type(writer, measures[i].name, measures[i].unit);
		}
	}
	if (program)
		pprof_set_program(writer, program);
	map_for_each (struct tally, sum, &sums->by_stack)
		write_sum(writer, sum, chosen);

	if (sums->lost) {
		AUTO_FREE char *loss = xasprintf("the collector lost %" PRIu64 " records", sums->lost);

		pprof_add_comment(writer, loss);
	}
	replay_describe_faults(scope->replay, add_fault, writer);
	pprof_end(writer, date == TAPE_UNKNOWN ? 0 : date + scope_offset(scope, scope->from),
		  (uint64_t)(scope_seconds(scope) * NS_PER_SECOND));
	return 0;
}

static void close_sums(void *state)
{
	struct sums *sums = state;

	map_clear(&sums->by_stack);
	map_clear(&sums->details);
	map_clear(&sums->entries);
}

const struct format pprof_format = {
	.name = "pprof",
	.binary = true,
	.collected_by = "ei,ma,rc",
	.state_size = sizeof(struct sums),
	.open = open_sums,
	.listener =
		{
			.records = RECORD_BIT(RECORD_SAMPLE) | RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_SITE) |
				   RECORD_BIT(RECORD_LOSS) | RECORD_BIT(RECORD_ENTRY),
			.event = take_event,
			.end_pass = end_pass,
		},
	.finish = write_profile,
	.close = close_sums,
};
