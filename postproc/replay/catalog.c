/* Interns modules, functions, frames, stacks and contexts. */
#include "postproc/replay/catalog.h"

#include "postproc/replay/cgroup.h"

#include <inttypes.h>
#include <string.h>

/* How much is known of a frame. A fuller name replaces a poorer one. */
enum fullness {
	NAME_NONE,
	NAME_PLACE,
	NAME_SYMBOL,
	NAME_SOURCE,
};

struct kept_frame {
	struct frame frame;
	enum fullness fullness;
	bool returned_to;
	uint64_t recorded; /* the displacement as the tape has it */
};

struct kept_stack {
	struct stack stack;
	struct kept_stack *first_callee; /* most have no other, and this one is found without the map */
};

/* The first module seen with a build-id, and the last run that used it. */
struct build {
	const struct module *module;
	const struct run *run;
};

/* Finds or adds the value under a key made of words. */
#define INTERN(map, size, added, ...)                                                                                  \
	map_get(map, (const uint64_t[]){__VA_ARGS__}, sizeof(const uint64_t[]){__VA_ARGS__}, size, added)

const char *catalog_text(struct catalog *catalog, const char *text)
{
	return text && *text ? map_key(map_get(&catalog->texts, text, strlen(text), 0, NULL)) : NULL;
}

/*
 * A build-id joins modules across runs, whatever each host calls the file. Within one run, copies under different
 * names stay apart, since whoever made them wants to tell them apart.
 */
const struct module *catalog_module(struct catalog *catalog, const struct module *like, const struct run *run)
{
	const void *place = NULL, *path = NULL;
	struct build *build = NULL;
	bool added;

	if (like->build_id) {
		build = INTERN(&catalog->builds, sizeof *build, NULL, (uintptr_t)like->build_id);
	} else if (module_has_no_addresses(like)) {
		path = like->path;
	} else if (run) {
		/* Generated code lasts one run. Any other module without a build-id is taken to last on its host. */
		place = like->kind == MODULE_JIT ? (const void *)run : run->host;
		path = like->path;
	}
	const uint64_t key[] = {like->kind,
				module_has_no_addresses(like) && like->runtime,
				(uintptr_t)like->name,
				(uintptr_t)like->build_id,
				(uintptr_t)place,
				(uintptr_t)path};
	if (build && build->module && build->run != run && !map_find(&catalog->modules, key, sizeof key))
		return build->module;

	struct module *module = map_get(&catalog->modules, key, sizeof key, sizeof *module, &added);
	if (added) {
		*module = *like;
		module->index = map_count(&catalog->modules) - 1;
	}
	if (build)
		*build = (struct build){build->module ? build->module : module, run};
	return module;
}

static struct function *intern_function(struct catalog *catalog, const struct module *module, const char *name,
					const char *object)
{
	bool added;
	struct function *function = INTERN(&catalog->functions, sizeof *function, &added, (uintptr_t)module,
					   (uintptr_t)name, (uintptr_t)object);

	if (added)
		*function = (struct function){map_count(&catalog->functions) - 1, module, name, object, true};
	return function;
}

static const struct function *unnamed_function(struct catalog *catalog, const struct module *module, uint64_t start,
					       const char *object)
{
	AUTO_FREE char *name = start == TAPE_UNKNOWN ? xstrdup("[unknown]")
						     : xasprintf("%s+0x%" PRIx64, module->name ?: "[unknown]", start);
	struct function *function = intern_function(catalog, module, catalog_text(catalog, name), object);

	function->named = false;
	return function;
}

struct frame *catalog_frame(struct catalog *catalog, const struct module *module, uint64_t displacement,
			    bool returned_to)
{
	bool added;
	struct kept_frame *kept =
		INTERN(&catalog->frames, sizeof *kept, &added, (uintptr_t)module, displacement, returned_to);

	if (added) {
		kept->frame.index = map_count(&catalog->frames) - 1;
		kept->frame.module = module;
		kept->frame.displacement = kept->recorded = displacement;
		kept->returned_to = returned_to;
	}
	return &kept->frame;
}

static void name_inlined_calls(struct catalog *catalog, struct frame *frame, const struct frame_name *name)
{
	struct source_line *lines = name->inlined.count ? xcalloc(name->inlined.count, sizeof *lines) : NULL;

	for (size_t i = 0; i < name->inlined.count; i++) {
		const struct inlined_name *call = &name->inlined.items[i];
		const char *function = call->function ? call->function : catalog_text(catalog, "[inlined]");
		const char *object = module_has_no_addresses(frame->module) ? call->file : name->object;

		lines[i] = (struct source_line){intern_function(catalog, frame->module, function, object), call->file,
						call->line};
	}
	free((void *)frame->inlined);
	frame->inlined = lines;
	frame->inlined_count = name->inlined.count;
}

