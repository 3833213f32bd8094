/* Pairs calls with returns, holds the steps of candidates, and writes the entries that are wanted. */
#include "collectors/analyses/ea_traces.h"

#include "collectors/analyses/ea_spans.h"
#include "collectors/analyses/entry_times.h"
#include "formats/base/clock.h"

/* Past half of this, steps are held without their snapshots. */
#define MOST_HELD_BYTES (UINT64_C(48) << 20)
#define MANY_STEPS 256
/* When memory is short, a candidate that has been silent this long is taken for one whose end was lost. */
#define STALE_NS (60 * NS_PER_SECOND)

struct trace {
	struct traces *traces;
	uint64_t id;
	enum entry_kind kind;
	uint64_t first_time, latest_time;
	struct nesting nesting;
	VEC(struct step *) held;
	size_t held_bytes;
	uint64_t dropped; /* steps that there was no memory for */

	/* Once it is known to be wanted, its steps are written as they come. */
	struct step_event *witness; /* the event that showed it, from which its context is made again in a new era */
	struct label *label;	    /* with the witness; NULL for a process or a thread */
	uint64_t era;
	uint32_t context;
};

struct traces {
	struct step_writer *writer;
	struct collection *collection;
	struct map open;  /* struct trace, by id */
	struct map calls; /* struct pending: the macro that each thread is in, by struct caller */
	struct spans kept;
	size_t held_bytes;
	uint64_t limit, begun, ended; /* entries on the tape */
	uint64_t stale_before;	      /* entries older than this may have been forgotten */
	uint64_t overlapped, dropped; /* entries and steps, since the last tick */
};

struct caller {
	uint64_t serial, tid;
};

struct pending {
	struct step_event *call;
};

struct traces *traces_new(struct step_writer *writer, uint64_t limit)
{
	struct traces *traces = xcalloc(1, sizeof *traces);

	*traces = (struct traces){.writer = writer, .collection = writer->collection, .limit = limit};
	return traces;
}

/* The kernel side catches these one at a time. */
static bool is_life(enum entry_kind kind)
{
	return kind == ENTRY_PROCESS || kind == ENTRY_THREAD;
}

static struct trace *trace_of(struct traces *traces, const struct event *event, enum entry_kind kind)
{
	bool added;
	struct trace *trace = map_get(&traces->open, &event->entry, sizeof event->entry, sizeof *trace, &added);

	if (added)
		*trace = (struct trace){traces, event->entry, kind, .first_time = event->time};
	trace->latest_time = event->time;
	return trace;
}

static void release_held(struct trace *trace)
{
	vec_for_each (step, &trace->held)
		free(*step);
	free(trace->held.items);
	trace->held = (__typeof__(trace->held)){0};
	trace->traces->held_bytes -= trace->held_bytes;
	trace->held_bytes = 0;
}

static void forget(struct trace *trace)
{
	release_held(trace);
	nesting_clear(&trace->nesting);
	free(trace->witness);
	if (trace->label)
		label_clear(trace->label);
	free(trace->label);
	map_remove(&trace->traces->open, trace);
}

/* For an entry whose end will never come. One that is on the tape stays there as far as it got. */
static void give_up(struct trace *trace)
{
	trace->traces->ended += trace->witness != NULL;
	forget(trace);
}

static void hold(struct trace *trace, const struct step *step)
{
	struct traces *traces = trace->traces;
	size_t size;

	if (traces->held_bytes >= MOST_HELD_BYTES) {
		trace->dropped++;
		return;
	}
	*vec_add(&trace->held) = step_copy(step, traces->held_bytes < MOST_HELD_BYTES / 2, &size);
	trace->held_bytes += size;
	traces->held_bytes += size;
}

static uint32_t context_of_witness(const struct trace *trace)
{
	const struct claim claim = {.label = trace->label};

	return origins_of_event(trace->traces->collection->origins, &trace->witness->event, &claim).context;
}

