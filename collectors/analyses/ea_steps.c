/* Turns the kernel side's step events into records. */
#include "collectors/analyses/ea_steps.h"

#include "collectors/macros/names.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST_ERRNO 4095

static size_t size_of(const struct step_event *event, bool with_snapshot)
{
	const struct snapshot *snapshot = event_snapshot(&event->event);

	if (snapshot)
		return event->event.snapshot_at +
		       (with_snapshot ? sizeof *snapshot + snapshot->stack_bytes + snapshot->second_bytes : 0);
	return sizeof *event + event->piece_bytes;
}

struct step_event *step_event_copy(const struct step_event *event)
{
	size_t size = size_of(event, true);

	return memcpy(xrealloc(NULL, 1, size), event, size);
}

struct step *step_copy(const struct step *step, bool with_snapshot, size_t *size)
{
	size_t first_size = size_of(step->first, with_snapshot),
	       last_size = step->last ? size_of(step->last, false) : 0;

	*size = sizeof *step + first_size + last_size;

	struct step *copy = xrealloc(NULL, 1, *size);
	struct step_event *first = memcpy(copy + 1, step->first, first_size);

	if (!with_snapshot)
		first->event.snapshot_at = 0;
	*copy = *step;
	copy->first = first;
	if (step->last)
		copy->last = memcpy((char *)first + first_size, step->last, last_size);
	return copy;
}

static bool traces_functions(const struct step_writer *writer)
{
	return writer->collection->options->functions.count;
}

static uint32_t find_stack(struct step_writer *writer, const struct step *step)
{
	const struct event *event = &step->first->event;

	if (!event_snapshot(event))
		return stacks_at(writer->collection->stacks, event->who.pid, event->time, step->address);
	return collection_unwind(writer->collection, event,
				 traces_functions(writer) ? UNWIND_WHOLE : UNWIND_TO_CALL_SITE);
}

static struct nested find_nest(struct step_writer *writer, struct nesting *nesting, const struct step *step)
{
	const struct step_event *first = step->first;
	const struct nesting_event event = {
		.kind = first->kind == STEP_CALL    ? NESTING_MACRO
			: first->kind == STEP_ENTER ? NESTING_ENTER
						    : NESTING_BACK,
		.time = first->event.time,
		.sp = event_snapshot(&first->event)->registers[SNAPSHOT_SP],
		.address = step->address,
		.shape = stacks_last_shape(writer->collection->stacks),
	};

	return nesting_step(nesting, &event);
}

void step_place(struct step_writer *writer, struct nesting *nesting, const struct step_event *first,
		const struct step_event *last, void (*take)(void *context, const struct step *step), void *context)
{
	const uint64_t era = tape_writer_era(writer->collection->tape);
	struct step step = {first, last, event_snapshot(&first->event)->registers[SNAPSHOT_IP], .era = era};
	struct nested nested = {.elapsed_ns = TAPE_UNKNOWN};

	step.stack = find_stack(writer, &step);
	if (traces_functions(writer))
		nested = find_nest(writer, nesting, &step);
	for (size_t i = 0; i < nested.abandoned_count; i++) {
		const struct step_event event = {.event = {.time = first->event.time, .who = first->event.who},
						 .kind = STEP_UNWOUND};
		struct step unwound = {&event,	     NULL, nested.abandoned[i].address,
				       TAPE_UNKNOWN, era,  .nest = nested.abandoned[i].nest};

		unwound.stack = find_stack(writer, &unwound);
		take(context, &unwound);
	}
	step.nest = nested.nest;
	step.elapsed_ns = last && last->began ? last->event.time - last->began : nested.elapsed_ns;
	take(context, &step);
}

static struct pieces pieces_of(const struct step_event *event)
{
	return event ? (struct pieces){event + 1, event->piece_bytes} : (struct pieces){0};
}

static uint32_t error_string(struct tape_writer *tape, int64_t result)
{
	char unnamed[sizeof "errno_-2147483648"];

	if (result >= 0 || result < -LARGEST_ERRNO)
		return 0;
	if (errno_name((int)-result))
		return tape_string(tape, errno_name((int)-result));
	snprintf(unnamed, sizeof unnamed, "errno_%d", (int)-result);
	return tape_string(tape, unnamed);
}

static void describe_macro(struct step_writer *writer, const struct step *step, struct record_step *record)
{
	struct tape_writer *tape = writer->collection->tape;
	const struct step_event *last = step->last;
	struct call call = {step->first->macro, .before = pieces_of(step->first), .after = pieces_of(last)};

	memcpy(call.values, step->first->values, sizeof call.values);
	if (last && last->began)
		record->time = last->began;
	if (last && last->kind == STEP_RETURN) {
		call.values[CALL_RESULT] = last->values[CALL_RESULT];
		record->returned = true;
		record->result = (int64_t)last->values[CALL_RESULT];
		record->error = error_string(tape, record->result);
	}
	record->macro = tape_string(tape, macro_name(call.macro));
	record->parameters = parameters_decode(writer->parameters, &call, &writer->line);
}

static void describe_function(struct tape_writer *tape, const struct step_event *event, struct record_step *record)
{
	record->macro = tape_string(tape, event->kind == STEP_ENTER ? "enter" : "back");
	record->parameters = event->kind == STEP_TAIL_CALL ? "tail call" : event->kind == STEP_UNWOUND ? "unwound" : "";
	record->returned = event->kind == STEP_BACK;
	record->result = record->returned ? (int64_t)event->values[CALL_RESULT] : 0;
}

void step_write(struct step_writer *writer, const struct step *step, uint64_t entry, uint32_t context)
{
	struct tape_writer *tape = writer->collection->tape;
	const uint64_t lost_before = (step->last ?: step->first)->lost_before;
	AUTO_FREE char *marked = NULL;
	struct record_step record = {
		.time = step->first->event.time,
		.context = context,
		.entry = entry,
		.tid = step->first->event.who.tid,
		.nest = step->nest,
		.stack = step->era == tape_writer_era(tape) ? step->stack : find_stack(writer, step),
		.elapsed_ns = step->elapsed_ns,
	};

	if (step->first->kind == STEP_CALL)
		describe_macro(writer, step, &record);
	else
		describe_function(tape, step->first, &record);
	if (lost_before) {
		marked = xasprintf("<after %" PRIu64 " lost> %s", lost_before, record.parameters);
		record.parameters = marked;
	}
	tape_write(tape, RECORD_STEP, &record);
}
