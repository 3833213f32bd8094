/* Turns linker names into those of the source. */
#pragma once

/* A C++ or Rust name without parameters or hash, or a copy of any other. The caller frees it. */
char *demangle(const char *name);
