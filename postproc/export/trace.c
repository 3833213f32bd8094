/* --format trace: entries, their turns on threads, waits, macros, functions and samples on a timeline. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/links.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"
#include "postproc/analyses/tally.h"
#include "postproc/export/trace_writer.h"
#include "postproc/render/format.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>
#include <sys/param.h>

enum trace_pass {
	PASS_SURVEY, /* an entry's end follows its steps, and a waker's records may follow the wait that it ended */
	PASS_JOIN,   /* the links need it, if there are calls */
	PASS_WRITE,
};

struct trace {
	struct trace_writer writer;
	enum trace_pass pass;
	bool has_calls;
	struct map caught; /* by run and entry; a tally's count is 1 if it is selected */
	struct map owners; /* struct thread_owner, by run and tid */
};

struct thread_owner {
	struct tally tally;
	const struct context *context;
};

static void open_trace(void *state, const struct document *document)
{
	struct trace_writer *writer = &((struct trace *)state)->writer;

	*writer = (struct trace_writer){.out = document->out, .scope = document->scope};
	trace_begin(writer);
}

static const char *entry_name(const struct event *event)
{
	const struct cohort *cohort = event->context->cohort;

	return cohort->action ?: cohort->program ?: "[unknown]";
}

static void describe_entry(struct trace_writer *writer, const struct event *event, uint64_t entry, uint64_t flags)
{
	trace_argument(writer, "entry", cell_id(entry));
	trace_argument(writer, "kind", cell_text(entry_kind_name(event->context->cohort->kind)));
	trace_argument(writer, "owner", cell_text(event->context->cohort->owner));
	trace_argument(writer, "peer", cell_text(event->context->peer));
	trace_argument(writer, "marks", cell_text(MARKS(flags)));
}

static void describe_site(struct trace_writer *writer, const struct frame *site)
{
	trace_argument(writer, "function", cell_text(site->real.function->name));
	trace_argument(writer, "file", cell_text(site->real.file));
	trace_argument(writer, "line", cell_nonzero_id(site->real.line));
}

static void write_entry(struct trace_writer *writer, const struct event *event)
{
	const struct record_entry *entry = &event->record->entry;
	const char *name = entry_name(event);
	struct span span = trace_new_span(writer, event, "entry");
	const struct link *parent = links_parent(writer->scope->links, event);
	AUTO_FREE char *trace_id = entry->trace_high || entry->trace_low
					   ? xasprintf("%016" PRIx64 "%016" PRIx64, entry->trace_high, entry->trace_low)
					   : NULL;

	trace_span_edge(writer, &span, 'b', name, event->time);
	describe_entry(writer, event, entry->entry, entry->flags);
	trace_argument(writer, "status", cell_text(event_text(event, entry->status)));
	trace_argument(writer, "failed", entry->flags & ENTRY_FAILED ? cell_flag(true) : cell_null());
	trace_argument(writer, "statement", cell_text(event_text(event, entry->statement)));
	trace_argument(writer, "trace_id", cell_text(trace_id));
	trace_argument(writer, "parent", cell_nonzero_id(parent ? parent->entry : 0));
	trace_argument(writer, "stands_for", entry_weight(entry) > 1 ? cell_count(entry->weight) : cell_null());
	for (unsigned metric = 0; metric < METRIC_COUNT; metric++)
		if (metric_value(metric, entry))
			trace_argument(writer, metrics[metric].name, cell_count(metric_value(metric, entry)));
	if (entry->queued_ns && entry->queued_ns <= entry->elapsed_ns) {
		trace_span_edge(writer, &span, 'b', "queued", event->time);
		trace_span_edge(writer, &span, 'e', "queued", event->time + entry->queued_ns);
	}
	trace_span_edge(writer, &span, 'e', name, event->time + entry->elapsed_ns);

	for (size_t i = 0; i + 3 <= entry->turns.count; i += 3) {
		const uint64_t *turn = &entry->turns.items[i];

		trace_slice(writer, trace_track(writer, event, turn[0], "entries"), "turn", name, event->time + turn[1],
			    turn[2]);
		trace_argument(writer, "entry", cell_id(entry->entry));
	}
}

