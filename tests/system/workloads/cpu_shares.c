/*
 * cpu_shares threads MS: two threads burn MS and 3 MS in `light` and `heavy`, and print what they used.
 * cpu_shares kernel MS: reads /dev/zero for MS of CPU time.
 * cpu_shares metronome US MS: for MS of CPU time, spends the first quarter of every US in `downbeat`, and prints
 *   the share of its CPU time that this came to.
 */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

NAMED static void *light(void *ns)
{
	*(uint64_t *)ns = burn_cpu(*(uint64_t *)ns);
	return NULL;
}

NAMED static uint64_t heavy(uint64_t ns)
{
	return burn_cpu(ns);
}

static void threads(uint64_t ns)
{
	uint64_t light_ns = ns;
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, light, &light_ns) == 0);
	uint64_t heavy_ns = heavy(3 * ns);
	REQUIRE(pthread_join(thread, NULL) == 0);
	printf("{\"light\": %" PRIu64 ", \"heavy\": %" PRIu64 "}\n", light_ns, heavy_ns);
}

NAMED static void read_zeros(uint64_t ns)
{
	static char buffer[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	for (uint64_t used = 0, mark = thread_cpu_ns(); used < ns; used += cpu_step(&mark))
		REQUIRE(read(fd, buffer, sizeof buffer) > 0);
}

static inline __attribute__((always_inline)) uint64_t beat(bool first_quarter, uint64_t period_ns, uint64_t *mark)
{
	uint64_t used = 0;

	for (; (monotonic_ns() % period_ns < period_ns / 4) == first_quarter; used += cpu_step(mark))
		spin(10000);
	return used;
}

NAMED static uint64_t downbeat(uint64_t period_ns, uint64_t *mark)
{
	return beat(true, period_ns, mark);
}

NAMED static uint64_t upbeat(uint64_t period_ns, uint64_t *mark)
{
	return beat(false, period_ns, mark);
}

static void metronome(uint64_t period_ns, uint64_t ns)
{
	uint64_t down_ns = 0, up_ns = 0;

	for (uint64_t mark = thread_cpu_ns(); down_ns + up_ns < ns; up_ns += upbeat(period_ns, &mark))
		down_ns += downbeat(period_ns, &mark);
	printf("%f\n", (double)down_ns / (double)(down_ns + up_ns));
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	const uint64_t ns = number_argument(argc, argv, argc - 1, 0) * NS_PER_MS;

	if (strcmp(argv[1], "threads") == 0)
		threads(ns);
	else if (strcmp(argv[1], "kernel") == 0)
		read_zeros(ns);
	else
		metronome(number_argument(argc, argv, 2, 0) * NS_PER_US, ns);
	return 0;
}
