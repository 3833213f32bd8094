/* What any BPF program of the collector's needs: the CPUs, an iterator's run, its misses, and the words for a failure.
 */
#pragma once

#include "formats/base/error.h"

#include <bpf/libbpf.h>

void programs_quieten_libbpf(void);

/* Turns a failure to load or attach BPF programs into an error that says what to do. `result` is a negative errno. */
int explain_bpf_failure(struct error *err, int result, const char *what);

/* How many CPUs the machine can have, or a negative errno. */
int count_possible_cpus(struct error *err);

/* Run an iterator once over all that it visits. They return 0 or a negative errno. */
int link_iterate(const struct bpf_link *link);
int program_iterate(struct bpf_program *program);

/* Runs a program once, with `context`, which may be NULL. Returns what the program does, or a negative errno. */
int program_run(const struct bpf_program *program, void *context, size_t size);

/* The kernel's id for a program; 0 if it is not loaded. */
uint32_t program_id(const struct bpf_program *program);

/* How often the kernel did not run a program because it was already running on that CPU. */
uint64_t program_times_skipped(const struct bpf_program *program);