void catalog_name_frame(struct catalog *catalog, struct frame *frame, const struct frame_name *name)
{
	struct kept_frame *kept = (struct kept_frame *)frame;
	enum fullness fullness = !name->function ? NAME_PLACE : name->file ? NAME_SOURCE : NAME_SYMBOL;

	if (!frame->instruction && (name->instruction || kept->fullness == NAME_NONE)) {
		frame->instruction = name->instruction;
		frame->displacement = name->displacement;
	}
	if (fullness <= kept->fullness)
		return;
	kept->fullness = fullness;
	uint64_t start = name->start != TAPE_UNKNOWN ? name->start : frame->displacement;
	const struct function *function =
		name->function ? intern_function(catalog, frame->module, name->function, name->object)
			       : unnamed_function(catalog, frame->module, start, name->object);
	frame->real = (struct source_line){function, name->file, name->line};
	frame->runtime = name->runtime;
	name_inlined_calls(catalog, frame, name);
}

const struct frame *catalog_named_frame(struct catalog *catalog, const struct module *module,
					const struct frame_name *name)
{
	const uint64_t head[] = {(uintptr_t)module, (uintptr_t)name->function, (uintptr_t)name->file, name->line,
				 name->runtime};
	size_t inlined_size = name->inlined.count * sizeof *name->inlined.items;
	AUTO_FREE char *key = memcpy(xcalloc(1, sizeof head + inlined_size), head, sizeof head);
	struct frame_name placeless = *name;
	bool added;

	if (inlined_size)
		memcpy(key + sizeof head, name->inlined.items, inlined_size);
	struct kept_frame *kept = map_get(&catalog->frames, key, sizeof head + inlined_size, sizeof *kept, &added);
	if (added) {
		kept->frame = (struct frame){.index = map_count(&catalog->frames) - 1, .module = module};
		placeless.object = name->file;
		placeless.start = placeless.displacement = TAPE_UNKNOWN;
		catalog_name_frame(catalog, &kept->frame, &placeless);
	}
	return &kept->frame;
}

/* How well a frame tells an application's owner where a call came from. */
enum site_rank {
	SITE_ACTIVITY,
	SITE_KERNEL,
	SITE_RUNTIME,
	SITE_RUNTIME_SCRIPT,
	SITE_APPLICATION,
	SITE_APPLICATION_SCRIPT,
};

static enum site_rank rank_site(const struct frame *frame)
{
	switch (frame->module->kind) {
	case MODULE_ACTIVITY:
		return SITE_ACTIVITY;
	case MODULE_KERNEL:
		return SITE_KERNEL;
	case MODULE_SCRIPT:
		return frame->runtime ? SITE_RUNTIME_SCRIPT : SITE_APPLICATION_SCRIPT;
	default:
		return frame->runtime ? SITE_RUNTIME : SITE_APPLICATION;
	}
}

static const struct frame *find_call_site(const struct stack *stack)
{
	const struct frame *outer = stack->caller ? stack->caller->call_site : NULL;

	if (!outer)
		return stack->frame;

	enum site_rank own = rank_site(stack->frame), other = rank_site(outer);
	/* Within the kernel it is the outermost frame that says what was asked for. */
	return own > other || (own == other && own != SITE_KERNEL) ? stack->frame : outer;
}

/* The ways in by which a thread that wants memory must free some first: on the machine, in its cgroup, or in one piece.
 */
static bool begins_reclaim(const struct frame *frame)
{
	const char *name = frame->module->kind == MODULE_KERNEL ? frame->real.function->name : NULL;

	return name && (!strcmp(name, "try_to_free_pages") || !strcmp(name, "try_to_free_mem_cgroup_pages") ||
			!strcmp(name, "try_to_compact_pages"));
}

static const char *find_activity(const struct stack *stack)
{
	if (begins_reclaim(stack->frame))
		return "memory reclaim";
	if (stack->frame->module->kind == MODULE_ACTIVITY && stack->frame->real.function->named)
		return stack->frame->real.function->name;
	return stack->caller ? stack->caller->activity : NULL;
}

const struct stack *catalog_stack(struct catalog *catalog, const struct stack *caller, const struct frame *frame,
				  unsigned cut)
{
	struct kept_stack **kept = caller ? &((struct kept_stack *)caller)->first_callee : NULL;

	cut = caller ? caller->cut : cut;
	if (!kept || (*kept && (*kept)->stack.frame != frame))
		kept = INTERN(&catalog->callees, sizeof *kept, NULL, (uintptr_t)caller,
			      (uint64_t)frame->index << 32 | cut);
	if (!*kept) {
		*kept = pool_add(&catalog->stacks, sizeof **kept);
		(*kept)->stack = (struct stack){
			.index = catalog->stacks.count - 1, .cut = cut, .frame = frame, .caller = caller};
		(*kept)->stack.call_site = find_call_site(&(*kept)->stack);
		(*kept)->stack.activity = find_activity(&(*kept)->stack);
	}
	return &(*kept)->stack;
}