static void write_wait(struct trace_writer *writer, const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	const char *name = event->macro ?: event_text(event, wait->reason);
	struct span span = wait->aside ? trace_new_span(writer, event, "aside") : (struct span){0};

	/* Waits that hold no thread overlap, so they cannot share its track. */
	if (wait->aside)
		trace_span_edge(writer, &span, 'b', name, event->time);
	else
		trace_slice(writer, trace_track(writer, event, wait->tid, "waits"), "wait", name, event->time,
			    wait->elapsed_ns);
	describe_site(writer, event->stack->call_site);
	trace_argument(writer, "reason", cell_text(event_text(event, wait->reason)));
	trace_argument(writer, "path", cell_text(event_text(event, wait->file)));
	trace_argument(writer, "waker_entry", cell_nonzero_id(wait->waker_entry));
	trace_argument(writer, "waker_program", cell_text(event_text(event, wait->waker_program)));
	trace_argument(writer, "entry", cell_nonzero_id(wait->entry));
	trace_argument(writer, "blocked_ns", cell_ns(wait->blocked_ns));
	trace_argument(writer, "shared", wait->shared ? cell_flag(true) : cell_null());
	trace_argument(writer, "stands_for", wait->weight > 1 ? cell_count(wait->weight) : cell_null());
	if (wait->aside)
		trace_span_edge(writer, &span, 'e', name, event->time + wait->elapsed_ns);
}

static struct track *links_track(struct trace_writer *writer, const struct run *run, const struct context *context,
				 uint64_t tid)
{
	return trace_track(writer, &(struct event){.run = run, .context = context}, tid, "links");
}

static void write_wake_up(struct trace *trace, const struct event *event)
{
	const struct record_wait *wait = &event->record->wait;
	const struct thread_owner *waker = tally_find(&trace->owners, KEY(event->run, KEY_NUMBER(wait->waker_tid)));

	if (wait->waker != WAKER_THREAD || !waker || !wait->entry)
		return;

	const struct track *from = links_track(&trace->writer, event->run, waker->context, wait->waker_tid);
	const struct track *to = links_track(&trace->writer, event->run, event->context, wait->tid);
	trace_flow(&trace->writer, "woke", from, event->time + wait->blocked_ns, to, event->time + wait->elapsed_ns);
}

static void write_call(struct trace_writer *writer, const struct event *event)
{
	const struct record_call *call = &event->record->call;
	const struct link *link = links_of_call(writer->scope->links, event);
	const struct callee *callee = link && link->callee.run ? &link->callee : NULL;
	AUTO_FREE char *name = xasprintf("call to %s", event_text(event, call->address) ?: "[unknown]");
	struct span span = trace_new_span(writer, event, "call");

	trace_span_edge(writer, &span, 'b', name, event->time);
	trace_argument(writer, "entry", cell_nonzero_id(call->entry));
	trace_argument(writer, "callee_entry", cell_nonzero_id(callee ? callee->entry : 0));
	trace_argument(writer, "inferred", call->inferred ? cell_flag(true) : cell_null());
	trace_span_edge(writer, &span, 'e', name, event->time + call->elapsed_ns);
	if (!callee)
		return;

	const struct track *from = links_track(writer, event->run, event->context, call->tid);
	const struct track *to = links_track(writer, callee->run, callee->context, callee->tid);
	trace_flow(writer, "called", from, event->time, to, callee->time);
}

static void write_delay(struct trace_writer *writer, const struct event *event)
{
	const struct record_delay *delay = &event->record->delay;

	trace_slice(writer, trace_track(writer, event, delay->tid, "ready"), "ready",
		    delay->throttled ? "throttled" : "waiting for a CPU", event->time, delay->elapsed_ns);
	trace_argument(writer, "entry", cell_nonzero_id(delay->entry));
	trace_argument(writer, "holder_entry", cell_nonzero_id(delay->holder_entry));
	trace_argument(writer, "holder_program", cell_text(event_text(event, delay->holder_program)));
	trace_argument(writer, "held_ns", cell_ns(delay->held_ns));
}

