/* An image's function and data symbols. */
#pragma once

#include "formats/elf/image.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_DATA, /* not thread-local data, which has no address */
	SYMBOL_KINDS,
};

struct symbol {
	uint64_t address, size; /* the size is 0 where the file gives none */
	const char *name;	/* as linked, less any version; see demangle.h */
	bool alias;		/* an earlier symbol has the same address, and the name that users know */
	bool indirect;		/* an IFUNC: the code there only chooses the function of that name */
	uint8_t binding;	/* an STB_ value */
};

struct symbols;

/*
 * Reads .symtab and .dynsym of `image` and of `debug` (see debug_file.h; may be NULL), MiniDebugInfo, and Go's table if
 * the image is stripped. What cannot be read is left out. The result does not depend on the images staying open.
 */
struct symbols *symbols_read(struct image *image, struct image *debug);

/* The defined symbols of one kind, by address. */
const struct symbol *symbols_list(const struct symbols *symbols, enum symbol_kind kind, size_t *count);

/* The symbol that covers `address`, never an alias and never merely the nearest; or NULL. */
const struct symbol *symbols_at(const struct symbols *symbols, enum symbol_kind kind, uint64_t address);

void symbols_free(struct symbols *symbols);
DEFINE_AUTO(symbols)
