/* Fills 1 GiB of small pages, prints its address, and then keeps reading every other page. */
#include "tests/system/workloads/workload.h"

#include <sys/mman.h>

#define BYTES (1L << 30)
#define PAGE 4096L

int main(void)
{
	volatile char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED && madvise((void *)memory, BYTES, MADV_NOHUGEPAGE) == 0);
	for (long at = 0; at < BYTES; at += PAGE)
		memory[at] = 1;
	REQUIRE(printf("%p\n", (void *)memory) > 0 && fflush(stdout) == 0);
	for (;; sleep_ns(50 * NS_PER_MS))
		for (long at = 0; at < BYTES; at += 2 * PAGE)
			(void)memory[at];
}
