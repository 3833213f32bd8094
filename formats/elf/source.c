/* Indexes units and functions as they are needed: libdw's own search for scopes walks a whole unit for each address. */
#include "formats/elf/source.h"

#include "formats/base/map.h"
#include "formats/elf/demangle.h"
#include "formats/elf/extents.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define MAX_NESTING 200
#define MAX_RANGES 100000	     /* of one entry */
#define MAX_ENTRIES_SEARCHED 1000000 /* for inlined calls, while probes wait to be placed */

struct source {
	Dwarf *dwarf, *shared;
	struct extents units; /* each value is the offset of an entry */
	bool units_indexed;
	struct map functions; /* struct extents, by the offset of their unit */
};

/* Besides saving time, leaving these out keeps libdw from opening a path that the file names, which could be a FIFO. */
static bool is_wanted(const char *section)
{
	static const char *const unwanted[] = {"gnu_debugaltlink", "debug_sup",	  "debug_loc",	 "debug_macro",
					       "debug_macinfo",	   "debug_frame", "debug_types", "debug_pubnames"};

	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++)
		if (strstr(section, unwanted[i]))
			return false;
	return true;
}

struct source *source_open(struct image *image, struct image *shared)
{
	Dwarf *dwarf = image_has_dwarf(image) ? image_open_dwarf(image, is_wanted) : NULL;

	if (!dwarf)
		return NULL;
	struct source *source = xcalloc(1, sizeof *source);
	source->dwarf = dwarf;
	source->shared = shared ? image_open_dwarf(shared, is_wanted) : NULL;
	if (source->shared)
		dwarf_setalt(dwarf, source->shared);
	return source;
}

static void add_ranges(struct extents *extents, Dwarf_Die *entry)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	for (int i = 0; i < MAX_RANGES && (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0; i++)
		extents_add(extents, start, end, dwarf_dieoffset(entry));
}

static bool find_entry(struct source *source, const struct extents *extents, uint64_t address, Dwarf_Die *entry)
{
	const struct extent *extent = extents_find(extents, address);

	return extent && dwarf_offdie(source->dwarf, extent->value, entry);
}

/* dwarf_addrdie relies on .debug_aranges, which clang does not write. */
static bool find_unit(struct source *source, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(source->dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
		return true;
	if (!source->units_indexed) {
		for (Dwarf_CU *at = NULL; dwarf_get_units(source->dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
			if (unit->addr)
				add_ranges(&source->units, unit);
		extents_sort(&source->units);
		source->units_indexed = true;
	}
	return find_entry(source, &source->units, address, unit);
}

/* Functions also nest in namespaces and types, and lambdas in other functions. */
static void index_functions(struct extents *functions, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die entry;

	if (depth > MAX_NESTING || dwarf_child(parent, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);
		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &entry);
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)
			index_functions(functions, &entry, depth + 1);
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

static bool find_function(struct source *source, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function)
{
	Dwarf_Off offset = dwarf_dieoffset(unit);
	bool added;
	struct extents *functions = map_get(&source->functions, &offset, sizeof offset, sizeof *functions, &added);

	if (added) {
		index_functions(functions, unit, 0);
		extents_sort(functions);
	}
	return find_entry(source, functions, address, function);
}

/* Appends the inlined calls within `scope` that hold `address`, outermost first, and returns the new count. */
static size_t find_inlined(Dwarf_Die *scope, uint64_t address, Dwarf_Die *calls, size_t count, unsigned depth)
{
	Dwarf_Die entry;

	if (depth > MAX_NESTING || count == MAX_INLINED_CALLS || dwarf_child(scope, &entry))
		return count;
	do {
		int tag = dwarf_tag(&entry);
		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&entry, address) <= 0)
			continue;
		if (tag == DW_TAG_inlined_subroutine)
			calls[count++] = entry;
		return find_inlined(&entry, address, calls, count, depth + 1);
	} while (dwarf_siblingof(&entry, &entry) == 0);
	return count;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? otherwise : number;
}

/* A mangled name brings its namespace and class. Any other linkage name is an internal alias, such as __GI_read. */
static char *function_name(Dwarf_Die *entry)
{
	const char *name = text_of(entry, DW_AT_linkage_name) ?: text_of(entry, DW_AT_MIPS_linkage_name);

	if (!name || !is_mangled(name))
		name = text_of(entry, DW_AT_name);
	return name ? demangle(name) : NULL;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
	const char *directory = text_of(unit, DW_AT_comp_dir);

	if (!file)
		return NULL;
	if (file[0] == '/' || !directory || directory[0] != '/')
		return xstrndup(file, NAME_MAX_BYTES);
	return xasprintf("%.*s/%.*s", NAME_MAX_BYTES, directory, NAME_MAX_BYTES, file);
}

/* Link-time optimisation puts all code in "<artificial>" units, which refer back to the real ones. */
static char *object_name(Dwarf_Die *unit, Dwarf_Die *function)
{
	const char *name = text_of(unit, DW_AT_name);
	Dwarf_Attribute attribute;
	Dwarf_Die origin, home;

	if (name && function && !strcmp(name, "<artificial>") &&
	    dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin) &&
	    dwarf_diecu(&origin, &home, NULL, NULL))
		name = text_of(&home, DW_AT_name) ?: name;
	if (!name)
		return NULL;
	const char *piece = strstr(name, "/@/"); /* rustc appends the name of a code generation unit */
	return xstrndup(name, piece && piece - name < NAME_MAX_BYTES ? (size_t)(piece - name) : NAME_MAX_BYTES);
}

