/* Where one module's names come from. Once it is made, only the naming thread touches it, unless a call says so. */
#pragma once

#include "collectors/stacks/jit.h"
#include "formats/elf/code_name.h"

struct name_source;

/* Reads from a duplicate of `fd`. `thread` is in /proc, and leads to the root where debug files are sought first. */
struct name_source *name_source_for_file(int fd, const char *path, uint32_t thread);
struct name_source *name_source_for_kernel(uint64_t slide);

/* Takes over `jit`. */
struct name_source *name_source_for_jit(struct jit *jit);

/* Fills `name`. Returns false if it has no function yet, but a later name_source_refresh may bring one. */
bool name_source_find(struct name_source *source, uint64_t displacement, bool returned_to, struct code_name *name);

/* Looks for news of generated code, and says whether there was any. */
bool name_source_refresh(struct name_source *source);

/* For any thread: its perf map, or NULL. Takes NULL. */
struct jit *name_source_jit(const struct name_source *source);

/* Whether it holds a file's tables in memory. */
bool name_source_is_loaded(const struct name_source *source);

/* Drops them, until they are needed again. */
void name_source_unload(struct name_source *source);

void name_source_free(struct name_source *source);
