/* For the workloads whose arguments name the functions to run. */
#pragma once

#include "workload.h"

#include <fcntl.h>
#include <string.h>

/* Lists of them end with a NULL name. */
struct mode {
	const char *name;
	void (*run)(void);
};

/* clang-format off */
#define MODE(function) {#function, function}
/* clang-format on */

static inline void run_mode(const struct mode *mode, const char *name)
{
	while (mode->name && strcmp(name, mode->name) != 0)
		mode++;
	REQUIRE(mode->name);
	mode->run();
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
