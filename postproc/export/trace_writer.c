/* Spells trace events, and numbers and names their processes and tracks. */
#include "postproc/export/trace_writer.h"

#include "formats/base/clock.h"
#include "postproc/analyses/tally.h"
#include "postproc/render/data.h"
#include "postproc/replay/replay.h"

#include <inttypes.h>

#define FIRST_MADE_UP_NUMBER 10000000 /* above every pid that Linux gives out */

static void end_event(struct trace_writer *writer)
{
	if (writer->events)
		fputs_unlocked(writer->has_arguments ? "}}" : "}", writer->out);
	writer->has_arguments = false;
}

static void begin_event(struct trace_writer *writer, char phase, const char *category, const char *name, uint64_t pid,
			uint64_t tid)
{
	end_event(writer);
	fprintf(writer->out, "%s\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"name\":",
		writer->events++ ? "," : "", phase, category, pid, tid);
	write_json_text(writer->out, name ?: "[unknown]");
}

static void write_microseconds(const struct trace_writer *writer, const char *key, uint64_t ns)
{
	fprintf(writer->out, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / NS_PER_US, ns % NS_PER_US);
}

void trace_argument(struct trace_writer *writer, const char *name, struct cell value)
{
	if (value.type == CELL_NULL)
		return;
	fprintf(writer->out, "%s\"%s\":", writer->has_arguments ? "," : ",\"args\":{", name);
	write_json_cell(writer->out, value);
	writer->has_arguments = true;
}

/*
 * Viewers take a number for one thread of one process. Its first user keeps the real one; other tracks of that thread,
 * other hosts and programs after an exec get one that is made up. Their names have the real one.
 */
static uint64_t claim_number(struct trace_writer *writer, uint64_t real, uint64_t pid)
{
	bool added;
	uint64_t *owner = map_get(&writer->numbers, &real, sizeof real, sizeof *owner, &added);
	bool is_main_thread = !added && *owner == 0 && pid == real;

	if (real == 0 || real >= FIRST_MADE_UP_NUMBER || !(added || is_main_thread))
		return FIRST_MADE_UP_NUMBER + writer->made_up_numbers++;
	*owner = pid;
	return real;
}

static uint64_t process_number(struct trace_writer *writer, const struct event *event)
{
	const struct context *context = event->context;
	uint64_t *pid = map_get(&writer->processes, &KEY(event->run, KEY_NUMBER(context->serial)),
				sizeof(struct tally_key), sizeof *pid, NULL);

	if (*pid)
		return *pid;
	*pid = claim_number(writer, context->pid, 0);

	bool show_host = writer->scope->replay->runs.count > 1 && context->cohort->host;
	AUTO_FREE char *name = xasprintf("%s (pid %" PRIu32 "%s%s)", context->cohort->program ?: "[unknown]",
					 context->pid, show_host ? " on " : "", show_host ? context->cohort->host : "");
	begin_event(writer, 'M', "__metadata", "process_name", *pid, *pid);
	trace_argument(writer, "name", cell_text(name));
	return *pid;
}

struct track *trace_track(struct trace_writer *writer, const struct event *event, uint64_t tid, const char *kind)
{
	uint64_t pid = process_number(writer, event);
	struct track *track = map_get(&writer->tracks, &KEY(KEY_NUMBER(pid), KEY_NUMBER(tid), kind),
				      sizeof(struct tally_key), sizeof *track, NULL);

	if (track->pid)
		return track;
	track->pid = pid;
	track->tid = claim_number(writer, tid, pid);

	AUTO_FREE char *name = xasprintf("thread %" PRIu64 ": %s", tid, kind);
	begin_event(writer, 'M', "__metadata", "thread_name", pid, track->tid);
	trace_argument(writer, "name", cell_text(name));
	return track;
}

void trace_point(struct trace_writer *writer, const struct track *track, char phase, const char *category,
		 const char *name, uint64_t time)
{
	begin_event(writer, phase, category, name, track->pid, track->tid);
	write_microseconds(writer, "ts", scope_offset(writer->scope, time));
}

void trace_slice(struct trace_writer *writer, const struct track *track, const char *category, const char *name,
		 uint64_t time, uint64_t ns)
{
	trace_point(writer, track, 'X', category, name, time);
	write_microseconds(writer, "dur", scope_offset(writer->scope, time + ns) - scope_offset(writer->scope, time));
}

struct span trace_new_span(struct trace_writer *writer, const struct event *event, const char *category)
{
	return (struct span){process_number(writer, event), ++writer->spans, category};
}

void trace_span_edge(struct trace_writer *writer, const struct span *span, char phase, const char *name, uint64_t time)
{
	trace_point(writer, &(struct track){.pid = span->pid, .tid = span->pid}, phase, span->category, name, time);
	fprintf(writer->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", span->id);
}

static void write_flow_end(struct trace_writer *writer, const struct track *track, char phase, const char *name,
			   uint64_t time)
{
	trace_slice(writer, track, "link", name, time, 0);
	trace_argument(writer, "flow", cell_id(writer->flows));
	trace_point(writer, track, phase, "link", name, time);
	fprintf(writer->out, ",\"id\":%" PRIu64 "%s", writer->flows, phase == 'f' ? ",\"bp\":\"e\"" : "");
}

void trace_flow(struct trace_writer *writer, const char *name, const struct track *from, uint64_t begin,
		const struct track *to, uint64_t end)
{
	writer->flows++;
	write_flow_end(writer, from, 's', name, begin < end ? begin : end);
	write_flow_end(writer, to, 'f', name, end);
}

void trace_announce(struct trace_writer *writer, const char *name, uint64_t time)
{
	trace_point(writer, &(struct track){0}, 'i', "txprof", name, time);
	fputs_unlocked(",\"s\":\"g\"", writer->out);
}

void trace_begin(struct trace_writer *writer)
{
	fputs_unlocked("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", writer->out);
}

void trace_end(struct trace_writer *writer)
{
	end_event(writer);
	fputs_unlocked("\n]}\n", writer->out);
}

void trace_clear(struct trace_writer *writer)
{
	map_for_each (struct track, track, &writer->tracks)
		free(track->open.items);
	map_clear(&writer->processes);
	map_clear(&writer->tracks);
	map_clear(&writer->numbers);
}