static const struct cohort *intern_cohort(struct catalog *catalog, const struct cohort *like)
{
	bool added;
	struct cohort *cohort = INTERN(&catalog->cohorts, sizeof *cohort, &added, like->kind, (uintptr_t)like->host,
				       (uintptr_t)like->program, (uintptr_t)like->owner, (uintptr_t)like->cgroup_path,
				       (uintptr_t)like->action);

	if (added) {
		*cohort = *like;
		cohort->index = map_count(&catalog->cohorts) - 1;

		AUTO_FREE char *name = like->cgroup_path ? cgroup_short_name(like->cgroup_path) : NULL;
		cohort->cgroup = catalog_text(catalog, name);
	}
	return cohort;
}

/* An HTTP action is a method, a space and a path. */
static const char *apply_routes(struct catalog *catalog, const char *action)
{
	const char *space = action && catalog->routes ? strchr(action, ' ') : NULL;
	const char *pattern = space ? routes_match(catalog->routes, space + 1, strlen(space + 1)) : NULL;
	AUTO_FREE char *renamed = pattern ? xasprintf("%.*s %s", (int)(space - action), action, pattern) : NULL;

	return renamed ? catalog_text(catalog, renamed) : action;
}

const struct context *catalog_context(struct catalog *catalog, const struct context *like, const struct cohort *cohort)
{
	struct cohort routed = *cohort;

	routed.action = apply_routes(catalog, cohort->action);
	const struct cohort *kept = intern_cohort(catalog, &routed);
	const uint64_t head[] = {(uintptr_t)kept, like->pid, like->serial, (uintptr_t)like->executable,
				 (uintptr_t)like->peer};
	size_t words = ARRAY_SIZE(head) + like->ancestors.count;
	AUTO_FREE uint64_t *key = memcpy(xcalloc(words, sizeof *key), head, sizeof head);
	bool added;

	for (size_t i = 0; i < like->ancestors.count; i++)
		key[ARRAY_SIZE(head) + i] = like->ancestors.items[i];
	struct context *context = map_get(&catalog->contexts, key, words * sizeof *key, sizeof *context, &added);
	if (added) {
		*context = *like;
		context->index = map_count(&catalog->contexts) - 1;
		context->cohort = kept;
		context->ancestors.items = (const uint64_t *)map_key(context) + ARRAY_SIZE(head);
	}
	return context;
}

static void name_from_code(struct catalog *catalog, struct frame *frame, const struct code_name *code)
{
	struct frame_name name = {
		.function = catalog_text(catalog, code->function),
		.object = catalog_text(catalog, code->object),
		.file = catalog_text(catalog, code->file),
		.instruction = catalog_text(catalog, code->instruction),
		.line = code->line,
		.start = code->has_start ? code->start : TAPE_UNKNOWN,
		.displacement = code->displacement,
		.runtime = code->runtime,
	};

	vec_for_each (call, &code->inlined)
		*vec_add(&name.inlined) = (struct inlined_name){catalog_text(catalog, call->function),
								catalog_text(catalog, call->file), call->line};
	catalog_name_frame(catalog, frame, &name);
	free(name.inlined.items);
}

size_t catalog_apply_debug_files(struct catalog *catalog, struct debug_directories *directories)
{
	AUTO_FREE bool *found = xcalloc(map_count(&catalog->modules), sizeof *found);
	size_t modules = 0;

	map_for_each (struct kept_frame, kept, &catalog->frames) {
		const struct module *module = kept->frame.module;
		struct code_name code = {0};

		/* The kernel's displacements are not those of its ELF file. */
		if (!module->build_id || module->kind == MODULE_KERNEL || module_has_no_addresses(module) ||
		    !debug_directories_name(directories, module->build_id, kept->recorded, kept->returned_to, &code))
			continue;
		modules += !found[module->index];
		found[module->index] = true;
		name_from_code(catalog, &kept->frame, &code);
		code_name_clear(&code);
	}
	return modules;
}

void catalog_finish(struct catalog *catalog)
{
	map_for_each (struct kept_frame, kept, &catalog->frames) {
		struct frame *frame = &kept->frame;
		const struct module *module = frame->module;

		if (kept->fullness == NAME_NONE)
			frame->real.function = unnamed_function(catalog, module, frame->displacement, NULL);
		frame->runtime |= module->runtime || module->kind == MODULE_KERNEL || module->kind == MODULE_VDSO ||
				  module->kind == MODULE_ACTIVITY;
	}
}

void catalog_clear(struct catalog *catalog)
{
	struct map *maps[] = {&catalog->texts,	&catalog->modules, &catalog->builds,  &catalog->functions,
			      &catalog->frames, &catalog->callees, &catalog->cohorts, &catalog->contexts};

	map_for_each (struct kept_frame, kept, &catalog->frames)
		free((void *)kept->frame.inlined);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_clear(maps[i]);
	pool_clear(&catalog->stacks);
}
