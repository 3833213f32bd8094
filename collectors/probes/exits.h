/* Finds where a function can be probed as it begins, and every instruction that leaves it. */
#pragma once

#include "bpf/abi/probe_site.h"
#include "collectors/probes/code.h"

struct function_exit {
	uint64_t address;
	uint64_t target; /* of a direct tail call; else 0 */
	struct probe_exit exit;
};

struct function_code {
	uint64_t enter; /* its first instruction that can be probed; the stack is still as the call left it */
	VEC(struct function_exit) exits;
};

/*
 * Fills `out` for the function at `address` and returns NULL; the caller frees `exits.items`. If any of it is in doubt,
 * returns why instead, as a static phrase: a probe on what is not an instruction would corrupt the target.
 */
const char *exits_find(const struct code *code, uint64_t address, struct function_code *out);
