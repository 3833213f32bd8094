/* Ruby publishes no offsets and exports few variables, so these are read from the code of functions that it exports. */
#pragma once

#include "bpf/abi/ruby.h"
#include "collectors/runtimes/interpreter.h"

/* Sets `tls_index`, as the file's own address, and `tls_offset`. */
bool ruby_find_context(const struct runtime_file *file, struct ruby_settings *settings);

/* Sets `vm`, as the file's own address, with the offsets that follow from it; or leaves it 0. */
void ruby_find_collector(const struct runtime_file *file, struct ruby_settings *settings);

/* rb_vm_exec, which is called once for each run of frames. Empty if it is not found. */
struct code_range ruby_find_loop(const struct runtime_file *file);
