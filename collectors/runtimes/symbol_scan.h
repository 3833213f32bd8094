/* Goes through a file's symbols once, for a runtime that wants many of them and no index. */
#pragma once

#include "formats/elf/image.h"

/* `name` is as linked, and valid during the visit. */
typedef void symbol_visitor(void *context, const char *name, uint64_t address, uint64_t size);

/* Visits the defined symbols of .symtab, or of .dynsym if the file is stripped. */
void symbol_scan(const struct image *image, symbol_visitor *visit, void *context);

/* Whether `text` begins with one of `prefixes`, which end in NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);
