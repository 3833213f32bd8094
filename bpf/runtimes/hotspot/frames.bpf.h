/* Copies what the collector needs of HotSpot's state at the moment of a snapshot. */
#pragma once

#include "bpf/runtimes/runtime.bpf.h"

static __always_inline void hotspot_copy_words(struct runtime_words *words, struct runtime_settings *given)
{
}
