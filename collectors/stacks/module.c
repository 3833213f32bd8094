/* Works out what there is to know about an address, once. */
#include "collectors/stacks/module.h"

#include "collectors/stacks/conventions.h"
#include "collectors/stacks/mapping.h"
#include "formats/elf/runtime.h"

#include <string.h>

static void recognise(struct module *module)
{
	GElf_Ehdr header;
	struct runtime_file file = {module->image, module->name, .path = module->path};

	/* A library has no entry point, or no need of one; a static position-independent program has no loader. */
	file.is_program = gelf_getehdr(image_elf(module->image), &header) &&
			  (header.e_type == ET_EXEC || image_find_segment(module->image, PT_INTERP) ||
			   (header.e_entry && !strstr(module->name, ".so")));
	module->language = runtimes_recognise(&file, &module->facts);
	module->runtime |= file.is_runtime_code;
}

struct module *module_new(enum module_kind kind, const char *path, struct image *image)
{
	struct module *module = xcalloc(1, sizeof *module);

	module->kind = kind;
	module->path = xstrndup(path, undeleted_length(path));
	module->name = kind == MODULE_JIT ? "[jit]" : basename(module->path);
	module->runtime = kind == MODULE_VDSO || kind == MODULE_KERNEL || kind == MODULE_ACTIVITY ||
			  runtime_is_module(module->name);
	module->image = image;
	module->build_id = image ? image_build_id(image) : "";
	if (image && kind == MODULE_FILE)
		recognise(module);
	return module;
}

static void study_code(struct module *module, struct site *site)
{
	bool changed = image_changed(module->image);

	if (!module->rules && !changed)
		module->rules = frame_rules_open(module->image);
	if (module->rules)
		site->rule = frame_rules_find(module->rules, site->displacement - site->returned_to);
	if (!changed)
		conventions_apply(module->image, site);
}

struct site *module_site(struct module *module, uint64_t position, bool returned_to)
{
	uint64_t key[] = {position, returned_to}, address = position - returned_to;
	bool added;
	struct site *site = map_get(&module->sites, key, sizeof key, sizeof *site, &added);

	if (!added)
		return site;
	bool in_image = module->image && image_address_of(module->image, address, &address);
	*site = (struct site){
		.module = module,
		.displacement = address + returned_to,
		.owner = module->runtime ? OWNER_RUNTIME
			 : module->image ? OWNER_PENDING
					 : OWNER_APPLICATION,
		.returned_to = returned_to,
		.follows_call = true,
		.follows_macro = true,
	};
	if (in_image)
		study_code(module, site);
	return site;
}

void module_forget(struct module *module)
{
	map_for_each (struct site, site, &module->sites)
		frame_rule_free(site->rule);
	map_clear(&module->sites);
	module->id = 0;
}

void module_close(struct module *module)
{
	module_forget(module);
	frame_rules_free(TAKE(module->rules));
	image_free(TAKE(module->image));
	module->build_id = "";
	module->closed = true;
}

void module_free(struct module *module)
{
	if (!module)
		return;
	module_forget(module);
	if (module->language)
		(module->language->forget ?: free)(module->facts);
	frame_rules_free(module->rules);
	image_free(module->image);
	free(module->path);
	free(module);
}
