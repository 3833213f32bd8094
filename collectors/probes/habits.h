/* What a program may go on to do, judged by the functions that it imports. */
#pragma once

#include "formats/elf/image.h"

enum habit {
	HABIT_FORKS = 1 << 0, /* it may start processes */
	HABIT_LOADS = 1 << 1, /* it may run code from files that it does not begin with */
	ALL_HABITS = HABIT_FORKS | HABIT_LOADS,
};

/* A static program shows no imports, and is taken to fork. */
unsigned habits_of(const struct image *image);
