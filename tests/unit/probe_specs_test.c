/* How globs choose functions and files, and which files a command is expected to map. */
#include "collectors/probes/behaviours.h"
#include "collectors/probes/launch_files.h"
#include "collectors/probes/probe_specs.h"
#include "tests/unit/unit.h"

#include <string.h>

static bool chooses(const char *typed, const char *path, const char *symbol)
{
	struct function_names names = function_names_of(symbol);
	struct probe_specs probe_specs = {0};
	bool chosen;

	CU_ASSERT_FATAL(probe_specs_add(&probe_specs, PURPOSE_TRACE, typed, &(struct error){0}) == 0);
	chosen = probe_spec_covers_file(probe_specs.functions.items, path) &&
		 probe_spec_matches(probe_specs.functions.items, &names);
	free(names.source);
	probe_specs_clear(&probe_specs);
	return chosen;
}

TEST(a_glob_matches_the_linked_name_or_that_of_the_source)
{
	CU_ASSERT(chooses("shop::*", "/a", "_ZN4shop5orderEl"));
	CU_ASSERT(chooses("_ZN4shop*", "/a", "_ZN4shop5orderEl"));
	CU_ASSERT(chooses("Row::operator[]", "/a", "_ZN3RowixEi"));
	CU_ASSERT(chooses("step[[:digit:]]", "/a", "step1"));
	CU_ASSERT(!chooses("order", "/a", "_ZN4shop5orderEl"));
}

TEST(a_specialised_copy_is_its_function_and_a_split_part_is_not)
{
	CU_ASSERT(chooses("book", "/a", "book.constprop.0.isra.0"));
	CU_ASSERT(!chooses("book", "/a", "book.part.0"));
	CU_ASSERT(chooses("book*", "/a", "book.part.0"));
}

TEST(a_prefix_chooses_the_file)
{
	CU_ASSERT(chooses("libshop*:shop::*", "/lib/libshop.so.1", "_ZN4shop5orderEl"));
	CU_ASSERT(!chooses("libshop*:book", "/libshop/server", "book"));
	CU_ASSERT(chooses("/dev/../dev/null:book", "/dev/null", "book"));
	CU_ASSERT(!chooses("/dev/null:book", "/other/null", "book"));
}

static bool lists(const struct launch_files *files, const char *name)
{
	vec_for_each (path, &files->paths)
		if (!strncmp(basename(*path), name, strlen(name)))
			return true;
	return false;
}

TEST(a_command_brings_its_libraries_and_the_programs_that_it_names)
{
	struct launch_files plain = launch_files_find((char *[]){"/bin/true", NULL});
	struct launch_files shell = launch_files_find((char *[]){"/bin/sh", "-c", "x=1;/bin/true|/bin/cat", NULL});

	CU_ASSERT(plain.paths.count == 3 && lists(&plain, "libc.so") && lists(&plain, "ld-linux") &&
		  plain.behaviours == 0);
	CU_ASSERT(lists(&shell, "true") && lists(&shell, "cat") && shell.behaviours == ALL_BEHAVIOURS);
	launch_files_clear(&plain);
	launch_files_clear(&shell);
}
