/* Uncompresses debug sections for libdw, whose own zlib takes three times as long. */
#pragma once

#include <libelf.h>

/*
 * Returns an ELF file in memory, of `size` bytes, that has only the debug sections of `elf`, uncompressed. `fd` is the
 * file that `elf` reads. The caller frees it. NULL if none is compressed, or if libdw must be left to do it.
 */
char *inflate_debug_sections(Elf *elf, int fd, size_t *size);
