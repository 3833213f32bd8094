/* Looks through a program's undefined dynamic symbols. */
#include "collectors/probes/habits.h"

#include <fnmatch.h>

static const struct {
	const char *glob;
	unsigned habits;
} signs[] = {
	{"fork", HABIT_FORKS},	 {"vfork", HABIT_FORKS},  {"_Fork", HABIT_FORKS},	{"clone", HABIT_FORKS},
	{"daemon", HABIT_FORKS}, {"dlopen", HABIT_LOADS}, {"dlmopen", HABIT_LOADS},	{"exec[lv]*", HABIT_LOADS},
	{"popen", ALL_HABITS},	 {"system", ALL_HABITS},  {"posix_spawn*", ALL_HABITS}, {"fexecve", HABIT_LOADS},
};

unsigned habits_of(const struct image *image)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = image_find_section(image, ".dynsym", &header);
	Elf_Data *data = section && image_has_section(image, ".interp") ? elf_getdata(section, NULL) : NULL;
	unsigned habits = 0;

	if (!data)
		return HABIT_FORKS;
	for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? elf_strptr(image_elf(image), header.sh_link, symbol.st_name)
					   : NULL;

		for (size_t i = 0; name && i < ARRAY_SIZE(signs); i++)
			if (fnmatch(signs[i].glob, name, 0) == 0)
				habits |= signs[i].habits;
	}
	return habits;
}
