/* Follows one process's perf map file, /tmp/perf-PID.map as that process sees it. Any thread may call these. */
#pragma once

#include "formats/elf/code_name.h"

struct jit;

/* Notes where the file is or will be, while `pid` is there to be asked. NULL if it is not. */
struct jit *jit_new(uint32_t pid);

/* As the process sees it. */
const char *jit_path(const struct jit *jit);

/* Reads what has been added to the file, and says whether anything has been since the last call. */
bool jit_refresh(struct jit *jit);

/* Whether the file has been found. The more often it is refreshed then, the better its lines' times are known. */
bool jit_has_file(struct jit *jit);

/* Stands for the code that was at `address` at `time`: the address, with its turn in the unused high bits. */
uint64_t jit_position(struct jit *jit, uint64_t address, uint64_t time);

/* Fills `name` with the plain address, and with its function if that is known yet, which it returns. */
bool jit_name(struct jit *jit, uint64_t position, struct code_name *name);

void jit_free(struct jit *jit);
