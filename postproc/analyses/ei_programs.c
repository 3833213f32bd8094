/* EI from the top: samples by program, action, module and object. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/profile.h"

/* Keyed by cohort and innermost function. */
struct leaf {
	struct tally tally;
	const struct cohort *cohort;
	const struct function *function;
};

struct programs {
	struct map leaves;
	VEC(struct leaf *) recent; /* by function: the leaf of its last sample */
	struct tally total;
	bool has_actions;
};

struct split {
	struct tally tally;
	double kernel_weight;
};

static void take_sample(void *state, const struct event *event)
{
	struct programs *programs = state;
	const struct cohort *cohort = event->context->cohort;
	const struct function *function = event->stack->frame->real.function;
	struct leaf **leaf = vec_at(&programs->recent, function->index);

	if (!*leaf || (*leaf)->cohort != cohort) {
		*leaf = tally_get(&programs->leaves, KEY(cohort, function), sizeof **leaf);
		(*leaf)->cohort = cohort;
		(*leaf)->function = function;
		programs->has_actions |= is_transaction(cohort->kind);
	}
	tally_merge(&(*leaf)->tally, sample_tally(event));
	tally_merge(&programs->total, sample_tally(event));
}

static void close_programs(void *state)
{
	struct programs *programs = state;

	map_clear(&programs->leaves);
	free(programs->recent.items);
}

/* clang-format off */
#define SPLIT_COLUMNS \
	SHARE_COLUMNS, \
	{"cpu_ns", "CPU", COLUMN_TOTAL}, \
	{"user_percent", "USER%", 0}, \
	{"kernel_percent", "KERNEL%", 0}
/* clang-format on */

/* Rows of two names and the split between user and kernel. */
static void split_rows(const struct programs *programs, struct tally_key (*key_of)(const struct cohort *),
		       struct rows *out)
{
	AUTO_MAP splits = {0};
	double so_far = 0;

	map_for_each (struct leaf, leaf, &programs->leaves) {
		struct split *split = tally_add(&splits, key_of(leaf->cohort), sizeof *split, leaf->tally);

		split->kernel_weight += leaf->function->module->kind == MODULE_KERNEL ? leaf->tally.weight : 0;
	}

	AUTO_FREE void **ranked = tally_ranked(&splits);
	ranked_for_each (struct split, split, ranked)
		ROW(out, cell_text(tally_part(split, 0)), cell_text(tally_part(split, 1)),
		    SHARE_CELLS(split->tally, programs->total, so_far), cell_sampled_cpu(split->tally),
		    cell_percent(split->tally.weight - split->kernel_weight, split->tally.weight),
		    cell_percent(split->kernel_weight, split->tally.weight));
}

static const struct column program_columns[] = {
	{"cgroup", "CGROUP", COLUMN_COMMON | COLUMN_SPARSE},
	{"program", "PROGRAM", 0},
	SPLIT_COLUMNS,
};

static struct tally_key program_key(const struct cohort *cohort)
{
	return KEY(cohort->cgroup, cohort->program);
}

static void program_rows(void *state, struct rows *out)
{
	split_rows(state, program_key, out);
}

static const struct column action_columns[] = {
	{"program", "PROGRAM", COLUMN_COMMON},
	{"action", "ACTION", 0},
	SPLIT_COLUMNS,
};

static struct tally_key action_key(const struct cohort *cohort)
{
	return KEY(cohort->program, cohort->action);
}

static void action_rows(void *state, struct rows *out)
{
	if (((const struct programs *)state)->has_actions)
		split_rows(state, action_key, out);
}

static const struct column module_columns[] = {
	{"cgroup", "CGROUP", COLUMN_COMMON | COLUMN_SPARSE},
	{"module", "MODULE", 0},
	SHARE_COLUMNS,
	{"kernel", NULL, 0},
	{"build_id", NULL, 0},
	{"path", "PATH", COLUMN_SPARSE},
};

