/*
 * The hooks that EI, EA, MA and RC share, as one object: a system call then costs one look-up of its thread, however
 * many analyses run. The collector loads only the programs that a run needs.
 */
#include "bpf/analyses/ea/steps.bpf.h"
#include "bpf/analyses/ei.bpf.h"
#include "bpf/analyses/ma.bpf.h"
#include "bpf/analyses/rc.bpf.h"
#include "bpf/sources/life.bpf.h"
#include "bpf/sources/probes/probes.bpf.h"
#include "bpf/sources/returns_only.bpf.h"
#include "bpf/sources/scheduler.bpf.h"
#include "bpf/sources/sockets.bpf.h"
#include "bpf/sources/sweep.bpf.h"
#include "bpf/sources/system_calls.bpf.h"
#include "bpf/sources/transfers/arrival.bpf.h"
#include "bpf/sources/waits.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
