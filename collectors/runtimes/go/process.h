/* The state of go_runtime for one process. */
#pragma once

#include "collectors/runtimes/go/program.h"
#include "collectors/runtimes/target.h"

struct go_process {
	const struct go_program *program;
	struct target *target;
	uint64_t next_search; /* the earliest time for one */
};
