/* Names the stubs through which an image calls other modules (the PLT), which have no symbols. */
#pragma once

#include "formats/elf/symbols.h"

/* The linker name of the function that the stub at `address` leads to, and the stub's `start`; else NULL. */
const char *plt_target(struct image *image, const struct symbols *symbols, uint64_t address, uint64_t *start);
