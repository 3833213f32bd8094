/* Looks for suspended asyncio tasks in a process's memory. No thread's stack shows where they await. */
#pragma once

#include "collectors/runtimes/frames.h"

#include <stdbool.h>

#define AWAIT_FRAMES 48

struct await_stack {
	uint32_t depth;
	uint16_t is_cut;
	uint16_t sleeps;				 /* in asyncio.sleep */
	const struct script_frame *frames[AWAIT_FRAMES]; /* innermost first */
};

/* `task` is as a task_event's `id`. */
typedef void task_visitor(void *context, uint64_t task, const struct await_stack *stack);

/*
 * Shows `visit` each task that waits for a future now. `state` is python_runtime's for the process. It returns false if
 * it has lately used its share of the time. The first search also finds what the kernel side needs to tell a task's
 * parent, and with no `visit` that is all that is done.
 */
bool python_search_tasks(void *state, task_visitor *visit, void *context);
