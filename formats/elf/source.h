/* Leads from addresses to the source, through DWARF. */
#pragma once

#include "formats/elf/code_name.h"
#include "formats/elf/image.h"

struct source;

/* NULL if `image` has no usable DWARF. It and the file `shared` by it, which may be NULL, must outlive the result. */
struct source *source_open(struct image *image, struct image *shared);

/* Fills in the object, file, line and inlined calls that are known, and the function if `name` has none. */
void source_describe(struct source *source, uint64_t address, struct code_name *name);

/*
 * For the function at each of `count` addresses, counts the places where it was inlined too. In a very large file the
 * counts may be short.
 */
void source_count_inlined(struct source *source, const uint64_t *addresses, size_t count, unsigned *places);

void source_free(struct source *source);
