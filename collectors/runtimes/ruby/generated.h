/* Steps out of YJIT's code, which has neither unwind rules nor a frame pointer. */
#pragma once

#include "collectors/runtimes/interpreter.h"

/* Zero it, and set `code` to the runtime's. */
struct ruby_entries {
	struct code_range code;
	uint64_t known[8]; /* return addresses in the file that have been found to follow a call through a pointer */
	unsigned found;
};

enum runtime_step ruby_leave_generated(struct ruby_entries *entries, struct target *target, struct runtime_stack *stack,
				       struct registers *registers);
