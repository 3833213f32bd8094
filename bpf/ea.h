/* What EA's kernel side shares with the collector and keeps in the common state. */
#pragma once

#include "bpf/events.h"

struct ea_thread {
	__u64 unused;
};

struct ea_process {
	__u32 unused;
};

struct ea_entry {
	__u32 unused;
};
