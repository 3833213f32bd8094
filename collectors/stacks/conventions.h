/* What the machine's calling conventions say about a frame, where its code or its lack of CFI calls for them. */
#pragma once

#include "collectors/stacks/module.h"

/* Reads the code around a site to say what it follows, and to supply or correct its rule. */
void conventions_apply(const struct image *image, struct site *site);

/* The rule for a frame that keeps a frame pointer. The caller frees it. */
struct frame_rule *conventions_frame_pointer(bool is_32bit);
