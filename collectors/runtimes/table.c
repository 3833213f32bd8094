/* The runtimes that txprof knows, and what they share in recognising a file. */
#include "collectors/runtimes/runtime.h"

#include <string.h>

static const struct runtime *const runtimes[] = {
	&python_runtime, &hotspot_runtime, &node_runtime, &go_runtime, &php_runtime, &ruby_runtime,
};

const struct runtime *runtimes_recognise(struct runtime_file *file, void **facts)
{
	if (image_is_32bit(file->image))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->recognise && (*facts = runtimes[i]->recognise(file)))
			return runtimes[i];
	return NULL;
}

bool runtime_file_exports(const struct runtime_file *file, const char *name, uint64_t *address, uint64_t *size)
{
	struct image_section symbols = image_section(file->image, ".dynsym");
	struct image_section names = image_section(file->image, ".dynstr");
	size_t length = strlen(name) + 1;
	Elf64_Sym symbol;

	if (!symbols.bytes || !names.bytes)
		return false;
	for (size_t at = 0; at + sizeof symbol <= symbols.size; at += sizeof symbol) {
		memcpy(&symbol, symbols.bytes + at, sizeof symbol);
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name + length > names.size ||
		    memcmp(names.bytes + symbol.st_name, name, length) != 0)
			continue;
		*address = symbol.st_value;
		if (size)
			*size = symbol.st_size;
		return true;
	}
	return false;
}
