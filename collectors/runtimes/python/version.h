/* Tells which CPython a file is, and where that keeps its state. */
#pragma once

#include "bpf/abi/python.h"
#include "collectors/runtimes/runtime.h"

struct python_version {
	bool is_known;
	char name[48];			 /* such as "3.15" */
	struct python_settings settings; /* with the file's own addresses */
};

/* `runtime` is the address of _PyRuntime. */
struct python_version python_version_of(const struct runtime_file *file, uint64_t runtime);
