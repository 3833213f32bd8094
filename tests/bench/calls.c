/* calls COUNT: makes COUNT cheap system calls of three kinds, one of which fails, and prints the nanoseconds for each.
 */
#include "tests/system/workloads/workload.h"

int main(int argc, char **argv)
{
	const long rounds = number_argument(argc, argv, 1, 4) / 4;
	const uint64_t start = monotonic_ns();

	for (long i = 0; i < rounds; i++)
		REQUIRE(getppid() >= 0 && getpgrp() >= 0 && getppid() >= 0 && dup(-1) < 0);
	printf("%.1f\n", (double)(monotonic_ns() - start) / (4.0 * (double)rounds));
	return 0;
}
