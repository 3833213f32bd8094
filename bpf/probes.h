/* What the uprobes' kernel side shares with the collector and keeps in the common state. */
#pragma once

#include "bpf/events.h"

struct probes_thread {
	__u64 unused;
};
