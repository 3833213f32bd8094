/*
 * cpu_shares threads MS: two threads burn MS and 3 MS in `light` and `heavy`, and print what they used.
 * cpu_shares kernel MS: reads /dev/zero for MS of CPU time.
 * cpu_shares metronome US MS: for MS of CPU time, spends the first quarter of every US in `downbeat`.
 */
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

static uint64_t period_ns;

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

	while (thread_cpu_ns() < ns)
		REQUIRE(read(fd, buffer, sizeof buffer) > 0);
}

NAMED static void downbeat(void)
{
	while (monotonic_ns() % period_ns < period_ns / 4)
		spin(500);
}

NAMED static void upbeat(void)
{
	while (monotonic_ns() % period_ns >= period_ns / 4)
		spin(500);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	const uint64_t ns = number_argument(argc, argv, argc - 1, 0) * NS_PER_MS;

	if (strcmp(argv[1], "threads") == 0) {
		threads(ns);
	} else if (strcmp(argv[1], "kernel") == 0) {
		read_zeros(ns);
	} else {
		for (period_ns = number_argument(argc, argv, 2, 0) * NS_PER_US; thread_cpu_ns() < ns; upbeat())
			downbeat();
	}
	return 0;
}
