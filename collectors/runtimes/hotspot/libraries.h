/* Tells the JDK and well-known libraries from the application. */
#pragma once

#include <stdbool.h>

/* `class` is a full name, with dots. */
bool is_library_class(const char *class);

/* Whether an ELF file of this name is the JDK's own, or the native part of such a library. */
bool is_jdk_file(const char *name);
