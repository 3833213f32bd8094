/* A thread under SCHED_IDLE may never run again, so a second one stands by to restore it. */
#include "collectors/session/courtesy.h"

#include "formats/base/clock.h"
#include "formats/base/memory.h"
#include "formats/base/thread.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/timerfd.h>

struct courtesy {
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
	const struct courtesy *courtesy = argument;
	uint64_t expiries;

	while (read(courtesy->timer, &expiries, sizeof expiries) && !courtesy->ending)
		set_policy(courtesy->tid, SCHED_OTHER);
	return NULL;
}

struct courtesy *courtesy_new(void)
{
	pthread_t trial;
	bool works = false;

	if (sched_getscheduler(0) != SCHED_OTHER || thread_start(&trial, try_way_back, &works) != 0)
		return NULL;
	pthread_join(trial, NULL);

	struct courtesy *courtesy = xcalloc(1, sizeof *courtesy);
	*courtesy = (struct courtesy){.tid = gettid(), .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
	if (works && courtesy->timer >= 0 && thread_start(&courtesy->guard, stand_guard, courtesy) == 0)
		return courtesy;
	cleanup_close(&courtesy->timer);
	free(courtesy);
	return NULL;
}

/* The timer repeats, in case it first expires before the thread has given way. */
static bool arm(struct courtesy *courtesy, uint64_t until)
{
	const struct itimerspec timer = {{0, 5 * NS_PER_MS},
					 {(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)}};

	return timerfd_settime(courtesy->timer, TFD_TIMER_ABSTIME, &timer, NULL) == 0;
}

/* A change of policy alone would let the thread run out its slice. */
void courtesy_begin(struct courtesy *courtesy, uint64_t until)
{
	if (courtesy && arm(courtesy, until) && set_policy(0, SCHED_IDLE))
		sched_yield();
}

void courtesy_end(struct courtesy *courtesy)
{
	if (courtesy && set_policy(0, SCHED_OTHER))
		timerfd_settime(courtesy->timer, 0, &(struct itimerspec){0}, NULL);
}

void courtesy_free(struct courtesy *courtesy)
{
	if (!courtesy)
		return;
	courtesy->ending = true;
	arm(courtesy, 1);
	pthread_join(courtesy->guard, NULL);
	cleanup_close(&courtesy->timer);
	free(courtesy);
}
