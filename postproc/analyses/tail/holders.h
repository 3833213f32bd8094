/* Finds who made a thread wait. Both add the children of the story's step at `index`. */
#pragma once

#include "postproc/analyses/tail/story.h"

/* For a STEP_WAIT: who held the lock, or had to act before it could go on. */
void tell_holders(struct story *story, size_t index);

/* For a STEP_READY: who had the CPU. */
void tell_rivals(struct story *story, size_t index);
