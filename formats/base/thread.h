/* Starts threads that leave every signal to the main one. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* Returns 0 or an errno, as pthread_create does. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return code;
}
