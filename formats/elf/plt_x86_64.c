/* Follows a stub's indirect jump to its slot, and the slot to its relocation. */
#include "formats/elf/plt.h"

#include <string.h>

#define STUB_BYTES 16
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX 0xf2
#define JUMP_THROUGH_SLOT "\xff\x25"
#define JUMP_BYTES 6

static bool find_stub(const struct image *image, uint64_t address, uint64_t *start)
{
	static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!image_find_section(image, sections[i], &header) || address - header.sh_addr >= header.sh_size)
			continue;
		/* Short stubs state their size, but for those of a static link, which show by their alignment. */
		uint64_t size = header.sh_entsize == 8 || header.sh_addralign == 8 ? 8 : STUB_BYTES;
		*start = address - (address - header.sh_addr) % size;
		return true;
	}
	return false;
}

static bool find_slot(const struct image *image, uint64_t stub, uint64_t *slot)
{
	unsigned char code[STUB_BYTES] = {0};
	int32_t distance;

	image_read(image, stub, code, sizeof code);
	size_t at = memcmp(code, ENDBR64, 4) == 0 ? 4 : 0;
	at += code[at] == BND_PREFIX;
	memcpy(&distance, code + at + 2, sizeof distance);
	*slot = stub + at + JUMP_BYTES + (uint64_t)(int64_t)distance;
	return memcmp(code + at, JUMP_THROUGH_SLOT, 2) == 0;
}

static const char *relocation_target(Elf *elf, const struct symbols *symbols, const GElf_Rela *relocation, size_t table)
{
	Elf_Scn *section = elf_getscn(elf, table);
	GElf_Shdr header;
	GElf_Sym entry;

	if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
		const struct symbol *chooser = symbols_at(symbols, SYMBOL_FUNCTION, (uint64_t)relocation->r_addend);
		return chooser ? chooser->name : NULL;
	}
	if (!gelf_getshdr(section, &header) ||
	    !gelf_getsym(elf_getdata(section, NULL), (int)GELF_R_SYM(relocation->r_info), &entry) || !entry.st_name)
		return NULL;
	return elf_strptr(elf, header.sh_link, entry.st_name);
}

const char *plt_target(struct image *image, const struct symbols *symbols, uint64_t address, uint64_t *start)
{
	static const char *const sections[] = {".rela.plt", ".rela.dyn"};
	GElf_Rela relocation;
	GElf_Shdr header;
	uint64_t slot;

	if (image_is_32bit(image) || !find_stub(image, address, start) || !find_slot(image, *start, &slot))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		Elf_Data *data = elf_getdata(image_find_section(image, sections[i], &header), NULL);
		for (int entry = 0; data && gelf_getrela(data, entry, &relocation); entry++)
			if (relocation.r_offset == slot)
				return relocation_target(image_elf(image), symbols, &relocation, header.sh_link);
	}
	return NULL;
}