static void module_rows(void *state, struct rows *out)
{
	const struct programs *programs = state;
	AUTO_MAP modules = {0};
	double so_far = 0;

	map_for_each (struct leaf, leaf, &programs->leaves)
		tally_add(&modules, KEY(leaf->cohort->cgroup, leaf->function->module), sizeof(struct tally),
			  leaf->tally);

	AUTO_FREE void **ranked = tally_ranked(&modules);
	ranked_for_each (struct tally, tally, ranked) {
		const struct module *module = tally_part(tally, 1);

		ROW(out, cell_text(tally_part(tally, 0)), cell_text(module->name),
		    SHARE_CELLS(*tally, programs->total, so_far), cell_flag(module->kind == MODULE_KERNEL),
		    cell_text(module->build_id), cell_text(module->path));
	}
}

static const struct column object_columns[] = {
	{"module", "", COLUMN_GROUP},
	{"module_percent", "MPCT", COLUMN_GROUP},
	{"module_cumulative", "MTOT", COLUMN_GROUP},
	{"object", "OBJECT", COLUMN_PATH},
	{"samples", "SAMPLES", COLUMN_TOTAL},
	{"percent", "OPCT", COLUMN_TOTAL},
	{"cumulative", "OTOT", 0},
};

static void object_rows(void *state, struct rows *out)
{
	const struct programs *programs = state;
	AUTO_MAP modules = {0};
	AUTO_MAP objects = {0};
	const struct tally *module = NULL;
	double modules_so_far = 0, so_far = 0;

	map_for_each (struct leaf, leaf, &programs->leaves) {
		const void *group = tally_add(&modules, KEY(leaf->function->module), sizeof(struct tally), leaf->tally);

		tally_add(&objects, KEY(group, leaf->function->object), sizeof(struct tally), leaf->tally);
	}

	AUTO_FREE void **ranked = tally_ranked_in_groups(&objects);
	ranked_for_each (struct tally, object, ranked) {
		if (!module || module != tally_part(object, 0)) {
			module = tally_part(object, 0);
			modules_so_far += module->weight;
		}
		ROW(out, cell_text(((const struct module *)tally_part(module, 0))->name),
		    cell_percent(module->weight, programs->total.weight),
		    cell_percent(modules_so_far, programs->total.weight), cell_text(tally_part(object, 1)),
		    SHARE_CELLS(*object, programs->total, so_far));
	}
}

static const struct table tables[] = {
	{
		.name = "ei.programs",
		.title = "EI: CPU BY PROGRAM",
		.legend = "PCT is the share of all sampled CPU time, and CUM adds it up. A ~ marks an estimate.",
		TABLE_COLUMNS(program_columns),
		.brief_rows = 8,
		.rows = program_rows,
	},
	{
		.name = "ei.actions",
		.title = "EI: CPU BY ACTION",
		.legend = "The row with no action is the time between entries.",
		TABLE_COLUMNS(action_columns),
		.brief_rows = 10,
		.rows = action_rows,
	},
	{
		.name = "ei.modules",
		.title = "EI: CPU BY MODULE",
		TABLE_COLUMNS(module_columns),
		.brief_rows = 8,
		.rows = module_rows,
	},
	{
		.name = "ei.objects",
		.title = "EI: APPLICATION PROGRAM DETAIL",
		.legend = "MPCT is the module's share and OPCT the object's; MTOT and OTOT add them up. "
			  "Code without debug information has no object.",
		TABLE_COLUMNS(object_columns),
		.brief_rows = 4,
		.brief_groups = 3,
		.rows = object_rows,
	},
};

const struct analysis ei_programs_report = {
	.collected_by = "ei",
	.state_size = sizeof(struct programs),
	.close = close_programs,
	.listener = {.records = RECORD_BIT(RECORD_SAMPLE), .event = take_sample},
	ANALYSIS_TABLES(tables),
};
