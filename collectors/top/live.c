/* Groups a stretch's events by action, function and macro. */
#include "collectors/top/live.h"

#include "formats/base/clock.h"
#include "formats/base/map.h"
#include "formats/tape/reader.h"

#include <string.h>

/* The part of any definition that is shown. Ids that do not apply are 0. */
struct definition {
	char *text;	 /* of a string or a module */
	uint32_t parent; /* a stack's frame, a frame's module, a context's process */
	uint32_t name; /* a frame's function, a process's program, a context's action, what an action's string reads as
			*/
};

struct latency {
	uint64_t ns, weight;
};

struct group {
	struct live_row row;
	VEC(struct latency) latencies;
};

struct live {
	struct map definitions;			       /* by id */
	struct map actions, functions, macros, losses; /* groups, by name and detail */
	struct live_summary summary;
};

DEFINE_AUTO(tape_reader)

struct live *live_new(void)
{
	return xcalloc(1, sizeof(struct live));
}

static struct definition *define(struct live *live, uint32_t id)
{
	return map_get(&live->definitions, &id, sizeof id, sizeof(struct definition), NULL);
}

static void define_text(struct live *live, uint32_t id, const char *text)
{
	struct definition *definition = define(live, id);

	if (!definition->text)
		definition->text = xstrdup(text);
}

static void take_definition(struct live *live, const struct record *record)
{
	switch (record->type) {
	case RECORD_STRING:
		define_text(live, record->string.id, record->string.text);
		break;
	case RECORD_MODULE:
		define_text(live, record->module.id, record->module.name);
		break;
	case RECORD_FRAME:
		define(live, record->frame.id)->parent = record->frame.module;
		break;
	case RECORD_NAME:
		define(live, record->name.frame)->name = record->name.function;
		break;
	case RECORD_RENAME:
		define(live, record->rename.action)->name = record->rename.name;
		break;
	case RECORD_STACK:
		define(live, record->stack.id)->parent = record->stack.frame;
		break;
	case RECORD_PROCESS:
		define(live, record->process.id)->name = record->process.program;
		break;
	case RECORD_CONTEXT:
		define(live, record->context.id)->parent = record->context.process;
		define(live, record->context.id)->name = record->context.action;
		break;
	default:
		break;
	}
}

static struct definition look_up(const struct live *live, uint32_t id)
{
	const struct definition *definition = map_find(&live->definitions, &id, sizeof id);

	return definition ? *definition : (struct definition){0};
}

static const char *text_of(const struct live *live, uint32_t id, const char *otherwise)
{
	const char *text = look_up(live, id).text;

	return text ? text : otherwise;
}

static struct group *count_in(struct map *groups, const char *name, const char *detail, double amount)
{
	char key[512];
	int length = snprintf(key, sizeof key, "%.255s%c%.255s", name, 0, detail);
	struct group *group = map_get(groups, key, length, sizeof *group, NULL);

	group->row.name = map_key(group);
	group->row.detail = group->row.name + strlen(group->row.name) + 1;
	group->row.amount += amount;
	return group;
}

static void take_entry(struct live *live, const struct record_entry *entry)
{
	struct definition context = look_up(live, entry->context);
	const char *program = text_of(live, look_up(live, context.parent).name, "(unknown)");
	const char *action = text_of(live, look_up(live, context.name).name ?: context.name, "(exit)");
	/* A statement begins with its action, and says more. */
	struct group *group =
		count_in(&live->actions, text_of(live, entry->statement, action), program, (double)entry->weight);

	group->row.errors += entry->flags & ENTRY_FAILED ? (double)entry->weight : 0;
	group->row.cpu_ns += (double)entry->cpu_ns * (double)entry->weight;
	*vec_add(&group->latencies) = (struct latency){entry->elapsed_ns, entry->weight};
}

static void take_sample(struct live *live, const struct record_sample *sample)
{
	struct definition frame = look_up(live, look_up(live, sample->stack).parent);

	count_in(&live->functions, text_of(live, frame.name, "(no name)"), text_of(live, frame.parent, "(unknown)"),
		 (double)sample->weight_us * NS_PER_US / NS_PER_SECOND);
}

