/* Tells libc and language runtimes, which are never call sites, from an application's own code. */
#pragma once

#include "formats/elf/symbols.h"

/* By a shared library's file name. */
bool runtime_is_module(const char *name);

/* By a C++ or Rust function's demangled name, or the file that it is in. Either may be NULL. */
bool runtime_is_function(const char *function, const char *file);

/* A Go function's package, which ends at the first dot after the last slash of its path. The caller frees it. */
char *runtime_go_package(const char *function);

/* Whether it is of the standard library. */
bool runtime_is_go_package(const char *package);

/* Whether it is that, or of another module than `own_file`, which is the application's. Either file may be NULL. */
bool runtime_is_go_function(const char *function, const char *file, const char *own_file);

/* Where libc's code begins in a statically linked program, whose own code comes before; else UINT64_MAX. */
uint64_t runtime_static_start(const struct image *image, const struct symbols *symbols);
