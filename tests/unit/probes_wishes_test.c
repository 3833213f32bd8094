/* How globs choose functions and files, and which files a command is expected to map. */
#include "collectors/probes/habits.h"
#include "collectors/probes/launch_files.h"
#include "collectors/probes/wishes.h"
#include "tests/unit/unit.h"

#include <string.h>

static bool chooses(const char *typed, const char *path, const char *symbol)
{
	struct function_names names = function_names_of(symbol);
	struct wishes wishes = {0};
	bool chosen;

	CU_ASSERT_FATAL(wishes_add(&wishes, PURPOSE_TRACE, typed, &(struct error){0}) == 0);
	chosen = wish_covers_file(wishes.functions.items, path) && wish_matches(wishes.functions.items, &names);
	free(names.source);
	wishes_clear(&wishes);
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

	CU_ASSERT(plain.paths.count == 3 && lists(&plain, "libc.so") && lists(&plain, "ld-linux") && plain.habits == 0);
	CU_ASSERT(lists(&shell, "true") && lists(&shell, "cat") && shell.habits == ALL_HABITS);
	launch_files_clear(&plain);
	launch_files_clear(&shell);
}
