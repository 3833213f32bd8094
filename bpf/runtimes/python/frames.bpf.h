/* Copies what the collector needs of CPython's state at the moment of a snapshot. */
#pragma once

#include "bpf/runtimes/runtime.bpf.h"

static __always_inline void python_copy_words(struct runtime_words *words, struct runtime_settings *given)
{
}
