/* Turns linker names into those of the source. */
#pragma once

#define NAME_MAX_BYTES 4096 /* a longer name is cut there, and ends in "..." */

/* A C++ or Rust name without parameters or hash, or a copy of any other. The caller frees it. */
char *demangle(const char *name);
