/* Reads a volume's definitions, which come in any order, and resolves their ids. */
#include "postproc/replay/meanings.h"

#include <string.h>

/* Definitions wait here until all that they refer to has been read. Their text and lists are copies. */
struct pending {
	bool has_run;
	struct record_run run;
	VEC(struct record_module) modules;
	VEC(struct record_frame) frames;
	VEC(struct record_process) processes;
	VEC(struct record_context) contexts;
	VEC(struct record_name) names;
	struct map renames; /* from the id of an action's string to the id that it reads as */
};

static void define(struct meanings *meanings, uint32_t id, struct meaning meaning)
{
	if (id == 0)
		return;
	while (meanings->pages.count <= id / IDS_PER_PAGE)
		vec_add(&meanings->pages);

	struct meaning **page = &meanings->pages.items[id / IDS_PER_PAGE];
	if (!*page)
		*page = xcalloc(IDS_PER_PAGE, sizeof **page);
	(*page)[id % IDS_PER_PAGE] = meaning;
}

static void define_object(struct meanings *meanings, uint32_t id, enum record_type type, const void *object)
{
	define(meanings, id, (struct meaning){.type = type, .object = object});
}

static void define_stack(struct meanings *meanings, const struct record_stack *record)
{
	const bool is_known = !record->cut || (record->cut < CUT_OTHER && stack_cut_name(record->cut));

	define(meanings, record->id,
	       (struct meaning){.type = RECORD_STACK,
				.cut = is_known ? record->cut : CUT_OTHER,
				.cut_mark = !record->frame,
				.unmade = true,
				.node = {record->caller, record->frame}});
}

static struct meaning *find_stack(const struct meanings *meanings, uint32_t id)
{
	return (struct meaning *)meanings_find(meanings, id, RECORD_STACK);
}

