/* Tells what kind of thing a wait was for, which decides whether its waker is worth following. */
#pragma once

#include "postproc/replay/model.h"

enum wait_class {
	WAIT_OTHER,
	WAIT_SLEEP,
	WAIT_TIMER, /* an event loop's */
	WAIT_DISK,
	WAIT_MEMORY, /* a major fault, or reclaim */
	WAIT_LOCK,
	WAIT_GIL,
	WAIT_GARBAGE,
	WAIT_SAFEPOINT,
	WAIT_HELPER, /* for another thread that worked for the same entry */
	WAIT_AWAIT,  /* a task's, for anything but a timer */
};

/* `event` is a wait's. */
enum wait_class classify_wait(const struct event *event);

bool is_garbage_collection(const struct stack *stack);
bool is_waiting_for_gil(const struct stack *stack);
