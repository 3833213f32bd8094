/* Uses CPU under `read_clock`, first in the vDSO's time() and then in the PLT's stub for it. */
#include "workload.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>

#define JUMP_THROUGH_SLOT "\xff\x25"

static const void *volatile *slot;
static const void *resolved;

static void leave_stub(int number)
{
	(void)number;
	*slot = resolved;
}

/* A timer may never land on a stub's one instruction, so this has the stub jump to itself for a while. */
static void make_stub_loop(void)
{
	const char *stub;
	int32_t distance;

	__asm__("lea time@PLT(%%rip), %0" : "=r"(stub));
	REQUIRE(memcmp(stub, JUMP_THROUGH_SLOT, 2) == 0);
	memcpy(&distance, stub + 2, sizeof distance);
	slot = (const void *volatile *)(stub + 2 + sizeof distance + distance);
	resolved = *slot;
	*slot = stub;
	REQUIRE(signal(SIGVTALRM, leave_stub) != SIG_ERR);
	REQUIRE(!setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL));
}

static NAMED void read_clock(void)
{
	for (uint64_t used = 0, mark = thread_cpu_ns(); used < 100 * NS_PER_MS; used += cpu_step(&mark))
		for (int i = 0; i < 10000; i++)
			time(NULL);
	make_stub_loop();
	time(NULL);
	KEEP_FRAME();
}

int main(void)
{
	read_clock();
	return 0;
}
