/* Decides whether a thread's wait was its request's, or one for more work; and whom a thread that is woken works for.
 */
#pragma once

#include "collectors/requests/state.h"

void waits_take(struct assembly *assembly, const struct wait_event *wait);

void waits_take_delay(struct assembly *assembly, const struct delay_event *delay);

/* The request was set aside until a timer woke the thread at `woke`, and it then went on. */
void waits_note_timer(struct assembly *assembly, const struct thread *thread, struct work *request, uint64_t woke);

/* Spares the kernel side the copying of stacks at a place whose waits have never been `wanted`. */
void waits_advise_on_stacks(struct assembly *assembly, uint32_t place, bool wanted);
