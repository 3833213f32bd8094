/* Measures what the kernel spends on reaching a function's probes, which no BPF program can see. */
#pragma once

#include "collectors/probes/uprobes.h"

/* The mean of an enter and a back, from probes on a function of the collector's own; 0 if they cannot be placed. */
uint64_t trap_cost_ns(struct uprobes *uprobes, int program);