static void take_step(void *context, const struct step *step)
{
	struct trace *trace = context;
	struct collection *collection = trace->traces->collection;

	if (!trace->witness) {
		hold(trace, step);
		return;
	}
	if (trace->era != tape_writer_era(collection->tape)) {
		trace->era = tape_writer_era(collection->tape);
		trace->context = context_of_witness(trace);
	}
	step_write(trace->traces->writer, step, trace->id, trace->context);
}

/* Whether entries of this kind must be kept from overlapping. */
static bool takes_turns(const struct traces *traces, enum entry_kind kind)
{
	return !is_life(kind) && !traces->collection->options->slower_than_ns;
}

static bool is_wanted(const struct traces *traces, const struct origin *origin, uint64_t elapsed_ns)
{
	return origin->selected && traces->begun < traces->limit &&
	       elapsed_ns >= traces->collection->options->slower_than_ns;
}

static void begin_writing(struct trace *trace, uint32_t context)
{
	trace->traces->begun++;
	trace->traces->dropped += trace->dropped;
	vec_for_each (step, &trace->held)
		step_write(trace->traces->writer, *step, trace->id, context);
	release_held(trace);
}

/* A fork may yet turn out to be no entry. */
static bool can_decide_early(const struct trace *trace, const struct step_event *event)
{
	bool many = trace->held.count + trace->dropped >= MANY_STEPS;

	return many || (is_life(trace->kind) && !event->only_forked);
}

static void decide_early(struct trace *trace, const struct step_event *event, const struct origin *origin)
{
	struct traces *traces = trace->traces;
	const uint64_t elapsed_ns = event->event.time > trace->first_time ? event->event.time - trace->first_time : 0;

	if (trace->witness || !can_decide_early(trace, event) || !is_wanted(traces, origin, elapsed_ns))
		return;
	if (takes_turns(traces, trace->kind) && !spans_claim(&traces->kept, trace->first_time, SPAN_OPEN))
		return;
	begin_writing(trace, origin->context);
	trace->witness = step_event_copy(event);
	trace->label = origin->claim->label ? label_copy(origin->claim->label) : NULL;
	trace->era = tape_writer_era(traces->collection->tape);
	trace->context = origin->context;
}

/* Puts `call`, which may be NULL, in place of the one that the event's thread was in. The caller frees that. */
static struct step_event *exchange_call(struct traces *traces, const struct event *event, struct step_event *call)
{
	const struct caller caller = {event->who.process, event->who.tid};
	struct pending *pending = map_get(&traces->calls, &caller, sizeof caller, sizeof *pending, NULL);
	struct step_event *previous = pending->call;

	if (call)
		pending->call = call;
	else
		map_remove(&traces->calls, pending);
	return previous;
}

void traces_step(struct traces *traces, const struct step_event *event, const struct origin *origin)
{
	if (event->kind == STEP_CALL) {
		/* If there was one, its return was lost, and the kernel side has counted that. */
		free(exchange_call(traces, &event->event, step_event_copy(event)));
		return;
	}
	const bool is_return = event->kind == STEP_RETURN || event->kind == STEP_NO_RETURN;
	AUTO_FREE struct step_event *call = is_return ? exchange_call(traces, &event->event, NULL) : NULL;

	if (!event->event.entry || (is_return && !call))
		return;
	struct trace *trace = trace_of(traces, &event->event, event->entry_kind);

	if (call && event->began && event->began < trace->first_time && !trace->witness)
		trace->first_time = event->began;
	decide_early(trace, event, origin);
	step_place(traces->writer, &trace->nesting, call ?: event, call ? event : NULL, take_step, trace);
}

/* Adds the macros that the entry's threads were in when the run ended. */
static void add_unfinished_calls(struct trace *trace)
{
	map_for_each (struct pending, pending, &trace->traces->calls)
		if (pending->call->event.entry == trace->id)
			step_place(trace->traces->writer, &trace->nesting, pending->call, NULL, take_step, trace);
}

