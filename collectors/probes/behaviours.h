/* What a program may go on to do, judged by the functions that it imports. */
#pragma once

#include "formats/elf/image.h"

enum behaviour {
	BEHAVIOUR_FORKS = 1 << 0, /* it may start processes */
	BEHAVIOUR_LOADS = 1 << 1, /* it may run code from files that it does not begin with */
	ALL_BEHAVIOURS = BEHAVIOUR_FORKS | BEHAVIOUR_LOADS,
};

/* A static program shows no imports, and is taken to fork. */
unsigned behaviours_of(const struct image *image);
