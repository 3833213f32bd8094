/*
 * Writes the trace-event JSON that Perfetto reads, an event a line. Viewers want the slices of a track nested, so a
 * thread has a track for each kind of slice.
 */
#pragma once

#include "formats/base/map.h"
#include "postproc/analyses/analysis.h"

/* Zeroed, but for `out` and `scope`. Times given to it are as in struct event. */
struct trace_writer {
	FILE *out;
	const struct scope *scope;
	uint64_t events, spans, flows;
	bool has_arguments; /* the last event */
	struct map processes, tracks, numbers;
	uint64_t made_up_numbers;
};

struct open_call {
	const struct function *function;
	uint64_t nest;
};

struct track {
	uint64_t pid, tid; /* as the trace numbers them */

	/* For the writer's user, on a track of calls. */
	uint64_t entry;
	uint64_t reached; /* the time of the latest event's end */
	VEC(struct open_call) open;
};

void trace_begin(struct trace_writer *writer);

/* The track of that kind for a thread of the event's process. `kind` is a literal, such as "waits". */
struct track *trace_track(struct trace_writer *writer, const struct event *event, uint64_t tid, const char *kind);

/* An event on a track. `phase` is 'B' or 'E' around a slice, or 'i' for an instant. */
void trace_point(struct trace_writer *writer, const struct track *track, char phase, const char *category,
		 const char *name, uint64_t time);

void trace_slice(struct trace_writer *writer, const struct track *track, const char *category, const char *name,
		 uint64_t time, uint64_t ns);

/* Slices of a process that may overlap others'. Those with one `span`, from trace_new_span, nest. */
struct span {
	uint64_t pid, id;
	const char *category;
};

struct span trace_new_span(struct trace_writer *writer, const struct event *event, const char *category);

/* `phase` is 'b' or 'e'. */
void trace_span_edge(struct trace_writer *writer, const struct span *span, char phase, const char *name, uint64_t time);

/* An arrow between two tracks, with a slice of no length at each end, since viewers tie arrows to slices. */
void trace_flow(struct trace_writer *writer, const char *name, const struct track *from, uint64_t begin,
		const struct track *to, uint64_t end);

/* An instant across all tracks. */
void trace_announce(struct trace_writer *writer, const char *name, uint64_t time);

/* Adds an argument to the last event, unless the cell is null. */
void trace_argument(struct trace_writer *writer, const char *name, struct cell value);

void trace_end(struct trace_writer *writer);
void trace_clear(struct trace_writer *writer);
