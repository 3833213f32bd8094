/* Lays out a header, the table of sections, and their contents. Sections keep their numbers. */
#include "formats/elf/inflate.h"

#include "formats/base/memory.h"

#include <libdeflate.h>
#include <stdbool.h>
#include <string.h>

#define MOST_BYTES (UINT64_C(2) << 30)
#define ALIGNED(size) (((size) + 7) & ~(uint64_t)7)

struct original {
	Elf *elf;
	int fd;
	size_t section_count, names;
};

/* NULL for a section that is left out. */
static const Elf64_Shdr *kept_section(const struct original *original, size_t index)
{
	const Elf64_Shdr *header = elf64_getshdr(elf_getscn(original->elf, index));

	if (!header || header->sh_type == SHT_NOBITS || header->sh_size > MOST_BYTES)
		return NULL;
	if (index == original->names ||
	    strstr(elf_strptr(original->elf, original->names, header->sh_name) ?: "", "debug"))
		return header;
	return NULL;
}

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Past MOST_BYTES if it cannot be inflated here. */
static uint64_t inflated_size(int fd, const Elf64_Shdr *header)
{
	Elf64_Chdr packing;

	if (!(header->sh_flags & SHF_COMPRESSED))
		return header->sh_size;
	if (header->sh_size < sizeof packing || !read_at(fd, &packing, sizeof packing, header->sh_offset) ||
	    packing.ch_type != ELFCOMPRESS_ZLIB || packing.ch_size > MOST_BYTES)
		return MOST_BYTES + 1;
	return packing.ch_size;
}

static bool copy_contents(int fd, const Elf64_Shdr *header, char *to, size_t size)
{
	if (!(header->sh_flags & SHF_COMPRESSED))
		return read_at(fd, to, size, header->sh_offset);

	const size_t packed_size = header->sh_size - sizeof(Elf64_Chdr);
	AUTO_FREE void *packed = malloc(packed_size);
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	const bool done =
		packed && inflater && read_at(fd, packed, packed_size, header->sh_offset + sizeof(Elf64_Chdr)) &&
		libdeflate_zlib_decompress(inflater, packed, packed_size, to, size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(inflater);
	return done;
}

/* Fills in the copy's table, and returns the copy's size: 0 if there is nothing to inflate, or too much. */
static uint64_t lay_out(const struct original *original, Elf64_Shdr *table)
{
	uint64_t end = sizeof(Elf64_Ehdr) + original->section_count * sizeof *table;
	bool compressed = false;

	for (size_t i = 1; i < original->section_count && end <= MOST_BYTES; i++) {
		const Elf64_Shdr *header = kept_section(original, i);

		table[i].sh_type = SHT_NOBITS;
		if (!header)
			continue;
		compressed |= header->sh_flags & SHF_COMPRESSED;
		table[i] = (Elf64_Shdr){.sh_name = header->sh_name,
					.sh_type = header->sh_type,
					.sh_flags = header->sh_flags & ~(uint64_t)SHF_COMPRESSED,
					.sh_offset = end,
					.sh_size = inflated_size(original->fd, header)};
		end += ALIGNED(table[i].sh_size);
	}
	return compressed && end <= MOST_BYTES ? end : 0;
}

char *inflate_debug_sections(Elf *elf, int fd, size_t *size)
{
	const Elf64_Ehdr *first = elf64_getehdr(elf);

	/* A file with very many sections keeps their number elsewhere. */
	if (!first || !first->e_shnum || first->e_shstrndx >= first->e_shnum)
		return NULL;

	const struct original original = {elf, fd, first->e_shnum, first->e_shstrndx};
	AUTO_FREE Elf64_Shdr *table = xcalloc(original.section_count, sizeof *table);
	*size = lay_out(&original, table);

	/* The sizes are the file's claims, so a lack of memory must not end the program. */
	AUTO_FREE char *copy = *size ? calloc(1, *size) : NULL;
	if (!copy)
		return NULL;
	for (size_t i = 1; i < original.section_count; i++) {
		const Elf64_Shdr *header = kept_section(&original, i);

		if (header && !copy_contents(fd, header, copy + table[i].sh_offset, table[i].sh_size))
			return NULL;
	}

	Elf64_Ehdr *header = memcpy(copy, first, sizeof *first);
	header->e_phoff = header->e_phnum = 0;
	header->e_shoff = sizeof *header;
	header->e_shentsize = sizeof *table;
	memcpy(header + 1, table, original.section_count * sizeof *table);
	return TAKE(copy);
}
