/* Looks through a program's undefined dynamic symbols. */
#include "collectors/probes/behaviours.h"

#include <fnmatch.h>

static const struct {
	const char *glob;
	unsigned behaviours;
} signs[] = {
	{"fork", BEHAVIOUR_FORKS},    {"vfork", BEHAVIOUR_FORKS},	{"_Fork", BEHAVIOUR_FORKS},
	{"clone", BEHAVIOUR_FORKS},   {"daemon", BEHAVIOUR_FORKS},	{"dlopen", BEHAVIOUR_LOADS},
	{"dlmopen", BEHAVIOUR_LOADS}, {"exec[lv]*", BEHAVIOUR_LOADS},	{"popen", ALL_BEHAVIOURS},
	{"system", ALL_BEHAVIOURS},   {"posix_spawn*", ALL_BEHAVIOURS}, {"fexecve", BEHAVIOUR_LOADS},
};

unsigned behaviours_of(const struct image *image)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = image_find_section(image, ".dynsym", &header);
	Elf_Data *data = section && image_has_section(image, ".interp") ? elf_getdata(section, NULL) : NULL;
	unsigned behaviours = 0;

	if (!data)
		return BEHAVIOUR_FORKS;
	for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? elf_strptr(image_elf(image), header.sh_link, symbol.st_name)
					   : NULL;

		for (size_t i = 0; name && i < ARRAY_SIZE(signs); i++)
			if (fnmatch(signs[i].glob, name, 0) == 0)
				behaviours |= signs[i].behaviours;
	}
	return behaviours;
}
