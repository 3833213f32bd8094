/*
 * Names the line at which a request's asyncio task awaited. While a loop has requests under way, its process is
 * searched after each pass over the ring. A task's sightings become waits when it replies. uvloop sends replies outside
 * their tasks: there a wait is given the place that one task took as it began, and has left by the next search.
 */
#pragma once

#include "collectors/requests/pending.h"

/* The thread runs tasks, so its process is to be searched until it is forgotten. */
void awaits_watch(struct assembly *assembly, struct thread *thread);
void awaits_forget(struct assembly *assembly, struct thread *thread);

void awaits_search(struct assembly *assembly, uint64_t now);

/* Gives the request a wait for each place at which the thread's `task` was sighted between those times, if any. */
bool awaits_report(struct assembly *assembly, const struct thread *thread, uint64_t task, struct work *request,
		   uint64_t from, uint64_t to);

/* A loop that has only one request sleeps for that one's sake. Holds such a wait until its place is known. */
void awaits_hold(struct assembly *assembly, struct thread *thread, const struct wait_event *wait, struct work *request,
		 const struct circumstances *circumstances);

/* The thread's present task is `request`'s or, if it runs none, it is about to send part of that one's reply. */
void awaits_answer(struct assembly *assembly, struct thread *thread, struct work *request);

/* The request's last time aside ended with a timer. Returns whether a wait that is held will say so. */
bool awaits_take_timer(const struct thread *thread, const struct work *request);
