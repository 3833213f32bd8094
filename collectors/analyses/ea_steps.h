/* One step of a trace: finds its call site and nest level, keeps a copy of it, and writes it. */
#pragma once

#include "collectors/collection/analysis.h"
#include "collectors/macros/parameters.h"
#include "collectors/probes/nesting.h"

struct step_writer {
	struct collection *collection;
	struct parameters *parameters;
	struct line line;
};

struct step {
	const struct step_event *first; /* a macro's call, or a function's event */
	const struct step_event *last;	/* a macro's return; NULL if it had not come when the run ended */
	uint64_t address;		/* of the instruction */
	uint64_t elapsed_ns;
	uint64_t era; /* of `stack` */
	uint32_t stack;
	unsigned nest;
};

/*
 * Unwinds the step that `first` and `last` make up, and hands it to `take`, after a step for each traced function that
 * it shows to have been left with no return. A step is valid only during that call.
 */
void step_place(struct step_writer *writer, struct nesting *nesting, const struct step_event *first,
		const struct step_event *last, void (*take)(void *context, const struct step *step), void *context);

/*
 * Returns a copy in one allocation, of `*size` bytes. Without its snapshot it is far smaller, but knows only its
 * innermost frame if the volume changes before it is written.
 */
struct step *step_copy(const struct step *step, bool with_snapshot, size_t *size);

/* A whole copy, which the caller frees. */
struct step_event *step_event_copy(const struct step_event *event);

void step_write(struct step_writer *writer, const struct step *step, uint64_t entry, uint32_t context);
