/* Reads the tables into memory of its own, as a virtual machine's take megabytes that nothing needs afterwards. */
#include "collectors/runtimes/symbol_scan.h"

#include <string.h>

#define MOST_BYTES (128 << 20)

/* A NUL follows the bytes. NULL if they cannot be read. */
static void *read_section(const struct image *image, const char *name, size_t *size)
{
	GElf_Shdr header;

	if (!image_find_section(image, name, &header) || header.sh_size > MOST_BYTES)
		return NULL;
	AUTO_FREE char *bytes = xcalloc(1, header.sh_size + 1);
	*size = header.sh_size;
	return pread(image_fd(image), bytes, *size, (off_t)header.sh_offset) == (ssize_t)*size ? TAKE(bytes) : NULL;
}

void symbol_scan(const struct image *image, symbol_visitor *visit, void *context)
{
	const bool stripped = !image_has_section(image, ".symtab");
	size_t symbol_bytes = 0, name_bytes = 0;
	AUTO_FREE Elf64_Sym *symbols = read_section(image, stripped ? ".dynsym" : ".symtab", &symbol_bytes);
	AUTO_FREE char *names = read_section(image, stripped ? ".dynstr" : ".strtab", &name_bytes);

	for (size_t i = 0; symbols && names && i < symbol_bytes / sizeof *symbols; i++)
		if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < name_bytes)
			visit(context, names + symbols[i].st_name, symbols[i].st_value, symbols[i].st_size);
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}
