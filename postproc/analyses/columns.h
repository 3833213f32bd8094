/* Runs of columns that several tables share, each with the cells that fill it. */
#pragma once

#include "postproc/analyses/analysis.h"

#include <string.h>

/* clang-format off */
#define FUNCTION_COLUMNS(object_heading) \
	{"module", "MODULE", 0}, \
	{"object", object_heading, COLUMN_PATH | COLUMN_SPARSE | COLUMN_SPARE}, \
	{"function", "FUNCTION", 0}
#define FUNCTION_CELLS(of) cell_text((of)->module->name), cell_text((of)->object), cell_text((of)->name)

#define SOURCE_COLUMNS(heading) \
	{"file", heading, COLUMN_PATH | COLUMN_SPARSE}, \
	{"line", NULL, COLUMN_LINE}
#define SOURCE_CELLS(source) cell_text((source)->file), cell_nonzero_id((source)->line)

/* `runtime` marks a site that is inside libc or a runtime, because its stack has no frame outside. */
#define CALL_SITE_COLUMNS(object_heading, source_heading) \
	FUNCTION_COLUMNS(object_heading), \
	{"displacement", "DISP", 0}, \
	SOURCE_COLUMNS(source_heading), \
	{"inlined", NULL, 0}, \
	{"runtime", "RT", COLUMN_SPARSE}
#define CALL_SITE_CELLS(frame) \
	FUNCTION_CELLS((frame)->real.function), \
	cell_address((frame)->displacement), \
	SOURCE_CELLS(&(frame)->real), \
	cell_text(frame_inlined_name(frame)), \
	cell_flag((frame)->runtime)

#define RUNTIME_LEGEND "RT marks a site inside libc or a runtime, whose stack had no frame outside."

/* When and where something happened. An entry's id is its own only within its run. */
#define TIME_COLUMNS(seconds_heading, host_heading) \
	{"seconds", seconds_heading, 0}, \
	{"time_ns", NULL, 0}, \
	{"host", host_heading, COLUMN_COMMON}, \
	{"run", NULL, 0}
#define TIME_CELLS(scope, of_run, time) \
	cell_seconds((double)(int64_t)((time) - (scope)->origin)), \
	cell_date((of_run)->started == TAPE_UNKNOWN ? TAPE_UNKNOWN : (time)), \
	cell_text((of_run)->host), \
	cell_text((of_run)->name)

/* Which entries a row is about, as columns or as the heading of a group. */
#define COHORT_COLUMNS \
	{"kind", "KIND", COLUMN_COMMON}, \
	{"cgroup", "CGROUP", COLUMN_COMMON | COLUMN_SPARSE}, \
	{"program", "PROGRAM", COLUMN_COMMON}, \
	{"action", "ACTION", COLUMN_SPARSE}
#define COHORT_GROUP_COLUMNS \
	{"kind", "", COLUMN_GROUP}, \
	{"cgroup", NULL, 0}, \
	{"program", "", COLUMN_GROUP}, \
	{"action", "", COLUMN_GROUP | COLUMN_SPARSE}
#define COHORT_CELLS(cohort) \
	cell_text(entry_kind_name((cohort)->kind)), \
	cell_text((cohort)->cgroup), \
	cell_text((cohort)->program), \
	cell_text((cohort)->action)
/* The key of those cells, for a tally. */
#define COHORT_KEY(cohort) KEY(KEY_NUMBER((cohort)->kind), (cohort)->cgroup, (cohort)->program, (cohort)->action)
/* clang-format on */

static inline bool is_enter_or_back(const char *macro)
{
	return macro && (!strcmp(macro, "enter") || !strcmp(macro, "back"));
}

/* Where a macro is reported: at its call site, but an enter or a back at the function entered. */
static inline const struct frame *macro_site(const struct event *event)
{
	return event->stack->frame->runtime && !is_enter_or_back(event->macro) ? event->stack->call_site
									       : event->stack->frame;
}
