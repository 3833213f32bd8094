/* Follows one process's perf map file, /tmp/perf-PID.map as that process sees it. */
#pragma once

#include "collectors/stacks/perf_map.h"

struct jit;

/* Notes where the file is or will be, while `pid` is there to be asked. NULL if it is not. */
struct jit *jit_new(uint32_t pid);

/* As the process sees it. */
const char *jit_path(const struct jit *jit);

/* Reads what has been added to the file, and says whether there was anything. */
bool jit_refresh(struct jit *jit);

struct perf_map *jit_map(struct jit *jit);

void jit_free(struct jit *jit);
