/* Writes the records that define a stack. */
#include "collectors/stacks/definitions.h"

#include "formats/base/clock.h"

#include <string.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

void definitions_clear(struct definitions *definitions)
{
	map_clear(&definitions->owners);
	memset(definitions->recent, 0, sizeof definitions->recent);
	memset(definitions->outer, 0, sizeof definitions->outer);
}

bool definitions_follow_era(struct definitions *definitions)
{
	uint64_t era = tape_writer_era(definitions->tape);

	if (era == definitions->era)
		return false;
	definitions->era = era;
	definitions_clear(definitions);
	return true;
}

static void note_unnamed(struct definitions *definitions, const struct module *module)
{
	struct record_note note = {.time = monotonic_ns(), .analysis = "run"};

	if (module->kind == MODULE_KERNEL) {
		note.text = "kernel frames are merged and unnamed: kernel.kptr_restrict hides addresses, or CAP_SYSLOG "
			    "is missing";
	} else if (module->starved) {
		note.text = "modules without names, as txprof had no descriptor left to open them: raise `ulimit -n`";
		note.count = 1;
	} else if (module->kind == MODULE_FILE) {
		note.text = "modules without names, their files being gone, replaced or unreadable (displacements are "
			    "file offsets)";
		note.count = 1;
	}
	if (note.text)
		tape_write(definitions->tape, RECORD_NOTE, &note);
}

static uint32_t define_module(struct definitions *definitions, struct module *module)
{
	bool named = module->image || module->names, added;

	if (module->id)
		return module->id;
	AUTO_FREE char *path = named || module->kind != MODULE_FILE ? xstrdup(module->path)
								    : xasprintf("%s (unreadable)", module->path);
	struct record_module record = {
		.kind = module->kind,
		.name = module->name,
		.path = path,
		.build_id = module->build_id,
		.runtime = module->runtime,
	};
	module->id = tape_define(definitions->tape, RECORD_MODULE, &record, &added);
	if (added && !named)
		note_unnamed(definitions, module);
	if (!added && named && !*module->build_id) {
		/* Nothing says that the other module of that path has the same code, so they must not share frames. */
		AUTO_FREE char *numbered = xasprintf("%s (%u)", module->path, ++definitions->namesakes + 1);
		record.path = numbered;
		module->id = tape_define(definitions->tape, RECORD_MODULE, &record, NULL);
	}
	return module->id;
}

static void write_script_name(struct tape_writer *tape, const struct site *site)
{
	const struct script_name *name = &site->script->name;
	const struct record_name record = {
		.frame = site->frame,
		.function = tape_string(tape, name->function),
		.start = TAPE_UNKNOWN,
		.object = tape_string(tape, name->file),
		.file = tape_string(tape, name->file),
		.line = name->line,
		.displacement = site->displacement,
		.runtime = name->library,
	};

	tape_write(tape, RECORD_NAME, &record);
}

static void define_frame(struct definitions *definitions, struct site *site)
{
	struct module *module = site->module;
	struct record_frame record = {
		.module = define_module(definitions, module),
		.displacement = site->displacement,
		.returned_to = site->returned_to,
	};
	bool added;

	site->frame = tape_define(definitions->tape, RECORD_FRAME, &record, &added);
	if (!added || !site->frame)
		return;
	if (site->script)
		write_script_name(definitions->tape, site);
	if (!module->names && module->image && !image_changed(module->image))
		module->names = name_source_for_file(image_fd(module->image), module->path, module->thread);
	if (module->names)
		naming_ask(definitions->naming,
			   &(struct name_request){module->names, definitions->era, site->displacement, site->frame,
						  site->returned_to});
}

static uint32_t define_node(struct definitions *definitions, uint32_t caller, uint32_t frame, enum stack_cut cut)
{
	/* A root has no caller, so its cut can stand in that place. */
	uint32_t above = frame ? caller : cut;
	__auto_type recent =
		&definitions->recent[(((uint64_t)above << 32 | frame) * GOLDEN_RATIO >> 48) % RECENT_NODES];

	if (!recent->id || recent->caller != above || recent->frame != frame) {
		recent->caller = above;
		recent->frame = frame;
		recent->id = tape_define(definitions->tape, RECORD_STACK,
					 &(struct record_stack){.caller = caller, .frame = frame, .cut = cut}, NULL);
	}
	return recent->id;
}

uint32_t definitions_stack(struct definitions *definitions, uint32_t caller, struct site *site)
{
	if (!site->frame)
		define_frame(definitions, site);
	if (site->owner == OWNER_PENDING) {
		const uint8_t *owner = map_find(&definitions->owners, &site->frame, sizeof site->frame);
		site->owner = owner ? *owner : OWNER_PENDING;
	}
	return define_node(definitions, caller, site->frame, CUT_NONE);
}

uint32_t definitions_whole_stack(struct definitions *definitions, struct site *const *sites, size_t count,
				 enum stack_cut cut)
{
	uint32_t stack = cut == CUT_NONE ? 0 : define_node(definitions, 0, 0, cut);

	/* One stack mostly has the same outer frames as the one before. */
	for (size_t depth = 0; depth < count; depth++) {
		struct site *site = sites[count - 1 - depth];
		__auto_type node = &definitions->outer[depth % OUTER_NODES];

		if (!node->id || node->caller != stack || node->frame != site->frame || site->owner == OWNER_PENDING) {
			node->id = definitions_stack(definitions, stack, site);
			node->caller = stack;
			node->frame = site->frame;
		}
		stack = node->id;
	}
	return stack;
}

static void write_name(struct tape_writer *tape, uint32_t frame, const struct code_name *name)
{
	uint64_t inlined[3 * MAX_INLINED_CALLS];
	struct record_name record = {
		.frame = frame,
		.function = tape_string(tape, name->function),
		.start = name->has_start ? name->start : TAPE_UNKNOWN,
		.object = tape_string(tape, name->object),
		.file = tape_string(tape, name->file),
		.line = name->line,
		.displacement = name->displacement,
		.instruction = tape_string(tape, name->instruction),
		.inlined.items = inlined,
		.runtime = name->runtime,
	};

	for (size_t i = 0; i < name->inlined.count; i++) {
		const struct inlined_call *call = &name->inlined.items[i];
		inlined[record.inlined.count++] = tape_string(tape, call->function);
		inlined[record.inlined.count++] = tape_string(tape, call->file);
		inlined[record.inlined.count++] = call->line;
	}
	tape_write(tape, RECORD_NAME, &record);
}

void definitions_write_names(struct definitions *definitions, bool wait)
{
	struct name_answers answers = naming_exchange(definitions->naming, wait);

	vec_for_each (answer, &answers) {
		if (answer->era != definitions->era)
			continue;
		write_name(definitions->tape, answer->frame, &answer->name);
		uint8_t *owner = map_get(&definitions->owners, &answer->frame, sizeof answer->frame, 1, NULL);
		*owner = answer->name.runtime ? OWNER_RUNTIME : OWNER_APPLICATION;
	}
	name_answers_clear(&answers);
}
