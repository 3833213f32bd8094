/* Decodes an image's machine code. */
#pragma once

#include "formats/elf/image.h"

/* The instruction at `address` as text, which the caller frees; NULL if there is none. */
char *instruction_text(const struct image *image, uint64_t address);

/*
 * Finds the call or system call that ends just before `return_address`. `function` is where its function starts, or 0.
 */
bool instruction_call_before(const struct image *image, uint64_t function, uint64_t return_address, uint64_t *call);
