/* Puts a name together from Go's table, symbols, the PLT, FDEs, DWARF and the code itself. */
#include "formats/elf/namer.h"

#include "formats/elf/demangle.h"
#include "formats/elf/extents.h"
#include "formats/elf/go_table.h"
#include "formats/elf/instruction.h"
#include "formats/elf/plt.h"
#include "formats/elf/runtime.h"
#include "formats/elf/source.h"

#include <string.h>

struct namer {
	struct image *image, *debug, *shared;
	struct go_table *go;
	const char *go_main_file; /* the image's; NULL if unknown */
	struct symbols *symbols;
	uint64_t static_runtime;
	bool overwritten;
	/* These are read when first needed. */
	struct source *source;
	struct extents functions;
	bool source_read, functions_read;
};

static const char *find_go_main_file(const struct go_table *table)
{
	struct go_function function;
	struct go_place place = {0};

	if (table && go_table_find(table, "main.main", &function))
		go_table_places(table, &function, function.address, &place, 1);
	return place.file;
}

struct namer *namer_new(struct image *image, struct image *debug, struct image *shared)
{
	struct namer *namer = xcalloc(1, sizeof *namer);

	namer->image = image;
	namer->debug = debug;
	namer->shared = shared;
	namer->go = go_table_open(image);
	namer->go_main_file = find_go_main_file(namer->go);
	namer->symbols = symbols_read(image, debug);
	namer->static_runtime = runtime_static_start(image, namer->symbols);
	return namer;
}

static char *copy_text(const char *text)
{
	return text ? xstrndup(text, NAME_MAX_BYTES) : NULL;
}

static bool name_go(const struct namer *namer, uint64_t address, struct code_name *name)
{
	struct go_place places[MAX_INLINED_CALLS + 1];
	struct go_function function;

	if (!namer->go || !go_table_function_at(namer->go, address, &function))
		return false;
	size_t count = go_table_places(namer->go, &function, address, places, ARRAY_SIZE(places));
	for (size_t i = 0; i + 1 < count && !namer->overwritten; i++)
		*vec_add(&name->inlined) =
			(struct inlined_call){copy_text(places[i].function), copy_text(places[i].file), places[i].line};
	if (count == 1 || !namer->overwritten) {
		name->file = copy_text(places[count - 1].file);
		name->line = places[count - 1].line;
	}
	name->function = copy_text(function.name);
	name->object = runtime_go_package(name->function);
	name->runtime = true;
	for (size_t i = 0; i < count; i++)
		name->runtime &= runtime_is_go_function(places[i].function, places[i].file, namer->go_main_file);
	name->start = function.address;
	name->has_start = true;
	return true;
}

static const struct extent *find_extent(struct namer *namer, uint64_t address)
{
	if (!namer->functions_read && !namer->overwritten)
		extents_read_functions(&namer->functions, namer->image);
	namer->functions_read = true;
	return extents_find(&namer->functions, address);
}

/* Assembly often gives a symbol no size, which its FDE supplies. A signal trampoline's FDE starts a byte early. */
static const struct symbol *sizeless_symbol(const struct namer *namer, const struct extent *extent)
{
	for (uint64_t address = extent->start; address <= extent->start + 1; address++) {
		const struct symbol *symbol = symbols_at(namer->symbols, SYMBOL_FUNCTION, address);
		if (symbol && !symbol->size)
			return symbol;
	}
	return NULL;
}

static void name_function(struct namer *namer, uint64_t address, struct code_name *name)
{
	const struct symbol *symbol = symbols_at(namer->symbols, SYMBOL_FUNCTION, address);
	const char *target =
		symbol || namer->overwritten ? NULL : plt_target(namer->image, namer->symbols, address, &name->start);
	const struct extent *extent = symbol || target ? NULL : find_extent(namer, address);

	if (extent)
		symbol = sizeless_symbol(namer, extent);
	name->has_start = symbol || target || extent;
	if (target) {
		AUTO_FREE char *plain = plain_name(target);
		name->function = xasprintf("%s@plt", plain);
	} else if (symbol) {
		name->function = plain_name(symbol->name);
		name->start = symbol->address;
	} else {
		name->start = extent ? extent->start : 0;
	}
}

static void name_source(struct namer *namer, uint64_t address, struct code_name *name)
{
	if (!namer->source_read && (namer->debug || !namer->overwritten))
		namer->source = source_open(namer->debug ?: namer->image, namer->shared);
	namer->source_read = true;
	if (namer->source)
		source_describe(namer->source, address, name);
}

/* A runtime's template with the application's code inlined into it is the application's. */
static bool is_runtime(const struct namer *namer, uint64_t address, const struct code_name *name)
{
	if (address >= namer->static_runtime)
		return true;
	for (size_t i = 0; i < name->inlined.count; i++)
		if (!runtime_is_function(name->inlined.items[i].function, name->inlined.items[i].file))
			return false;
	return runtime_is_function(name->function, name->file);
}

void namer_name(struct namer *namer, uint64_t displacement, bool returned_to, struct code_name *name)
{
	uint64_t address = displacement - returned_to;

	*name = (struct code_name){.displacement = address};
	namer->overwritten |= image_changed(namer->image);
	if (!name_go(namer, address, name)) {
		name_function(namer, address, name);
		name_source(namer, address, name);
		name->runtime = is_runtime(namer, address, name);
	}
	if (!namer->overwritten &&
	    (!returned_to || instruction_before(namer->image, name->start, displacement, &name->displacement)))
		name->instruction = instruction_text(namer->image, name->displacement);
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	source_free(namer->source);
	free(namer->functions.items);
	symbols_free(namer->symbols);
	go_table_free(namer->go);
	image_free(namer->shared);
	image_free(namer->debug);
	image_free(namer->image);
	free(namer);
}
