/*
 * macro_mix ROUNDS [THREADS]: in each thread, each round calls getppid from `even_site`, again from `odd_site`, and
 * fails a dup in `failing_site`. At the end it sleeps 30 ms once, and makes 40 different calls that all fail.
 */
#include "workload.h"

#include <pthread.h>
#include <sys/syscall.h>

#define FIRST_UNUSED_NUMBER 340

static long rounds;

NAMED static void even_site(void)
{
	getppid();
	KEEP_FRAME();
}

NAMED static void odd_site(void)
{
	getppid();
	KEEP_FRAME();
}

NAMED static void failing_site(void)
{
	REQUIRE(dup(-1) < 0);
}

static void *work(void *unused)
{
	for (long i = 0; i < rounds; i++) {
		even_site();
		odd_site();
		failing_site();
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[16];
	long others = number_argument(argc, argv, 2, 1) - 1;

	rounds = number_argument(argc, argv, 1, 1);
	REQUIRE(others < 16);
	for (long i = 0; i < others; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work, NULL) == 0);
	work(NULL);
	for (long i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
	sleep_ns(30 * NS_PER_MS);
	for (int i = 0; i < 40; i++)
		REQUIRE(syscall(FIRST_UNUSED_NUMBER + i) < 0);
	return 0;
}
