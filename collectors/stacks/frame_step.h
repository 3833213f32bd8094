/* Applies a frame's rule to registers and a copy of the stack. */
#pragma once

#include "collectors/runtimes/stack.h"
#include "formats/elf/frame_rules.h"

enum step_result {
	STEP_DONE,
	STEP_NO_BYTES, /* it needs memory that the snapshot does not hold */
	STEP_NO_RULE,  /* it needs a register that is lost, or an operation that is not supported */
};

/* Turns a frame's registers into its caller's. After a failure they are of no use. */
enum step_result frame_step(const struct frame_rule *rule, const struct snapshot *snapshot,
			    struct registers *registers);
