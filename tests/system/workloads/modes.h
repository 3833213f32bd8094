/* For a workload whose first argument names the function to run. */
#pragma once

#include "workload.h"

#include <string.h>

/* Lists of them end with a NULL name. */
struct mode {
	const char *name;
	void (*run)(void);
};

#define MODE(function)                                                                                                 \
	{                                                                                                              \
#function, function                                                                                    \
	}

/* Returns the exit status. */
static inline int run_mode(const struct mode *modes, int argc, char **argv)
{
	for (; modes->name; modes++) {
		if (argc > 1 && strcmp(argv[1], modes->name) == 0) {
			modes->run();
			return 0;
		}
	}
	fputs("no such mode\n", stderr);
	return 2;
}
