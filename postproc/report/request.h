/* What the user asked of one report, on the command line or on a line of a control file. */
#pragma once

#include "postproc/render/format.h"

#define REQUEST_TABLE_NAME "request" /* what --request prints */

enum request_option {
	REQUEST_OUTPUT = 'o',
	REQUEST_TABLE = 0x100,
	REQUEST_FORMAT,
	REQUEST_FROM,
	REQUEST_TO,
	REQUEST_TOP,
	REQUEST_INTERVAL,
	REQUEST_PAGE_LENGTH,
	REQUEST_FAIL_OVER,
	REQUEST_SOURCE_DIRECTORY,
	REQUEST_ID,
};

/* Rows for a getopt_long table. */
/* clang-format off */
#define REQUEST_OPTIONS \
	SELECTION_OPTIONS, \
	{"output", required_argument, NULL, REQUEST_OUTPUT}, \
	{"table", required_argument, NULL, REQUEST_TABLE}, \
	{"format", required_argument, NULL, REQUEST_FORMAT}, \
	{"from", required_argument, NULL, REQUEST_FROM}, \
	{"to", required_argument, NULL, REQUEST_TO}, \
	{"top", required_argument, NULL, REQUEST_TOP}, \
	{"interval", required_argument, NULL, REQUEST_INTERVAL}, \
	{"page-length", required_argument, NULL, REQUEST_PAGE_LENGTH}, \
	{"fail-over", required_argument, NULL, REQUEST_FAIL_OVER}, \
	{"source-dir", required_argument, NULL, REQUEST_SOURCE_DIRECTORY}, \
	{"request", required_argument, NULL, REQUEST_ID}
/* clang-format on */

/* A date, or a time since the earliest run began. */
struct moment {
	bool given, is_date;
	uint64_t ns;
};

/* Asks for the default report when zeroed. */
struct request {
	char *source; /* "FILE:LINE" if it came from a control file */
	struct selection selection;
	text_list tables; /* names or globs, in lower case */
	const struct format *format;
	char *output; /* NULL is standard output */
	char *source_directory;
	char *id; /* of --request: an entry's, or a trace id of 32 digits */
	struct moment from, to;
	uint64_t top, interval, page_length;
	double fail_over;
};

/* Takes one of REQUEST_OPTIONS. */
int request_add(struct request *request, int option, const char *argument, struct error *err);

/* Settles the defaults, and finds every fault that shows without a tape. */
int request_finish(struct request *request, bool has_baseline, struct error *err);

bool pattern_names_table(const char *pattern, const struct table *table);

/* Whether an analysis belongs in a report that has, or lacks, a baseline. */
bool analysis_applies(const struct analysis *analysis, bool has_baseline);

/* Whether exactly one table is asked for, by its own name. */
bool request_is_single(const struct request *request);

/* If the request came from a control file, puts its line before the error. Returns `result`. */
int request_blame(const struct request *request, int result, struct error *err);

void request_clear(struct request *request);
