/* RC's entries, one by one. */
#include "postproc/analyses/columns.h"
#include "postproc/analyses/links.h"
#include "postproc/analyses/marks.h"
#include "postproc/analyses/metrics.h"

#include <inttypes.h>

static const struct column columns[] = {
	{"entry", "ENTRY", 0},
	TIME_COLUMNS("SECONDS", NULL),
	COHORT_COLUMNS,
	{"cgroup_path", NULL, 0},
	{"pid", "PID", COLUMN_COMMON},
	{"tid", NULL, 0},
	{"owner", NULL, 0},
	{"peer", NULL, 0},
	{"elapsed_ns", "ELAPSED", 0},
	{"queued_ns", NULL, 0},
	{"cpu_ns", "CPU", 0},
	{"after_ns", NULL, 0},
	{"ready_ns", NULL, 0},
	{"blocked_ns", "BLOCKED", 0},
	{"aside_ns", NULL, 0},
	{"macros", "MACROS", 0},
	{"finds", "FINDS", COLUMN_SPARSE},
	{"files", "FILES", COLUMN_SPARSE},
	{"getfcs", NULL, 0},
	{"bytes_read", NULL, 0},
	{"bytes_written", NULL, 0},
	{"minor_faults", NULL, 0},
	{"major_faults", NULL, 0},
	{"small_frames", NULL, 0},
	{"huge_frames", NULL, 0},
	{"peak_rss", NULL, 0},
	{"commands", NULL, 0},
	{"more_commands", NULL, 0},
	{"exit", "EXIT", COLUMN_SPARSE},
	{"signal", "SIG", COLUMN_SPARSE},
	{"execed", NULL, 0},
	{"weight", NULL, 0},
	{"partial", NULL, 0},
	{"unfinished", NULL, 0},
	{"lossy", NULL, 0},
	{"handshake", NULL, 0},
	{"unanswered", NULL, 0},
	{"marks", "MARKS", COLUMN_SPARSE},
	{"by_turns", NULL, 0},
	{"one_way", NULL, 0},
	{"inferred_ns", NULL, 0},
	{"status", "STATUS", COLUMN_SPARSE},
	{"failed", "FAILED", COLUMN_SPARSE},
	{"statement", NULL, 0},
	{"trace_id", NULL, 0},
	{"parent", "PARENT", COLUMN_SPARSE | COLUMN_SPARE},
	{"parent_run", NULL, 0},
};

static void open_entries(void *state, const struct scope *scope)
{
	*(const struct scope **)state = scope;
}

static void stream_entry(void *state, const struct event *event, struct rows *out)
{
	const struct scope *scope = *(const struct scope **)state;
	const struct record_entry *entry = &event->record->entry;
	const struct context *context = event->context;
	const struct cohort *cohort = context->cohort;
	uint64_t flags = entry->flags;
	const struct link *call = links_parent(scope->links, event);
	const bool has_parent = call && call->entry, has_trace = entry->trace_high || entry->trace_low;
	char trace_id[33];

	if (has_trace)
		snprintf(trace_id, sizeof trace_id, "%016" PRIx64 "%016" PRIx64, entry->trace_high, entry->trace_low);
	ROW(out, cell_id(entry->entry), TIME_CELLS(scope, event->run, event->time), COHORT_CELLS(cohort),
	    cell_text(cohort->cgroup_path), cell_nonzero_id(context->pid), cell_nonzero_id(entry->tid),
	    cell_text(cohort->owner), cell_text(context->peer), cell_ns(entry->elapsed_ns), cell_ns(entry->queued_ns),
	    cell_ns(entry->cpu_ns), cell_ns(entry->after_ns), cell_ns(entry->ready_ns), cell_ns(entry->blocked_ns),
	    cell_ns(entry->aside_ns), cell_count(entry->macros), cell_count(entry->finds), cell_count(entry->files),
	    cell_count(entry->getfcs), cell_bytes(entry->bytes_read), cell_bytes(entry->bytes_written),
	    cell_count(entry->minor_faults), cell_count(entry->major_faults), cell_count(entry->small_frames),
	    cell_count(entry->huge_frames), cell_bytes(entry->peak_rss), cell_count(entry->commands),
	    cell_flag(flags & ENTRY_MORE_COMMANDS), cell_id(entry->exit), cell_id(entry->signal),
	    cell_flag(flags & ENTRY_EXECED), cell_count(entry_weight(entry)), cell_flag(flags & ENTRY_PARTIAL),
	    cell_flag(flags & ENTRY_UNFINISHED), cell_flag(flags & ENTRY_LOSSY), cell_flag(flags & ENTRY_HANDSHAKE),
	    cell_flag(flags & ENTRY_UNANSWERED), cell_text(MARKS(flags)), cell_flag(flags & ENTRY_BY_TURNS),
	    cell_flag(flags & ENTRY_ONE_WAY), cell_ns(entry->inferred_ns), cell_text(event_text(event, entry->status)),
	    cell_flag(flags & ENTRY_FAILED), cell_text(event_text(event, entry->statement)),
	    cell_text(has_trace ? trace_id : NULL), has_parent ? cell_id(call->entry) : cell_null(),
	    cell_text(has_parent ? call->run->name : NULL));
}

static const struct table tables[] = {
	{
		.name = "rc.entries",
		.title = "RC: ENTRIES",
		.legend = "These are the main columns; --format csv and --format json have them all.",
		TABLE_COLUMNS(columns),
		.stream = stream_entry,
	},
};

const struct analysis rc_entries_report = {
	.collected_by = "rc",
	.state_size = sizeof(const struct scope *),
	.open = open_entries,
	.listener = {.records = RECORD_BIT(RECORD_ENTRY), .needs_links = true},
	ANALYSIS_TABLES(tables),
};
