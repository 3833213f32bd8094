/* Control files: a list of reports, a line each. docs/reports.md gives the syntax. */
#pragma once

#include "postproc/report/request.h"

typedef VEC(struct request) request_list;

/* Appends a request for each report in the file ("-" is standard input). The caller clears them, even on failure. */
int control_read(const char *path, request_list *requests, struct error *err);
