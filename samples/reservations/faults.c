/* Four common reasons for a slow tail. Each strikes rarely, so that averages and flame graphs hide it. */
#include "reservations.h"

#include <unistd.h>

static enum fault planted;
static unsigned delay_us;
static _Atomic unsigned chances;

void plant_fault(enum fault fault, unsigned milliseconds)
{
	planted = fault;
	delay_us = milliseconds * 1000;
}

bool fault_strikes(enum fault fault, unsigned period)
{
	return fault == planted && ++chances % period == 0;
}

/* Stands for a call to another service. */
void refresh_schedule(void)
{
	usleep(delay_us);
}

static inline __attribute__((always_inline)) void compute(void)
{
	uint64_t end = microseconds_on(CLOCK_THREAD_CPUTIME_ID) + delay_us;

	while (microseconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
		for (volatile unsigned i = 0; i < 100000; i++)
			;
}

void rebuild_fare_cache(void)
{
	compute();
}

void recount_all_sales(void)
{
	compute();
}

static void *audit_inventory(void *lock)
{
	pthread_mutex_lock(lock);
	usleep(delay_us);
	pthread_mutex_unlock(lock);
	return NULL;
}

void request_audit(pthread_mutex_t *lock)
{
	start_thread(audit_inventory, lock);
}
