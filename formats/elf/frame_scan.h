/* Works out a frame's rule from the code alone, for code without CFI: musl, start-up files, hand-written assembly. */
#pragma once

#include "formats/elf/frame_rules.h"

/*
 * Follows the code from `address` to a return. `after_call` says that a call has just come back there. The caller frees
 * the rule. NULL if no return is in reach, or if the function leaves by its frame pointer.
 */
struct frame_rule *frame_scan(const struct image *image, uint64_t address, bool after_call);