static const struct frame *frame_of(const struct meanings *meanings, uint32_t id)
{
	return meanings_object(meanings, id, RECORD_FRAME, meanings->unknown_frame);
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

static void keep(struct meanings *meanings, struct pending *pending, struct catalog *catalog, struct record *record)
{
	switch (record->type) {
	case RECORD_STRING:
		define_object(meanings, record->string.id, RECORD_STRING, catalog_text(catalog, record->string.text));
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
		define_stack(meanings, &record->stack);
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
	case RECORD_RENAME:
		*(uint32_t *)map_get(&pending->renames, &record->rename.action, sizeof record->rename.action,
				     sizeof(uint32_t), NULL) = record->rename.name;
		break;
	case RECORD_RUN:
		keep_run(pending, catalog, &record->run);
		break;
	default:
		break;
	}
}

static void define_unknowns(struct meanings *meanings, struct catalog *catalog)
{
	const struct module *unknown_module = catalog_module(catalog, &(struct module){.kind = MODULE_UNMAPPED}, NULL);

	meanings->unknown_frame = catalog_frame(catalog, unknown_module, TAPE_UNKNOWN, false);
	meanings->empty_stack = catalog_stack(catalog, NULL, meanings->unknown_frame, CUT_EMPTY);
	meanings->orphaned_stack = catalog_stack(catalog, NULL, meanings->unknown_frame, CUT_ORPHANED);
	meanings->unknown_context =
		catalog_context(catalog, &(struct context){0}, &(struct cohort){.host = meanings->run->host});
}

static void resolve_module(struct meanings *meanings, struct catalog *catalog, const struct record_module *record)
{
	const struct module like = {
		.kind = record->kind <= MODULE_ACTIVITY ? record->kind : MODULE_FILE,
		.name = record->name,
		.path = record->path,
		.build_id = record->build_id,
		.runtime = record->runtime,
	};

	define_object(meanings, record->id, RECORD_MODULE, catalog_module(catalog, &like, meanings->run));
}

static void resolve_frame(struct meanings *meanings, struct catalog *catalog, const struct record_frame *record)
{
	const struct module *module = meanings_object(meanings, record->module, RECORD_MODULE, NULL);

	/* Without its module a displacement means nothing, and could pass for another module's. */
	if (module)
		define_object(meanings, record->id, RECORD_FRAME,
			      module_has_no_addresses(module)
				      ? catalog_frame(catalog, module, TAPE_UNKNOWN, false)
				      : catalog_frame(catalog, module, record->displacement, record->returned_to));
}

/* A caller has the lower id. One that does not is an orphan, so no stack can loop. */
static void link_stack(const struct meanings *meanings, uint32_t id, struct meaning *stack)
{
	const struct meaning *outer = stack->node.caller < id ? find_stack(meanings, stack->node.caller) : NULL;

	if (outer && (!outer->cut_mark || !stack->cut))
		stack->cut = outer->cut;
	else if (!stack->cut && stack->node.caller)
		stack->cut = CUT_ORPHANED;
	if (!outer || outer->cut_mark)
		stack->node.caller = 0;
}

static void link_stacks(const struct meanings *meanings)
{
	for (size_t page = 0; page < meanings->pages.count; page++)
		for (size_t i = 0; meanings->pages.items[page] && i < IDS_PER_PAGE; i++)
			if (meanings->pages.items[page][i].type == RECORD_STACK)
				link_stack(meanings, page * IDS_PER_PAGE + i, &meanings->pages.items[page][i]);
}

const struct stack *meanings_stack(const struct meanings *meanings, uint32_t id)
{
	struct meaning *at = find_stack(meanings, id);
	uint32_t callee = 0;

	if (!at)
		return id ? meanings->orphaned_stack : meanings->empty_stack;
	/* Goes outwards to a stack that is made, turning each link round to mark the way back. */
	while (at && at->unmade) {
		const uint32_t caller = at->node.caller;

		at->node.caller = callee;
		callee = id;
		at = find_stack(meanings, id = caller);
	}

	const struct stack *stack = at ? at->object : NULL;
	while ((at = find_stack(meanings, callee))) {
		callee = at->node.caller;
		stack = catalog_stack(meanings->catalog, stack, frame_of(meanings, at->node.frame), at->cut);
		at->object = stack;
		at->unmade = false;
	}
	return stack;
}

static const char *action_of(const struct meanings *meanings, const struct pending *pending, uint32_t id)
{
	const uint32_t *renamed = id ? map_find(&pending->renames, &id, sizeof id) : NULL;

	return (renamed ? meanings_text(meanings, *renamed) : NULL) ?: meanings_text(meanings, id);
}

static void resolve_context(struct meanings *meanings, const struct pending *pending, struct catalog *catalog,
			    const struct record_context *record)
{
	static const struct record_process unknown_process;
	const struct record_process *process =
		meanings_object(meanings, record->process, RECORD_PROCESS, &unknown_process);
	const struct cohort cohort = {
		.kind = record->kind < ENTRY_KINDS ? record->kind : ENTRY_PROCESS,
		.host = meanings->run->host,
		.program = meanings_text(meanings, process->program),
		.owner = meanings_text(meanings, record->owner),
		.cgroup_path = meanings_text(meanings, record->cgroup),
		.action = action_of(meanings, pending, record->action),
	};
	const struct context like = {
		.pid = process->pid,
		.serial = process->serial,
		.executable = meanings_text(meanings, process->executable),
		.peer = meanings_text(meanings, record->peer),
		.ancestors = process->ancestors,
	};

	define_object(meanings, record->id, RECORD_CONTEXT, catalog_context(catalog, &like, &cohort));
}

static void resolve_name(struct meanings *meanings, struct catalog *catalog, const struct record_name *record)
{
	struct frame *frame = (struct frame *)meanings_object(meanings, record->frame, RECORD_FRAME, NULL);
	struct frame_name name = {
		.function = meanings_text(meanings, record->function),
		.object = meanings_text(meanings, record->object),
		.file = meanings_text(meanings, record->file),
		.instruction = meanings_text(meanings, record->instruction),
		.line = record->line,
		.start = record->start,
		.displacement = record->displacement,
		.runtime = record->runtime,
	};

	if (!frame)
		return;
	for (size_t i = 0; i + 3 <= record->inlined.count; i += 3) {
		const uint64_t *call = &record->inlined.items[i];

		*vec_add(&name.inlined) = (struct inlined_name){meanings_text(meanings, call[0]),
								meanings_text(meanings, call[1]), call[2]};
	}
	if (module_has_no_addresses(frame->module))
		define_object(meanings, record->frame, RECORD_FRAME,
			      catalog_named_frame(catalog, frame->module, &name));
	else
		catalog_name_frame(catalog, frame, &name);
	free(name.inlined.items);
}

static void resolve(struct meanings *meanings, struct pending *pending, struct catalog *catalog)
{
	define_unknowns(meanings, catalog);
	vec_for_each (module, &pending->modules)
		resolve_module(meanings, catalog, module);
	vec_for_each (frame, &pending->frames)
		resolve_frame(meanings, catalog, frame);
	vec_for_each (name, &pending->names)
		resolve_name(meanings, catalog, name);
	link_stacks(meanings);
	/* Only contexts refer to processes, so these need not outlast `pending`. */
	vec_for_each (process, &pending->processes)
		define_object(meanings, process->id, RECORD_PROCESS, process);
	vec_for_each (context, &pending->contexts)
		resolve_context(meanings, pending, catalog, context);
}

static void pending_clear(struct pending *pending)
{
	vec_for_each (process, &pending->processes)
		free((void *)process->ancestors.items);
	vec_for_each (name, &pending->names)
		free((void *)name->inlined.items);
	free(pending->modules.items);
	free(pending->frames.items);
	free(pending->processes.items);
	free(pending->contexts.items);
	free(pending->names.items);
	map_clear(&pending->renames);
}

int meanings_read(struct meanings *meanings, struct tape_reader *reader, struct catalog *catalog,
		  struct run_finder finder, struct error *err)
{
	__attribute__((cleanup(pending_clear))) struct pending pending = {0};
	struct record record;
	int result;

	tape_reader_rewind(reader, TAPE_DEFINITIONS);
	while ((result = tape_reader_next(reader, &record, err)) > 0)
		keep(meanings, &pending, catalog, &record);
	if (result < 0)
		return result;
	meanings->catalog = catalog;
	meanings->run = finder.find(finder.state, pending.has_run ? &pending.run : NULL);
	resolve(meanings, &pending, catalog);
	return 0;
}

void meanings_clear(struct meanings *meanings)
{
	vec_for_each (page, &meanings->pages)
		free(*page);
	free(meanings->pages.items);
	*meanings = (struct meanings){0};
}
