/* gaps SECONDS: spins, and prints how many nanoseconds of that time short interruptions took. */
#include "formats/base/clock.h"
#include "tests/system/workloads/workload.h"

#define SHORTEST_GAP_NS 500
#define LONGEST_GAP_NS 60000 /* a longer one is another task's turn */

int main(int argc, char **argv)
{
	const uint64_t end = monotonic_ns() + number_argument(argc, argv, 1, 1) * NS_PER_SECOND;
	uint64_t lost = 0;

	for (uint64_t last = monotonic_ns(), now; (now = monotonic_ns()) < end; last = now)
		if (now - last >= SHORTEST_GAP_NS && now - last <= LONGEST_GAP_NS)
			lost += now - last;
	printf("%llu\n", (unsigned long long)lost);
}