/* Each inlined call takes the place found so far, and leaves the place where it was called. */
static void describe_inlined(Dwarf_Die *unit, Dwarf_Die *function, uint64_t address, struct code_name *name)
{
	Dwarf_Die calls[MAX_INLINED_CALLS];
	Dwarf_Files *files = NULL;
	size_t count = find_inlined(function, address, calls, 0, 0);

	if (count && dwarf_getsrcfiles(unit, &files, NULL))
		files = NULL;
	while (count--) {
		Dwarf_Die *call = &calls[count];
		*vec_add(&name->inlined) = (struct inlined_call){function_name(call), name->file, name->line};
		name->file =
			full_path(unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file, SIZE_MAX), NULL, NULL));
		name->line = (unsigned)number_of(call, DW_AT_call_line, 0);
	}
}

void source_describe(struct source *source, uint64_t address, struct code_name *name)
{
	Dwarf_Die unit, function;
	int number;

	if (!find_unit(source, address, &unit))
		return;
	Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
	if (line && dwarf_lineno(line, &number) == 0) {
		name->file = full_path(&unit, dwarf_linesrc(line, NULL, NULL));
		name->line = (unsigned)number;
	}

	bool found = find_function(source, &unit, address, &function);
	name->object = object_name(&unit, found ? &function : NULL);
	if (!found)
		return;
	if (!name->function)
		name->function = function_name(&function);
	describe_inlined(&unit, &function, address, name);
}

struct inlining_search {
	struct map places; /* unsigned, by key_of_origin */
	size_t entries_left;
};

/* Each unit has its own entry for a function from a header, so they are known by their name and their line. */
static char *key_of_origin(Dwarf_Die *entry)
{
	const char *name = text_of(entry, DW_AT_name);
	int line = 0;

	dwarf_decl_line(entry, &line);
	return name ? xasprintf("%d %.*s", line, NAME_MAX_BYTES, text_of(entry, DW_AT_linkage_name) ?: name) : NULL;
}

static void count_inlined_calls(struct inlining_search *search, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die entry;

	if (depth > MAX_NESTING || dwarf_child(parent, &entry))
		return;
	for (bool more = true; more && search->entries_left; more = dwarf_siblingof(&entry, &entry) == 0) {
		const int tag = dwarf_tag(&entry);
		AUTO_FREE char *key = tag == DW_TAG_inlined_subroutine ? key_of_origin(&entry) : NULL;
		unsigned *places = key ? map_find(&search->places, key, strlen(key)) : NULL;

		search->entries_left--;
		if (places)
			++*places;
		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
		    tag == DW_TAG_namespace || tag == DW_TAG_module)
			count_inlined_calls(search, &entry, depth + 1);
	}
}

void source_count_inlined(struct source *source, const uint64_t *addresses, size_t count, unsigned *places)
{
	struct inlining_search search = {.entries_left = MAX_ENTRIES_SEARCHED};
	AUTO_FREE const unsigned **found = xcalloc(count, sizeof *found);
	struct map searched = {0};
	Dwarf_Die unit, function;
	VEC(Dwarf_Die) units = {0}; /* the functions' own come first, as most inlining is within a unit */

	for (size_t i = 0; i < count; i++) {
		if (!find_unit(source, addresses[i], &unit) || !find_function(source, &unit, addresses[i], &function))
			continue;

		AUTO_FREE char *key = key_of_origin(&function);
		if (key)
			found[i] = map_get(&search.places, key, strlen(key), sizeof(unsigned), NULL);
		*vec_add(&units) = unit;
	}
	for (Dwarf_CU *at = NULL; units.count && dwarf_get_units(source->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
		if (unit.addr)
			*vec_add(&units) = unit;
	vec_for_each (next, &units) {
		bool is_new;

		map_get(&searched, &next->addr, sizeof next->addr, 0, &is_new);
		if (is_new)
			count_inlined_calls(&search, next, 0);
	}
	for (size_t i = 0; i < count; i++)
		places[i] = found[i] ? *found[i] : 0;
	free(units.items);
	map_clear(&searched);
	map_clear(&search.places);
}

void source_free(struct source *source)
{
	if (!source)
		return;
	map_for_each (struct extents, functions, &source->functions)
		free(functions->items);
	map_clear(&source->functions);
	free(source->units.items);
	dwarf_end(source->dwarf);
	dwarf_end(source->shared);
	free(source);
}
