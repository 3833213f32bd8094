/* For the workloads of system calls, whose first argument names the function to run. */
#pragma once

#include "workload.h"

#include <fcntl.h>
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

/* Waits until another thread is asleep in the system call of that number. */
static inline void await_macro(pid_t tid, int number)
{
	char path[64], wanted[16], seen[sizeof wanted] = "";
	int length = snprintf(wanted, sizeof wanted, "%d ", number);

	snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
	while (memcmp(seen, wanted, length) != 0) {
		int file = open(path, O_RDONLY);

		REQUIRE(file >= 0 && pread(file, seen, length, 0) > 0 && !close(file));
		sleep_ns(NS_PER_MS);
	}
}
