/* One entry's timeline as rows, and the columns that say what a step is. */
#pragma once

#include "postproc/analyses/columns.h"
#include "postproc/analyses/tail/chain.h"

/* The line that a cause's words name; all null if it has no stack. */
const struct source_line *cause_line(const struct cause *cause);

/* clang-format off */
#define STEP_COLUMNS \
	{"state", NULL, 0}, \
	{"what", NULL, 0}, \
	{"other_program", NULL, 0}, \
	{"other_action", NULL, 0}, \
	{"other_statement", NULL, 0}, \
	{"address", NULL, 0}, \
	{"macro", NULL, 0}, \
	{"module", NULL, 0}, \
	{"function", NULL, 0}, \
	SOURCE_COLUMNS(NULL), \
	{"inferred", NULL, 0}, \
	{"depth", NULL, COLUMN_DEPTH}, \
	{"words", "STEP", COLUMN_WRAPS}
#define STEP_CELLS(cause, depth, words) \
	cell_text((cause)->parent ? state_name((cause)->deed.state) : NULL), \
	cell_text(cause_kind_name(cause)), \
	cell_text((cause)->deed.program), \
	cell_text((cause)->deed.action), \
	cell_text((cause)->deed.statement), \
	cell_text((cause)->deed.address), \
	cell_text((cause)->macro), \
	cell_text((cause)->stack ? cause_line(cause)->function->module->name : NULL), \
	cell_text((cause)->stack ? cause_line(cause)->function->name : NULL), \
	SOURCE_CELLS(cause_line(cause)), \
	cell_flag(cause_is_inferred(cause)), \
	cell_id(depth), \
	cell_text(words)

static const struct column timeline_columns[] = {
	{"kind", NULL, 0},
	{"program", "", COLUMN_GROUP},
	{"action", "", COLUMN_GROUP},
	{"entry", "ENTRY", COLUMN_GROUP},
	TIME_COLUMNS(NULL, NULL),
	{"start_ns", "AT", 0},
	{"end_ns", NULL, 0},
	{"elapsed_ns", "TOOK", 0},
	{"percent", "PCT", 0},
	{"count", "TIMES", COLUMN_SPARSE},
	{"other_entry", "ENTRY", COLUMN_SPARSE},
	STEP_COLUMNS,
};
/* clang-format on */

/* For a table of timeline_columns. The evidence must hold the job's window. */
void add_timeline_rows(const struct evidence *evidence, struct job *job, struct rows *out);