static void write_sample(struct trace_writer *writer, const struct event *event)
{
	const struct record_sample *sample = &event->record->sample;

	trace_point(writer, trace_track(writer, event, sample->tid, "samples"), 'i', "sample",
		    event->stack->frame->real.function->name, event->time);
	trace_argument(writer, "call_site", cell_text(event->stack->call_site->real.function->name));
	trace_argument(writer, "entry", cell_nonzero_id(sample->entry));
}

static void write_loss(struct trace_writer *writer, const struct event *event)
{
	const struct record_loss *loss = &event->record->loss;

	trace_announce(writer, "records lost", event->time);
	trace_argument(writer, "analysis", cell_text(loss->analysis));
	trace_argument(writer, "cause", cell_text(loss->cause));
	trace_argument(writer, "count", cell_count(loss->count));
}

/* Ends the open calls at `nest` and deeper, which the thread has left with no return: for another fiber, say. */
static void cut_calls(struct trace_writer *writer, struct track *track, uint64_t nest)
{
	while (track->open.count && track->open.items[track->open.count - 1].nest >= nest) {
		trace_point(writer, track, 'E', "function", track->open.items[--track->open.count].function->name,
			    track->reached);
		trace_argument(writer, "return", cell_text("not seen here"));
	}
}

static void write_back(struct trace_writer *writer, struct track *track, const struct event *event, uint64_t time)
{
	const struct record_step *step = &event->record->step;
	const struct function *function = macro_site(event)->real.function;

	cut_calls(writer, track, step->nest + 1);

	const struct open_call *call = track->open.count ? &track->open.items[track->open.count - 1] : NULL;
	if (call && call->nest == step->nest) {
		trace_point(writer, track, 'E', "function", call->function->name, time);
		track->open.count--;
	} else {
		trace_point(writer, track, 'i', "function", function->name, time);
		trace_argument(writer, "call", cell_text("not seen here"));
		trace_argument(writer, "elapsed_ns", cell_ns(step->elapsed_ns));
	}
}

static void write_step(struct trace_writer *writer, const struct event *event)
{
	const struct record_step *step = &event->record->step;
	struct track *track = trace_track(writer, event, step->tid, "calls");
	uint64_t time = MAX(event->time, track->reached), end = time;
	bool is_call = is_enter_or_back(event->macro), is_back = is_call && strcmp(event->macro, "back") == 0;

	if (track->entry != step->entry || !is_back)
		cut_calls(writer, track, track->entry == step->entry ? step->nest : 0);
	if (is_back) {
		write_back(writer, track, event, time);
	} else if (is_call) {
		const struct function *function = macro_site(event)->real.function;

		*vec_add(&track->open) = (struct open_call){function, step->nest};
		trace_point(writer, track, 'B', "function", function->name, time);
	} else {
		if (step->elapsed_ns == TAPE_UNKNOWN) {
			trace_point(writer, track, 'i', "macro", event->macro, time);
		} else {
			end = MAX(time, event->time + step->elapsed_ns);
			trace_slice(writer, track, "macro", event->macro, time, end - time);
		}
		describe_site(writer, macro_site(event));
	}
	trace_argument(writer, "entry", cell_id(step->entry));
	trace_argument(writer, "parameters", cell_text(*step->parameters ? step->parameters : NULL));
	trace_argument(writer, "result", step->returned ? cell_signed(step->result) : cell_null());
	trace_argument(writer, "error", cell_text(event_text(event, step->error)));
	track->entry = step->entry;
	track->reached = end;
}

static void write_caught(struct trace_writer *writer, const struct event *event)
{
	const struct record_caught *caught = &event->record->caught;
	AUTO_FREE char *name = xasprintf("%s (traced)", entry_name(event));
	struct span span = trace_new_span(writer, event, "traced");

	trace_span_edge(writer, &span, 'b', name, event->time);
	describe_entry(writer, event, caught->entry, caught->flags);
	trace_argument(writer, "cpu_ns", cell_ns(caught->cpu_ns));
	trace_argument(writer, "lost_steps", caught->lost ? cell_count(caught->lost) : cell_null());
	trace_span_edge(writer, &span, 'e', name, event->time + caught->elapsed_ns);
}

