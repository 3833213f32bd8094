/* What is known about an address in code. */
#pragma once

#include "formats/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define MAX_INLINED_CALLS 64

struct inlined_call {
	char *function, *file; /* may be NULL */
	unsigned line;
};

/* The fields mean what record_name's do. What is unknown is NULL or 0. It owns its texts. */
struct code_name {
	char *function, *object, *file, *instruction;
	unsigned line;
	bool has_start, runtime;
	uint64_t start, displacement;
	VEC(struct inlined_call) inlined; /* innermost first */
};

static inline void code_name_clear(struct code_name *name)
{
	vec_for_each (call, &name->inlined) {
		free(call->function);
		free(call->file);
	}
	free(name->inlined.items);
	free(name->function);
	free(name->object);
	free(name->file);
	free(name->instruction);
	*name = (struct code_name){0};
}
