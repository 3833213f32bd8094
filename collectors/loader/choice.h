/* Chooses the shared object's programs, and the sizes of its maps, from its settings. */
#pragma once

#include "collectors/loader/hooks.h"

/* With `watches_moves`, macros are hooked for the sake of noticing a thread's new owner or cgroup. */
void choose_programs(struct hooks_bpf *object, bool watches_moves);
