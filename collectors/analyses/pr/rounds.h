/* All the address spaces that PR watches, and when each is looked at. */
#pragma once

#include "collectors/analyses/pr/space.h"

/* Zero it, and fill in `shared`, which stays the caller's to clear. */
struct pr_rounds {
	struct pr_shared shared;
	struct map spaces;	  /* by serial */
	struct map new_processes; /* processes that have no space yet, by serial */
	uint64_t next_quick, next_deep, next_turn;
	bool closing; /* set by the caller: the next tick is the last */
};

/* The walker's handler; `receiver` is the rounds. */
void pr_rounds_take_event(void *receiver, const struct pr_event *event);

void pr_rounds_note_process(struct pr_rounds *rounds, const struct process *process);

/* Once the walker is attached: finds what there is to watch in the processes noted so far. */
void pr_rounds_adopt_running(struct pr_rounds *rounds);

/* Clears their Accessed bits. The tape may be written from here on. */
void pr_rounds_begin(struct pr_rounds *rounds);

/* Follows processes that come and go, and makes a quick pass or turns the watchpoints if that is due. */
void pr_rounds_poll(struct pr_rounds *rounds, uint64_t now);

/* Makes a deep pass if that is due, and writes what has changed. */
void pr_rounds_tick(struct pr_rounds *rounds, uint64_t now);

void pr_rounds_clear(struct pr_rounds *rounds);
