/* The uprobes: markers, functions and TLS. */
#pragma once

#include "bpf/current.bpf.h"
#include "bpf/request.bpf.h"

/* A thread begins an image, at its birth (`parent` made it), at its exec or at the census (`parent` is NULL). */
static __always_inline void probes_thread_begins(struct thread *thread, struct thread *parent)
{
}

/* The current thread, which is selected, enters `thread->call`. */
static __always_inline void probes_macro_enters(struct thread *thread)
{
}

/* It has returned from `thread->call`. */
static __always_inline void probes_macro_returns(struct thread *thread, long result)
{
}
