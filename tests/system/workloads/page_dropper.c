/* A library whose one function makes its process flush its page tables' caches, over and over. */
#include "tests/system/workloads/workload.h"

#include <sys/mman.h>

void drop_pages(void);

void drop_pages(void)
{
	volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(page != MAP_FAILED);
	for (;;) {
		*page = 1;
		REQUIRE(madvise((void *)page, 1, MADV_DONTNEED) == 0);
	}
}
