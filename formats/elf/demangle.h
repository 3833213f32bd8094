/* Turns linker names into those of the source. */
#pragma once

#include <stdbool.h>

#define NAME_MAX_BYTES 4096 /* a longer name is cut there, and ends in "..." */

static inline bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* A C++ or Rust name without parameters or hash, or a copy of any other. The caller frees it. */
char *demangle(const char *name);

/* The same for a function, less what compilers add to their copies and pieces of it, as in f.isra.0 and f.cold. */
char *plain_name(const char *linked);
