/* Reads a module's segments and symbols once, for all the processes that load it. */
#include "collectors/analyses/pr/layouts.h"

#include "formats/elf/debug_file.h"
#include "formats/elf/demangle.h"
#include "formats/elf/symbols.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

void pr_layouts_init(struct pr_layouts *layouts, const char *const *globs, size_t glob_count)
{
	*layouts = (struct pr_layouts){globs, glob_count, xcalloc(glob_count + 1, sizeof(bool)), {0}};
}

/* The loaded segment that holds all `size` bytes at `address`, or NULL. */
static const struct image_segment *segment_holding(const struct image *image, uint64_t address, uint64_t size)
{
	size_t count;
	const struct image_segment *segments = image_segments(image, &count);

	for (const struct image_segment *segment = segments; segment < segments + count; segment++)
		if (segment->type == PT_LOAD && segment->address < PR_ADDRESS_END &&
		    segment->memory_size < PR_ADDRESS_END && address >= segment->address &&
		    size <= segment->memory_size && address - segment->address <= segment->memory_size - size)
			return segment;
	return NULL;
}

bool pr_module_holds(const struct loaded_module *module, uint64_t address)
{
	return segment_holding(module->image, address - module->bias, 1);
}

/* Watches pages of a segment. Those past the file's part of it are anonymous. */
static void watch_pages(struct pr_layout *layout, const struct loaded_module *module,
			const struct image_segment *segment, struct pr_span span)
{
	uint64_t file_end = pr_pages_around(segment->address, segment->file_size).end;
	AUTO_FREE char *zeros = xasprintf("%s (bss)", module->path);

	pr_regions_set(&layout->regions, (struct pr_span){span.start, MIN(span.end, file_end)}, PR_PRIVATE_FILE,
		       module->path);
	pr_regions_set(&layout->regions, (struct pr_span){MAX(span.start, file_end), span.end}, PR_ANONYMOUS, zeros);
}

static bool matches(struct pr_layouts *layouts, const char *linked, const char *plain)
{
	bool any = false;

	for (size_t i = 0; i < layouts->glob_count; i++)
		if (!fnmatch(layouts->globs[i], linked, 0) || !fnmatch(layouts->globs[i], plain, 0))
			any = layouts->matched[i] = true;
	return any;
}

static void add_symbol(struct pr_layouts *layouts, struct pr_layout *layout, const struct loaded_module *module,
		       const struct symbol *symbol)
{
	const struct image_segment *segment = segment_holding(module->image, symbol->address, symbol->size);

	if (!segment || !symbol->size)
		return;

	AUTO_FREE char *name = demangle(symbol->name);
	const struct pr_symbol *last = layout->symbols.count ? &layout->symbols.items[layout->symbols.count - 1] : NULL;
	bool wanted = layouts->glob_count ? matches(layouts, symbol->name, name) : segment->flags & PF_W;

	if (!wanted || (last && last->displacement == symbol->address && last->size == symbol->size))
		return;
	*vec_add(&layout->symbols) = (struct pr_symbol){TAKE(name), symbol->address, symbol->size};
	if (layouts->glob_count)
		watch_pages(layout, module, segment, pr_pages_around(symbol->address, symbol->size));
}

static void read_layout(struct pr_layouts *layouts, struct pr_layout *layout, const struct loaded_module *module,
			uint32_t pid)
{
	AUTO_FREE char *root = xasprintf("/proc/%u/root", pid);
	AUTO(image) debug = debug_file_find(module->image, &(struct debug_search){.path = module->path, .root = root});
	AUTO(symbols) symbols = symbols_read(module->image, debug);
	size_t count;
	const struct symbol *list = symbols_list(symbols, SYMBOL_DATA, &count);

	layout->number = map_count(&layouts->known);
	layout->module = xstrdup(module->name);
	layout->stripped = !debug && !image_has_section(module->image, ".symtab");
	for (size_t i = 0; i < count; i++)
		add_symbol(layouts, layout, module, &list[i]);

	const struct image_segment *segments = image_segments(module->image, &count);

	for (const struct image_segment *segment = segments; segment < segments + count; segment++)
		if (!layouts->glob_count && segment->type == PT_LOAD && segment->flags & PF_W &&
		    segment_holding(module->image, segment->address, segment->memory_size))
			watch_pages(layout, module, segment, pr_pages_around(segment->address, segment->memory_size));
}

struct pr_layout *pr_layouts_get(struct pr_layouts *layouts, const struct loaded_module *module, uint32_t pid)
{
	size_t count;
	const struct image_segment *segments = image_segments(module->image, &count);
	uint64_t shape = 0; /* tells apart files of one path that have no build-id */

	for (size_t i = 0; i < count; i++)
		shape = shape * 31 + segments[i].address + segments[i].memory_size;

	AUTO_FREE char *key = xasprintf("%s %lx %s", image_build_id(module->image), shape, module->path);
	bool added;
	struct pr_layout *layout = map_get(&layouts->known, key, strlen(key), sizeof *layout, &added);

	if (added)
		read_layout(layouts, layout, module, pid);
	return layout;
}

void pr_layouts_clear(struct pr_layouts *layouts)
{
	map_for_each (struct pr_layout, layout, &layouts->known) {
		vec_for_each (symbol, &layout->symbols)
			free(symbol->name);
		free(layout->symbols.items);
		free(layout->module);
		pr_regions_clear(&layout->regions);
	}
	map_clear(&layouts->known);
	free(TAKE(layouts->matched));
}
