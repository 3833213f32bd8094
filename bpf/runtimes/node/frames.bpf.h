/* Copies what the collector needs of Node's state at the moment of a snapshot. */
#pragma once

#include "bpf/runtimes/runtime.bpf.h"

static __always_inline void node_copy_words(struct runtime_words *words, struct runtime_settings *given)
{
}
