/* Reads a volume's definitions, which come in any order, and resolves its ids. */
#include "postproc/replay/volume.h"

#include <string.h>

#define IDS_PER_PAGE 256

/* An id is looked up with the type that its user expects, so that a wrong one reads as unknown. */
struct meaning {
	enum record_type type;
	bool cut_mark; /* a stack node that only says why those below it stop */
	const void *object;
};

/* Definitions wait here until all that they refer to has been read. Their text and lists are copies. */
struct pending {
	bool has_run;
	struct record_run run;
	VEC(struct record_module) modules;
	VEC(struct record_frame) frames;
	VEC(struct record_stack) stacks;
	VEC(struct record_process) processes;
	VEC(struct record_context) contexts;
	VEC(struct record_name) names;
};

static const struct meaning *look_up(const struct volume *volume, uint64_t id, enum record_type type)
{
	const struct meaning *page =
		id / IDS_PER_PAGE < volume->pages.count ? volume->pages.items[id / IDS_PER_PAGE] : NULL;

	return page && page[id % IDS_PER_PAGE].type == type ? &page[id % IDS_PER_PAGE] : NULL;
}

static const void *object_or(const struct volume *volume, uint64_t id, enum record_type type, const void *unknown)
{
	const struct meaning *meaning = look_up(volume, id, type);

	return meaning ? meaning->object : unknown;
}

static void define(struct volume *volume, uint32_t id, struct meaning meaning)
{
	if (id == 0)
		return;
	while (volume->pages.count <= id / IDS_PER_PAGE)
		vec_add(&volume->pages);

	struct meaning **page = &volume->pages.items[id / IDS_PER_PAGE];
	if (!*page)
		*page = xcalloc(IDS_PER_PAGE, sizeof **page);
	(*page)[id % IDS_PER_PAGE] = meaning;
}

static void define_object(struct volume *volume, uint32_t id, enum record_type type, const void *object)
{
	define(volume, id, (struct meaning){.type = type, .object = object});
}

const char *volume_text(const struct volume *volume, uint32_t id)
{
	return object_or(volume, id, RECORD_STRING, NULL);
}

static const struct frame *volume_frame(const struct volume *volume, uint32_t id)
{
	return object_or(volume, id, RECORD_FRAME, volume->unknown_frame);
}

const struct stack *volume_stack(const struct volume *volume, uint32_t id)
{
	return object_or(volume, id, RECORD_STACK, id ? volume->orphaned_stack : volume->empty_stack);
}

const struct context *volume_context(const struct volume *volume, uint32_t id)
{
	return object_or(volume, id, RECORD_CONTEXT, volume->unknown_context);
}

static void copy_list(struct tape_list *list)
{
	size_t size = list->count * sizeof *list->items;

	list->items = size ? memcpy(xcalloc(1, size), list->items, size) : NULL;
}

static void keep_run(struct pending *pending, struct catalog *catalog, const struct record_run *record)
{
	struct record_run *run = &pending->run;
	const char **texts[] = {&run->host, &run->kernel, &run->version, &run->analyses, &run->selection};

	pending->has_run = true;
	*run = *record;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		*texts[i] = catalog_text(catalog, *texts[i]);
}

static void keep(struct volume *volume, struct pending *pending, struct catalog *catalog, struct record *record)
{
	switch (record->type) {
	case RECORD_STRING:
		define_object(volume, record->string.id, RECORD_STRING, catalog_text(catalog, record->string.text));
		break;
	case RECORD_MODULE:
		record->module.name = catalog_text(catalog, record->module.name);
		record->module.path = catalog_text(catalog, record->module.path);
		record->module.build_id = catalog_text(catalog, record->module.build_id);
		*vec_add(&pending->modules) = record->module;
		break;
	case RECORD_FRAME:
		*vec_add(&pending->frames) = record->frame;
		break;
	case RECORD_STACK:
		*vec_add(&pending->stacks) = record->stack;
		break;
	case RECORD_PROCESS:
		copy_list(&record->process.ancestors);
		*vec_add(&pending->processes) = record->process;
		break;
	case RECORD_CONTEXT:
		*vec_add(&pending->contexts) = record->context;
		break;
	case RECORD_NAME:
		copy_list(&record->name.inlined);
		*vec_add(&pending->names) = record->name;
		break;
	case RECORD_RUN:
		keep_run(pending, catalog, &record->run);
		break;
	default:
		break;
	}
}

static void define_unknowns(struct volume *volume, struct catalog *catalog)
{
	const struct module *unknown_module = catalog_module(catalog, &(struct module){.kind = MODULE_UNMAPPED}, NULL);

	volume->unknown_frame = catalog_frame(catalog, unknown_module, TAPE_UNKNOWN, false);
	volume->empty_stack = catalog_stack(catalog, NULL, volume->unknown_frame, CUT_EMPTY);
	volume->orphaned_stack = catalog_stack(catalog, NULL, volume->unknown_frame, CUT_ORPHANED);
	volume->unknown_context =
		catalog_context(catalog, &(struct context){0}, &(struct cohort){.host = volume->run->host});
}

static void resolve_module(struct volume *volume, struct catalog *catalog, const struct record_module *record)
{
	const struct module like = {
		.kind = record->kind <= MODULE_UNMAPPED ? record->kind : MODULE_FILE,
		.name = record->name,
		.path = record->path,
		.build_id = record->build_id,
		.runtime = record->runtime,
	};

	define_object(volume, record->id, RECORD_MODULE, catalog_module(catalog, &like, volume->run));
}

