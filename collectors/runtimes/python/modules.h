/* Finds a module's variables in a CPython process's memory. */
#pragma once

#include "collectors/runtimes/python/process.h"

/* The address of the main interpreter's state; 0 if it cannot be read. */
uint64_t python_main_interpreter(const struct python_process *process);

/* The dictionary of the variables of a module that the main interpreter has imported; or 0. */
uint64_t python_module(const struct python_process *process, const char *name);

/* The object that the dictionary at `dict` has under a name; or 0. */
uint64_t python_lookup(const struct python_process *process, uint64_t dict, const char *name);
