/* Names code after the run, from the debug files or unstripped binaries under some directories. */
#pragma once

#include "formats/elf/namer.h"

struct debug_directories;

struct debug_directories *debug_directories_new(void);

/* Notes the build-id of every ELF file under `path`, whatever it is called. Fails if `path` cannot be read. */
int debug_directories_add(struct debug_directories *directories, const char *path, struct error *err);

/*
 * Fills `name`, which the caller clears, and returns true if a file has that build-id (in hexadecimal). A debug file
 * holds no code: `instruction` is then NULL, and a return address's `displacement` only that address less 1.
 */
bool debug_directories_name(struct debug_directories *directories, const char *build_id, uint64_t displacement,
			    bool returned_to, struct code_name *name);

void debug_directories_free(struct debug_directories *directories);