static void resolve_frame(struct volume *volume, struct catalog *catalog, const struct record_frame *record)
{
	const struct module *module = object_or(volume, record->module, RECORD_MODULE, NULL);

	/* Without its module a displacement means nothing, and could pass for another module's. */
	if (module)
		define_object(volume, record->id, RECORD_FRAME,
			      catalog_frame(catalog, module, record->displacement, record->returned_to));
}

static void resolve_stack(struct volume *volume, struct catalog *catalog, const struct record_stack *record)
{
	const struct meaning *outer = look_up(volume, record->caller, RECORD_STACK);
	const struct stack *caller = outer ? outer->object : NULL;
	unsigned cut = record->cut < CUT_OTHER && stack_cut_name(record->cut) ? record->cut : CUT_OTHER;

	if (!record->cut)
		cut = caller ? caller->cut : record->caller ? CUT_ORPHANED : CUT_NONE;
	if (outer && outer->cut_mark)
		caller = NULL;
	define(volume, record->id,
	       (struct meaning){RECORD_STACK, !record->frame,
				catalog_stack(catalog, caller, volume_frame(volume, record->frame), cut)});
}

static void resolve_context(struct volume *volume, struct catalog *catalog, const struct record_context *record)
{
	static const struct record_process unknown_process;
	const struct record_process *process = object_or(volume, record->process, RECORD_PROCESS, &unknown_process);
	const struct cohort cohort = {
		.kind = record->kind < ENTRY_KINDS ? record->kind : ENTRY_PROCESS,
		.host = volume->run->host,
		.program = volume_text(volume, process->program),
		.owner = volume_text(volume, record->owner),
		.cgroup_path = volume_text(volume, record->cgroup),
		.action = volume_text(volume, record->action),
	};
	const struct context like = {
		.pid = process->pid,
		.serial = process->serial,
		.executable = volume_text(volume, process->executable),
		.peer = volume_text(volume, record->peer),
		.ancestors = process->ancestors,
	};

	define_object(volume, record->id, RECORD_CONTEXT, catalog_context(catalog, &like, &cohort));
}

static void resolve_name(struct volume *volume, struct catalog *catalog, const struct record_name *record)
{
	struct frame *frame = (struct frame *)object_or(volume, record->frame, RECORD_FRAME, NULL);
	struct frame_name name = {
		.function = volume_text(volume, record->function),
		.object = volume_text(volume, record->object),
		.file = volume_text(volume, record->file),
		.instruction = volume_text(volume, record->instruction),
		.line = record->line,
		.start = record->start,
		.displacement = record->displacement,
		.runtime = record->runtime,
	};

	if (!frame)
		return;
	for (size_t i = 0; i + 3 <= record->inlined.count; i += 3) {
		const uint64_t *call = &record->inlined.items[i];

		*vec_add(&name.inlined) =
			(struct inlined_name){volume_text(volume, call[0]), volume_text(volume, call[1]), call[2]};
	}
	catalog_name_frame(catalog, frame, &name);
	free(name.inlined.items);
}

static int by_stack_id(const void *a, const void *b)
{
	return COMPARE(((const struct record_stack *)a)->id, ((const struct record_stack *)b)->id);
}

static void resolve(struct volume *volume, struct pending *pending, struct catalog *catalog)
{
	define_unknowns(volume, catalog);
	vec_for_each (module, &pending->modules)
		resolve_module(volume, catalog, module);
	vec_for_each (frame, &pending->frames)
		resolve_frame(volume, catalog, frame);
	vec_for_each (name, &pending->names)
		resolve_name(volume, catalog, name);
	/* A caller has the lower id. One that does not is an orphan, so no stack can loop. */
	sort_items(pending->stacks.items, pending->stacks.count, sizeof *pending->stacks.items, by_stack_id);
	vec_for_each (stack, &pending->stacks)
		resolve_stack(volume, catalog, stack);
	/* Only contexts refer to processes, so these need not outlast `pending`. */
	vec_for_each (process, &pending->processes)
		define_object(volume, process->id, RECORD_PROCESS, process);
	vec_for_each (context, &pending->contexts)
		resolve_context(volume, catalog, context);
}

static void pending_clear(struct pending *pending)
{
	vec_for_each (process, &pending->processes)
		free((void *)process->ancestors.items);
	vec_for_each (name, &pending->names)
		free((void *)name->inlined.items);
	free(pending->modules.items);
	free(pending->frames.items);
	free(pending->stacks.items);
	free(pending->processes.items);
	free(pending->contexts.items);
	free(pending->names.items);
}

int volume_open(struct volume *volume, const char *path, struct catalog *catalog, run_finder *find_run, void *finder,
		struct error *err)
{
	__attribute__((cleanup(pending_clear))) struct pending pending = {0};
	struct record record;

	*volume = (struct volume){.path = path};
	int result = tape_reader_open(path, &volume->reader, err);
	if (result < 0)
		return result;
	tape_reader_rewind(volume->reader, TAPE_DEFINITIONS);
	while ((result = tape_reader_next(volume->reader, &record, err)) > 0)
		keep(volume, &pending, catalog, &record);
	if (result < 0)
		return result;
	volume->condition = tape_reader_condition(volume->reader);
	volume->run = find_run(finder, pending.has_run ? &pending.run : NULL);
	resolve(volume, &pending, catalog);
	return 0;
}

bool volume_is_damaged(const struct volume *volume)
{
	return volume->condition.lost_blocks || volume->condition.damaged_bytes;
}

bool volume_is_whole(const struct volume *volume)
{
	return !volume_is_damaged(volume) && volume->condition.ending != TAPE_UNFINISHED;
}

void volume_clear(struct volume *volume)
{
	tape_reader_free(volume->reader);
	vec_for_each (page, &volume->pages)
		free(*page);
	free(volume->pages.items);
	*volume = (struct volume){0};
}
