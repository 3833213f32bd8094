/* What the instructions of a Go function show of its runtime. */
#pragma once

#include "formats/elf/go_table.h"

struct go_references {
	uint64_t items[256];
	size_t count;
};

/* The first addresses that `function` takes, such as those of the types that it allocates. */
struct go_references go_code_references(const struct image *image, const struct go_function *function);

/* The first addresses that it loads from. */
struct go_references go_code_loads(const struct image *image, const struct go_function *function);

/* Where the running goroutine is, from the thread pointer. In a library, only the loader knows. */
struct go_thread_slot {
	int64_t offset;	    /* 0 if the code does not say */
	uint64_t offset_at; /* then, the address of the word that holds it; 0 if that is unknown too */
};

/* From a `function` that begins by fetching the running goroutine. */
struct go_thread_slot go_code_thread_slot(const struct image *image, const struct go_function *function);
