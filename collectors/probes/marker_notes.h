/* Finds the probes that txprof.h leaves in a file. */
#pragma once

#include "bpf/abi/probe_site.h"
#include "formats/elf/image.h"

struct marker_note {
	uint64_t offset, semaphore_offset; /* in the file; the semaphore's is 0 if there is none */
	enum marker_call call;
};

struct marker_notes {
	VEC(struct marker_note) found;
	size_t refused; /* notes that name txprof, but are not as txprof.h makes them */
};

/* The caller frees `found.items`. */
struct marker_notes marker_notes_read(struct image *image);
