/*
 * Go's descriptors of types. The garbage collector needs them, so a stripped program has them too, with the names and
 * the offsets of every struct's fields. A type is its descriptor's address in the file, and 0 is none.
 */
#pragma once

#include "formats/elf/go_table.h"

struct go_field {
	uint64_t type, offset;
};

/* Zeros if `type` is no struct, or has no such field. Go 1.18's offsets read as twice what they are. */
struct go_field go_type_field(const struct image *image, uint64_t type, const char *name);

/* What a pointer type points to. */
uint64_t go_type_target(const struct image *image, uint64_t type);

/* The struct with a field called `field` that the function called `allocator` makes. */
uint64_t go_type_made_by(const struct image *image, const struct go_table *table, const char *allocator,
			 const char *field);