static void take_event(struct live *live, const struct record *record)
{
	struct live_summary *summary = &live->summary;

	doubts_take(&summary->doubts, record);
	switch (record->type) {
	case RECORD_TICK:
		summary->span_ns += record->tick.span_ns;
		summary->collector_cpu_ns += record->tick.collector_cpu_ns;
		if (record->tick.probes_cpu_ns == TAPE_UNKNOWN || summary->probes_cpu_ns == TAPE_UNKNOWN)
			summary->probes_cpu_ns = TAPE_UNKNOWN;
		else
			summary->probes_cpu_ns += record->tick.probes_cpu_ns;
		break;
	case RECORD_LOSS:
		count_in(&live->losses, record->loss.cause, record->loss.analysis, (double)record->loss.count);
		break;
	case RECORD_SAMPLE:
		take_sample(live, &record->sample);
		break;
	case RECORD_TALLY:
		count_in(&live->macros, text_of(live, record->tally.macro, "(unknown)"), "",
			 (double)record->tally.count)
			->row.errors += (double)record->tally.errors;
		break;
	case RECORD_ENTRY:
		take_entry(live, &record->entry);
		break;
	default:
		break;
	}
}

static int compare_latencies(const void *a, const void *b)
{
	return COMPARE(((const struct latency *)a)->ns, ((const struct latency *)b)->ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct live_row *a = left, *b = right;

	return a->amount != b->amount ? COMPARE(b->amount, a->amount) : strcmp(a->name, b->name);
}

static void find_percentiles(struct group *group)
{
	double below = 0;

	sort_items(group->latencies.items, group->latencies.count, sizeof(struct latency), compare_latencies);
	vec_for_each (latency, &group->latencies) {
		if (below < 0.5 * group->row.amount)
			group->row.p50_ns = latency->ns;
		if (below < 0.99 * group->row.amount)
			group->row.p99_ns = latency->ns;
		below += (double)latency->weight;
	}
}

static void tabulate(const struct map *groups, struct live_table *table)
{
	map_for_each (struct group, group, groups) {
		find_percentiles(group);
		*vec_add(&table->rows) = group->row;
		table->total += group->row.amount;
	}
	sort_items(table->rows.items, table->rows.count, sizeof *table->rows.items, compare_rows);
}

static void clear_table(struct map *groups, struct live_table *table)
{
	map_for_each (struct group, group, groups)
		free(group->latencies.items);
	map_clear(groups);
	free(table->rows.items);
}

static void clear_summary(struct live *live)
{
	clear_table(&live->actions, &live->summary.actions);
	clear_table(&live->functions, &live->summary.functions);
	clear_table(&live->macros, &live->summary.macros);
	clear_table(&live->losses, &live->summary.losses);
	live->summary = (struct live_summary){0};
}

int live_read(struct live *live, const char *path, uint64_t from, uint64_t to, const struct live_summary **out,
	      struct error *err)
{
	AUTO(tape_reader) reader = NULL;
	struct record record;
	int result = tape_reader_open_part(path, from, to, &reader, err);

	if (result < 0)
		return result;
	clear_summary(live);
	tape_reader_rewind(reader, TAPE_DEFINITIONS);
	while ((result = tape_reader_next(reader, &record, err)) > 0)
		take_definition(live, &record);
	tape_reader_rewind(reader, TAPE_EVENTS);
	while (result >= 0 && (result = tape_reader_next(reader, &record, err)) > 0)
		take_event(live, &record);

	tabulate(&live->actions, &live->summary.actions);
	tabulate(&live->functions, &live->summary.functions);
	tabulate(&live->macros, &live->summary.macros);
	tabulate(&live->losses, &live->summary.losses);
	*out = &live->summary;
	return result;
}

size_t live_definition_count(const struct live *live)
{
	return map_count(&live->definitions);
}

void live_free(struct live *live)
{
	if (!live)
		return;
	clear_summary(live);
	map_for_each (struct definition, definition, &live->definitions)
		free(definition->text);
	map_clear(&live->definitions);
	free(live);
}
