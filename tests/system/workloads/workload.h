/* What the workloads share, in C and C++. A workload prints its own truth, for the test to compare with. */
#pragma once

#include "formats/base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A function that keeps its name and its calls: the compiler neither inlines, clones nor merges it. */
#ifdef __clang__
#define NAMED __attribute__((noinline, used))
#else
#define NAMED __attribute__((noipa, used))
#endif

/* After a function's last call, keeps that from becoming a jump, so that the function stays on the stack. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Ends the workload unless `condition` holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static inline long number_argument(int argc, char **argv, int index, long otherwise)
{
	return index < argc ? strtol(argv[index], NULL, 0) : otherwise;
}

static inline uint64_t thread_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Runs `rounds` turns of a loop in the calling function itself, with no call. */
static inline __attribute__((always_inline)) void spin(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++)
		__asm__ volatile("");
}

/*
 * The CPU time of a short step that began at `*mark`, which moves on to now. A virtual machine can stall with its CPU
 * clocks running and no timer firing, so no step counts for more than 2 ms.
 */
static inline uint64_t cpu_step(uint64_t *mark)
{
	uint64_t step = thread_cpu_ns() - *mark;

	*mark += step;
	return step < 2 * NS_PER_MS ? step : 2 * NS_PER_MS;
}

/* Uses at least `ns` of CPU in the calling function, and returns how much. It makes a system call now and then. */
static inline __attribute__((always_inline)) uint64_t burn_cpu(uint64_t ns)
{
	uint64_t used = 0;

	for (uint64_t mark = thread_cpu_ns(); used < ns; used += cpu_step(&mark))
		spin(100000);
	return used;
}

static inline void sleep_ns(uint64_t ns)
{
	struct timespec left = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

/* Prints a line that the test waits for. */
static inline void announce(const char *line)
{
	REQUIRE(puts(line) >= 0 && !fflush(stdout));
}

/* Waits until the test sends a line, and returns 0 if it closed the pipe instead. */
static inline int await_line(void)
{
	char character;

	while (read(STDIN_FILENO, &character, 1) == 1)
		if (character == '\n')
			return 1;
	return 0;
}
