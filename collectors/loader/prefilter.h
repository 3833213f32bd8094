/*
 * Turns a selection into the kernel side's settings. The kernel decides pids, programs and cgroups alone. It lets
 * through any owner that it cannot rule out, and leaves actions, peers and contents to the collector.
 */
#pragma once

#include "bpf/abi/settings.h"
#include "formats/text/selection.h"

struct owner_verdict {
	uint32_t uid;
	uint8_t matches;
};

/* What goes in maps once they exist. */
struct prefilter {
	VEC(struct owner_verdict) owners;
};

int prefilter_build(struct prefilter *prefilter, const struct selection *selection, uint32_t command_pid,
		    struct settings *settings, struct controls *controls, struct error *err);

void prefilter_clear(struct prefilter *prefilter);