/* Whether an entry that has ended, and is not yet on the tape, should be. */
static bool admit(struct traces *traces, const struct entry_event *entry, const struct origin *origin,
		  const struct record_entry *times)
{
	if (!is_wanted(traces, origin, times->elapsed_ns))
		return false;
	bool has_turn = is_life(entry->kind)
				? map_find(&traces->open, &entry->event.entry, sizeof entry->event.entry) != NULL
				: !takes_turns(traces, entry->kind) ||
					  spans_claim(&traces->kept, times->time, times->time + times->elapsed_ns);

	traces->overlapped += !has_turn;
	return has_turn;
}

static bool is_in_call(struct traces *traces, uint64_t id)
{
	map_for_each (struct pending, pending, &traces->calls)
		if (pending->call->event.entry == id)
			return true;
	return false;
}

void traces_end(struct traces *traces, const struct entry_event *entry, const struct origin *origin, uint64_t lost)
{
	const struct event *event = &entry->event;
	const bool unfinished = entry->flags & ENTRY_UNFINISHED;
	struct trace *trace = map_find(&traces->open, &event->entry, sizeof event->entry);
	struct record_entry times;

	entry_times(entry, &times);
	/* A process or thread may have been caught although none of its steps has been completed. */
	if (is_life(entry->kind) && (lost || (unfinished && is_in_call(traces, event->entry))))
		trace = trace_of(traces, event, entry->kind);
	if (!(trace && trace->witness) && !admit(traces, entry, origin, &times)) {
		if (trace)
			forget(trace);
		return;
	}
	trace = trace_of(traces, event, entry->kind);
	if (unfinished)
		add_unfinished_calls(trace);
	if (!trace->witness)
		begin_writing(trace, origin->context);
	else if (takes_turns(traces, entry->kind))
		spans_close(&traces->kept, entry->done);
	lost += trace->dropped;

	const struct record_caught caught = {
		.time = times.time,
		.context = origin->context ?: context_of_witness(trace),
		.entry = event->entry,
		.flags = entry->flags | (lost || event->time < traces->stale_before ? ENTRY_LOSSY : 0),
		.elapsed_ns = times.elapsed_ns,
		.cpu_ns = times.cpu_ns,
		.lost = lost,
	};
	tape_write(traces->collection->tape, RECORD_CAUGHT, &caught);
	traces->ended++;
	forget(trace);
}

void traces_image_ended(struct traces *traces, uint64_t serial)
{
	struct trace *trace = map_find(&traces->open, &serial, sizeof serial);

	if (trace)
		give_up(trace);
}

void traces_tick(struct traces *traces, uint64_t now)
{
	if (traces->held_bytes > MOST_HELD_BYTES / 2 && now > STALE_NS) {
		map_for_each (struct trace, trace, &traces->open) {
			if (!trace->witness && trace->latest_time < now - STALE_NS) {
				traces->stale_before = now - STALE_NS;
				forget(trace);
			}
		}
	}
	if (traces->overlapped)
		collection_note(traces->collection, "ea",
				"EA traces one entry at a time, and passed over others that matched.",
				traces->overlapped);
	collection_lose(traces->collection, "ea",
			"steps: too many were waiting for their entries to end (narrow the selection)",
			traces->dropped);
	traces->overlapped = traces->dropped = 0;
}

bool traces_have_enough(const struct traces *traces)
{
	return traces->ended >= traces->limit;
}

bool traces_have_any(const struct traces *traces)
{
	return traces->begun;
}

void traces_free(struct traces *traces)
{
	if (!traces)
		return;
	map_for_each (struct trace, trace, &traces->open)
		forget(trace);
	map_for_each (struct pending, pending, &traces->calls)
		free(pending->call);
	map_clear(&traces->calls);
	spans_clear(&traces->kept);
	free(traces);
}
