/* The one table of the kernel side's programs: when each is needed, and how it is attached. */
#pragma once

#include "bpf/abi/probes.h"
#include "bpf/abi/settings.h"

#include <bpf/libbpf.h>
#include <stdbool.h>

enum attachment {
	ATTACH_ALWAYS,
	ATTACH_IF_KNOWN,    /* older kernels lack its tracepoint, and the run does without it */
	ATTACH_TO_MACROS,   /* it runs in every system call, and so is detached in a rest */
	ATTACH_FOR_UNIX,    /* once the kernel side has met a Unix socket; as ATTACH_IF_KNOWN */
	ATTACH_FOR_URING,   /* likewise, once it has met io_uring */
	ATTACH_FOR_SOCKETS, /* always with settings.socket_source; else as ATTACH_FOR_URING */
	ATTACH_BY_ITS_USER, /* or run by the collector */
};

struct program_choice {
	const char *name;
	enum attachment attachment;
	struct bpf_program *program;
	struct bpf_link *link;
};

#define MOST_PROGRAMS 40

/* The programs that a run has. One with no name ends them. */
struct program_choices {
	struct program_choice items[MOST_PROGRAMS];
};

/* Completes the settings, turns on the programs that they call for and no others, and sizes their maps. */
void choose_programs(struct bpf_object *object, struct settings *settings, const struct probes_settings *probes,
		     struct program_choices *chosen);

/* Whether this kernel's hooks on sockets and the scheduler can do without those on system calls. */
bool kernel_has_socket_source(void);