/* A step goes with its entry. One with no end was a candidate that the collector dropped, unless the tape stops. */
static bool wants_step(const struct trace *trace, const struct event *event)
{
	const struct tally *caught = tally_find(&trace->caught, KEY(event->run, KEY_NUMBER(event->record->step.entry)));

	return caught ? caught->count
		      : event->selected && replay_stops_short(trace->writer.scope->replay, event->volume);
}

static void note_thread(struct trace *trace, const struct event *event, uint64_t tid)
{
	struct thread_owner *owner = tally_get(&trace->owners, KEY(event->run, KEY_NUMBER(tid)), sizeof *owner);

	owner->context = event->context;
}

static void survey(struct trace *trace, const struct event *event)
{
	const struct record *record = event->record;

	trace->has_calls |= record->type == RECORD_CALL;
	if (record->type == RECORD_CAUGHT)
		tally_add(&trace->caught, KEY(event->run, KEY_NUMBER(record->caught.entry)), sizeof(struct tally),
			  (struct tally){.count = event->selected});
	else if (record->type == RECORD_ENTRY)
		note_thread(trace, event, record->entry.tid);
	else if (record->type == RECORD_WAIT)
		note_thread(trace, event, record->wait.tid);
}

static void take_event(void *state, const struct event *event)
{
	static void (*const writers[])(struct trace_writer *, const struct event *) = {
		[RECORD_ENTRY] = write_entry, [RECORD_WAIT] = write_wait,   [RECORD_SAMPLE] = write_sample,
		[RECORD_LOSS] = write_loss,   [RECORD_STEP] = write_step,   [RECORD_CAUGHT] = write_caught,
		[RECORD_CALL] = write_call,   [RECORD_DELAY] = write_delay,
	};
	struct trace *trace = state;
	enum record_type type = event->record->type;

	if (trace->pass == PASS_SURVEY)
		survey(trace, event);
	if (trace->pass != PASS_WRITE || !(type == RECORD_STEP ? wants_step(trace, event) : event->selected))
		return;
	writers[type](&trace->writer, event);
	if (type == RECORD_WAIT)
		write_wake_up(trace, event);
}

static bool end_pass(void *state)
{
	struct trace *trace = state;
	bool written = trace->pass == PASS_WRITE;

	trace->pass = trace->pass == PASS_SURVEY && trace->has_calls ? PASS_JOIN : PASS_WRITE;
	return !written;
}

static void announce_fault(void *state, const char *text)
{
	struct trace_writer *writer = state;

	trace_announce(writer, text, writer->scope->origin);
}

static int finish_trace(void *state, __attribute__((unused)) struct error *err)
{
	struct trace_writer *writer = &((struct trace *)state)->writer;

	map_for_each (struct track, track, &writer->tracks)
		cut_calls(writer, track, 0);
	replay_describe_faults(writer->scope->replay, announce_fault, writer);
	trace_end(writer);
	return 0;
}

static void close_trace(void *state)
{
	struct trace *trace = state;

	trace_clear(&trace->writer);
	map_clear(&trace->caught);
	map_clear(&trace->owners);
}

const struct format trace_format = {
	.name = "trace",
	.collected_by = "ea,ei,rc",
	.state_size = sizeof(struct trace),
	.open = open_trace,
	.listener =
		{
			.records = RECORD_BIT(RECORD_ENTRY) | RECORD_BIT(RECORD_WAIT) | RECORD_BIT(RECORD_SAMPLE) |
				   RECORD_BIT(RECORD_LOSS) | RECORD_BIT(RECORD_STEP) | RECORD_BIT(RECORD_CAUGHT) |
				   RECORD_BIT(RECORD_CALL) | RECORD_BIT(RECORD_DELAY),
			.unselected = true,
			.needs_links = true,
			.event = take_event,
			.end_pass = end_pass,
		},
	.finish = finish_trace,
	.close = close_trace,
};
