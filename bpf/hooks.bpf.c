/*
 * The hooks that EI, EA, MA and RC share, as one object: a system call then costs one look-up of its thread, however
 * many analyses run. The collector loads only the programs that a run needs.
 */
#include "bpf/analyses/ei.bpf.h"
#include "bpf/sources/sweep.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
