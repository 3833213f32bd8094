/* A thread under SCHED_IDLE may never run again, so a second one stands by to restore it. */
#include "collectors/session/idle_priority.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"
#include "formats/base/thread.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/timerfd.h>

struct idle_priority {
	pid_t tid;
	int timer;
	pthread_t guard;
	atomic_bool ending;
};

static bool set_policy(pid_t tid, int policy)
{
	return sched_setscheduler(tid, policy, &(struct sched_param){0}) == 0;
}

/* The way back takes CAP_SYS_NICE, so it is tried on a thread that can be spared. */
static void *try_way_back(void *works)
{
	*(bool *)works = set_policy(0, SCHED_IDLE) && set_policy(0, SCHED_OTHER);
	return NULL;
}

static void *stand_guard(void *argument)
{
	const struct idle_priority *idle_priority = argument;
	uint64_t expiries;

	while (read(idle_priority->timer, &expiries, sizeof expiries) && !idle_priority->ending)
		set_policy(idle_priority->tid, SCHED_OTHER);
	return NULL;
}

struct idle_priority *idle_priority_new(void)
{
	pthread_t trial;
	bool works = false;

	if (sched_getscheduler(0) != SCHED_OTHER || thread_start(&trial, try_way_back, &works) != 0)
		return NULL;
	pthread_join(trial, NULL);

	struct idle_priority *idle_priority = xcalloc(1, sizeof *idle_priority);
	*idle_priority = (struct idle_priority){.tid = gettid(), .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
	if (works && idle_priority->timer >= 0 && thread_start(&idle_priority->guard, stand_guard, idle_priority) == 0)
		return idle_priority;
	cleanup_close(&idle_priority->timer);
	free(idle_priority);
	return NULL;
}

/* The timer repeats, in case it first expires before the thread has given way. */
static bool arm(struct idle_priority *idle_priority, uint64_t until)
{
	const struct itimerspec timer = {{0, 5 * NS_PER_MS},
					 {(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)}};

	return timerfd_settime(idle_priority->timer, TFD_TIMER_ABSTIME, &timer, NULL) == 0;
}

/* A change of policy alone would let the thread run out its slice. */
void idle_priority_begin(struct idle_priority *idle_priority, uint64_t until)
{
	if (idle_priority && arm(idle_priority, until) && set_policy(0, SCHED_IDLE))
		sched_yield();
}

void idle_priority_end(struct idle_priority *idle_priority)
{
	if (idle_priority && set_policy(0, SCHED_OTHER))
		timerfd_settime(idle_priority->timer, 0, &(struct itimerspec){0}, NULL);
}

void idle_priority_free(struct idle_priority *idle_priority)
{
	if (!idle_priority)
		return;
	idle_priority->ending = true;
	arm(idle_priority, 1);
	pthread_join(idle_priority->guard, NULL);
	cleanup_close(&idle_priority->timer);
	free(idle_priority);
}
