/* Adds slices to the entries that they belong to, and to their processes' ledgers. */
#pragma once

#include "collectors/requests/slices.h"

/* Charges a slice, with the events held in it, to `owner` or to the function or marker that the thread is in. */
void thread_charge(struct assembly *assembly, struct thread *thread, const struct slice *slice, struct owner owner);

/* Charges both parts to the present owner. */
void thread_charge_all(struct assembly *assembly, struct thread *thread, const struct slice_parts *parts);

/* Gives unclaimed work to a request, now and from now on, and moves its CPU time in the ledger of the thread's process.
 */
void thread_claim(struct assembly *assembly, struct thread *thread, struct work *request, struct work *unclaimed);
