/* far_function ADDRESS: passes for PHP, and runs in three functions. The middle one is at that address. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define CURRENT_FRAME 61
#define INTERNAL_FUNCTION 1

uint64_t executor_globals[CURRENT_FRAME + 1];
const char banner[] = "X-Powered-By: PHP/8.2.0";

void execute_ex(void);
void zend_gc_collect_cycles(void);

void execute_ex(void)
{
	while (clock() < CLOCKS_PER_SEC)
		;
}

void zend_gc_collect_cycles(void)
{
	abort();
}

int main(int argc, char **argv)
{
	const struct {
		uint64_t head[2], length;
		char text[8];
	} name = {.length = 4, .text = "near"};
	const uint64_t function[3] = {INTERNAL_FUNCTION, (uintptr_t)&name};
	const uint64_t outer[7] = {[3] = (uintptr_t)function};
	const uint64_t middle[7] = {[3] = strtoull(argv[argc - 1], NULL, 16), [6] = (uintptr_t)outer};
	const uint64_t inner[7] = {[3] = (uintptr_t)function, [6] = (uintptr_t)middle};

	executor_globals[CURRENT_FRAME] = (uintptr_t)inner;
	execute_ex();
	executor_globals[CURRENT_FRAME] = 0;
}
