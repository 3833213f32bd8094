/*
 * A program, or a library, whose function WORKER (-DWORKER=name) makes 10 getppid calls. Builds that differ only in
 * that name have the same addresses.
 *
 * Arguments are steps: `work`, `wait` for a line, `print` a line, or `exec` the rest.
 */
#include "workload.h"

#include <string.h>

#ifndef WORKER
#define WORKER worker
#endif

static inline __attribute__((always_inline)) void ask_inline(void)
{
	getppid();
}

static NAMED void WORKER(void)
{
#pragma GCC unroll 1 /* so that it has one call site */
	for (int i = 0; i < 10; i++)
		ask_inline();
	KEEP_FRAME();
}

void plugin_entry(void);
void plugin_entry(void)
{
	WORKER();
	KEEP_FRAME();
}

static NAMED void print_line(const char *text)
{
	printf("%s %d\n", text, 1);
	REQUIRE(!fflush(stdout));
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "work"))
			plugin_entry();
		else if (!strcmp(argv[i], "wait"))
			await_line();
		else if (!strcmp(argv[i], "print"))
			print_line(argv[i]);
		else
			REQUIRE(!execv(argv[i + 1], argv + i + 1));
	}
	return 0;
}
