/* Decodes an image's machine code. */
#pragma once

#include "formats/elf/image.h"

/* The instruction at `address` as text, which the caller frees; NULL if there is none. */
char *instruction_text(const struct image *image, uint64_t address);

/* Finds the instruction that ends at `end`, such as the call before a return address. `function` is its start, or 0. */
bool instruction_before(const struct image *image, uint64_t function, uint64_t end, uint64_t *start);
