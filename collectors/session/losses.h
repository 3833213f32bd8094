/* Puts what the kernel side has lost or left out on the tape, by cause. */
#pragma once

#include "collectors/collection/analysis.h"

/* Records what is new in `counts` since `before`. */
void losses_record(struct collection *collection, const struct hook_counts *before, const struct hook_counts *counts);
