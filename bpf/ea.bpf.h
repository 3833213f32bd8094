/* EA: traces the macros of caught entries. */
#pragma once

#include "bpf/entry.bpf.h"

/* A selected thread begins an image: at its birth, its exec, the census, or on becoming selected. Not always current.
 */
static __always_inline void ea_thread_begins(struct thread *thread, struct process *process)
{
}

/* A thread leaves its image, which ends with it if it is the `last`. Not always current. Its entry events follow. */
static __always_inline void ea_thread_leaves(struct thread *thread, struct process *process, bool last)
{
}

/* The current thread enters `thread->call`. A read that is about to begin a request has no current entry yet. */
static __always_inline void ea_macro_enters(struct thread *thread)
{
}

/* `thread->call` is over: it returned `result` or, unless `returned`, the thread is ending in it. */
static __always_inline void ea_macro_ends(struct thread *thread, long result, bool returned)
{
}
