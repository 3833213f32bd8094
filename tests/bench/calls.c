/* calls COUNT [RATE]: makes COUNT cheap system calls, at most RATE a second, and prints the nanoseconds for each. */
#include "tests/system/workloads/workload.h"

int main(int argc, char **argv)
{
	const long rounds = number_argument(argc, argv, 1, 4) / 4, rate = number_argument(argc, argv, 2, 0);
	const uint64_t start = monotonic_ns();

	for (long i = 0; i < rounds; i++) {
		REQUIRE(getppid() >= 0 && getpgrp() >= 0 && getppid() >= 0 && dup(-1) < 0);
		while (rate && monotonic_ns() - start < (uint64_t)(4e9 * (double)i / (double)rate))
			;
	}
	printf("%.1f\n", (double)(monotonic_ns() - start) / (4.0 * (double)rounds));
	return 0;
}
