/* Joins steps to their entries' ends, across volumes. */
#include "postproc/analyses/ea_gather.h"

#include "postproc/analyses/tally.h"
#include "postproc/replay/replay.h"

/* The collector gives up on an entry that turns out not to meet its selection, and writes no end for it. */
#define MOST_OPEN_ENTRIES 4096

void ea_gather_open(void *state, const struct scope *scope)
{
	((struct traces *)state)->scope = scope;
}

static void forget(struct map *map, struct trace *trace)
{
	free(trace->uses.items);
	map_remove(map, trace);
}

static struct trace *open_trace(struct traces *traces, const struct event *event, uint64_t entry)
{
	bool added;
	struct trace *trace = map_get(&traces->open, &(struct trace_key){event->run, entry}, sizeof(struct trace_key),
				      sizeof *trace, &added);

	if (added)
		*trace = (struct trace){
			.run = event->run,
			.first_volume = event->volume,
			.entry = entry,
			.time = event->time,
			.elapsed_ns = TAPE_UNKNOWN,
			.cpu_ns = TAPE_UNKNOWN,
		};
	/* The action may be known only from a later record on. */
	trace->context = event->context;
	trace->selected = event->selected;
	if (map_count(&traces->open) > MOST_OPEN_ENTRIES)
		forget(&traces->open, map_first(&traces->open));
	return trace;
}

static int by_count(const void *a, const void *b)
{
	const struct macro_use *x = a, *y = b;

	return COMPARE(y->count, x->count) ?: compare_text(x->macro, y->macro);
}

static void end_trace(struct traces *traces, struct trace *trace)
{
	bool added = false;
	struct trace *kept = trace->selected ? map_get(&traces->caught, map_key(trace), sizeof(struct trace_key),
						       sizeof *kept, &added)
					     : NULL;

	if (added) {
		sort_items(trace->uses.items, trace->uses.count, sizeof *trace->uses.items, by_count);
		*kept = *trace;
		trace->uses.items = NULL;
	}
	forget(&traces->open, trace);
}

/* Where the tape stops short, the entry that it was tracing is an entry too. */
static void leave_volume(struct traces *traces)
{
	struct trace *trace = map_find(&traces->open, &traces->last_stepped, sizeof traces->last_stepped);

	if (trace && replay_stops_short(traces->scope->replay, traces->volume)) {
		trace->flags |= ENTRY_UNFINISHED;
		end_trace(traces, trace);
	}
}

static void take_step(struct traces *traces, const struct event *event)
{
	const struct record_step *step = &event->record->step;
	struct trace *trace = open_trace(traces, event, step->entry);
	struct macro_use *use = NULL;

	vec_for_each (known, &trace->uses) {
		if (known->macro == event->macro) {
			use = known;
			break;
		}
	}
	use = use ? use : vec_add(&trace->uses);
	use->macro = event->macro;
	use->count++;
	use->errors += step->error != 0;
	use->elapsed_ns += step->elapsed_ns == TAPE_UNKNOWN ? 0 : step->elapsed_ns;
	trace->steps++;
	traces->last_stepped = (struct trace_key){event->run, step->entry};
}

static void take_end(struct traces *traces, const struct event *event)
{
	const struct record_caught *caught = &event->record->caught;
	struct trace *trace = open_trace(traces, event, caught->entry);

	trace->time = event->time;
	trace->flags = caught->flags | (caught->lost ? ENTRY_LOSSY : 0);
	trace->elapsed_ns = caught->elapsed_ns;
	trace->cpu_ns = caught->cpu_ns;
	trace->lost = caught->lost;
	end_trace(traces, trace);
}

void ea_gather_take(void *state, const struct event *event)
{
	struct traces *traces = state;

	if (calibration_take(&traces->calibration, event))
		return;
	if (event->volume != traces->volume)
		leave_volume(traces);
	traces->volume = event->volume;
	if (event->record->type == RECORD_STEP)
		take_step(traces, event);
	else
		take_end(traces, event);
}

bool ea_gather_end_pass(void *state)
{
	struct traces *traces = state;

	leave_volume(traces);
	map_for_each (struct trace, trace, &traces->caught) {
		const struct volume *volume = trace->first_volume;

		if (trace->time < volume->begin && replay_starts_late(traces->scope->replay, volume))
			trace->flags |= ENTRY_PARTIAL;
	}
	return false;
}

void ea_gather_close(void *state)
{
	struct traces *traces = state;

	map_for_each (struct trace, trace, &traces->open)
		forget(&traces->open, trace);
	map_for_each (struct trace, trace, &traces->caught)
		forget(&traces->caught, trace);
}
