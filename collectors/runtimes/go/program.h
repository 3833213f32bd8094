/* What a Go program's file says of its runtime. Nothing here goes by the version, so a new one needs no table. */
#pragma once

#include "bpf/abi/go.h"
#include "collectors/runtimes/go/code.h"

struct go_program {
	char version[32];	     /* "go1.22.3"; "go" if it is unknown */
	bool is_known;		     /* else `settings` and `slot` are not valid */
	struct go_settings settings; /* but for `running`, and with the file's own addresses */
	struct go_thread_slot slot;
	uint64_t goroutines_at;		/* of the slice that lists them all; 0 if unknown */
	VEC(struct go_range) collector; /* the functions that collect garbage */
};

/* NULL if `image` is not Go's. */
struct go_program *go_program_read(struct image *image);

void go_program_free(struct go_program *program);
